import RigPOSIX
import RigWire

/// One direction of a connection. It keeps order, as a socket does, and delays without bound.
final class Pipe {
  enum Packet {
    case hello(Hello)
    case welcome
    case record(Record)
    case closed
  }

  /// The receiver, and what it calls the sender.
  let host: any Host
  let peer: PeerID
  weak var reverse: Pipe?
  var packets: [Packet] = []
  var isClosed = false

  init(to host: any Host, from peer: PeerID) { (self.host, self.peer) = (host, peer) }

  /// Loses any number of the last packets. Both ends learn of it later, and not together.
  func cut(_ dice: Dice) {
    for pipe in [self, reverse].compactMap(\.self) where !pipe.isClosed {
      pipe.isClosed = true
      pipe.packets = pipe.packets.prefix(dice.below(pipe.packets.count + 1)) + [.closed]
    }
  }
}

/// A process in the simulation: one of the rig's, or a client.
protocol Host: AnyObject {
  var name: String { get }
  var isAlive: Bool { get set }
  /// As under SIGSTOP.
  var stoppedUntil: Instant { get set }
  var nextTurn: Instant { get }
  /// By what this process calls the other end.
  var outgoing: [PeerID: Pipe] { get set }

  func accept() -> PeerID
  func take(_ packet: Pipe.Packet, from pipe: Pipe, now: Instant)
  /// Ends a turn, and returns what it sent.
  func endTurn(now: Instant) -> [(PeerID, Record)]
}

final class Running<Machine: Node>: Host {
  let name: String
  var machine: Machine
  var isAlive = true
  var stoppedUntil = Instant.zero
  private(set) var nextTurn = Instant.zero
  var outgoing: [PeerID: Pipe] = [:]

  /// What the process's actor does between the machine and the sockets.
  private let store: (inout Machine) -> Void
  private var lastPeer = PeerID.firstAccepted.rawValue
  private var known: Set<PeerID> = []

  init(_ name: String, _ machine: Machine, store: @escaping (inout Machine) -> Void = { _ in }) {
    (self.name, self.machine, self.store) = (name, machine, store)
  }

  func accept() -> PeerID {
    lastPeer += 1
    return PeerID(lastPeer)
  }

  func take(_ packet: Pipe.Packet, from pipe: Pipe, now: Instant) {
    switch packet {
    case .hello(let hello):
      guard (try? machine.admit(pipe.peer, hello, now: now)) != nil else {
        return pipe.reverse?.packets.append(.closed) ?? ()
      }
      known.insert(pipe.peer)
      if pipe.reverse?.isClosed == false { pipe.reverse?.packets.append(.welcome) }
    case .welcome:
      known.insert(pipe.peer)
      machine.linked(to: pipe.peer, now: now)
    case .record(let record) where record.header.kind == .ping:
      machine.outbox.send(Header(.pong, sequence: record.header.sequence), to: pipe.peer)
    case .record(let record):
      if known.contains(pipe.peer) { machine.receive(record, from: pipe.peer, now: now) }
    case .closed:
      outgoing[pipe.peer] = nil
      if known.remove(pipe.peer) != nil { machine.lost(pipe.peer, now: now) }
    }
  }

  func endTurn(now: Instant) -> [(PeerID, Record)] {
    nextTurn = machine.advance(to: now)
    store(&machine)
    machine.outbox.notes.removeAll()
    var sent: [(PeerID, Record)] = []
    machine.outbox.drain { [known] peer, frame in
      if known.contains(peer) { sent += FrameReader(frame).map { (peer, $0) } }
    }
    return sent
  }
}
