import RigPOSIX
import RigWire

/// On a worker's socket: a response leaves only after its counter is on the disk (G6).
final class StoreWatch: Watch {
  private let store: FallibleStore
  private let referee: Referee

  init(_ store: FallibleStore, _ referee: Referee) { (self.store, self.referee) = (store, referee) }

  func leaving(_ record: Record, to peer: PeerID, now: Instant) {
    guard record.header.kind == .response, record.payload.count >= CounterApplet.entryLength + 2 else { return }
    let entry = Array(record.payload.prefix(CounterApplet.entryLength))
    referee.require(store.everStored.contains(entry), .g6, "a response left before its counter was stored")
  }
}
