import RigPOSIX
import RigTransport
import RigWire
import RigZeroMQ
import Synchronization

/// A reader session's connection to the frontend, which is its phone's radio. It has a thread of its own.
package final class RadioLink: Sendable {
  package enum Event: Sendable {
    /// All the tags that answered together, in that poll.
    case found([(tag: TagID, activation: TagActivation)], poll: UInt32)
    case lost(TagID, TapEnd)
    case failed(String)
  }

  private typealias Operation = @Sendable (inout RadioMachine) -> Void

  private struct Mailbox {
    var operations: [Operation] = []
    var loop: PollLoop?
    var isClosed = false
  }

  private let mailbox = Mutex(Mailbox())

  /// `observer` is called on the link's thread.
  package init(for place: AppLink.Place, lease: RadioLease, observer: @escaping @Sendable (Event) -> Void) throws {
    try SystemThread.detach { self.serve(place, lease: lease, observer: observer) }
  }

  /// Switches the field off and on again, which ends every tap.
  package func poll(_ number: UInt32) { submit { $0.poll(number) } }

  /// Nil when the tag was lost first.
  package func exchange(_ command: [UInt8], with tag: TagID) async -> [UInt8]? {
    await withCheckedContinuation { continuation in
      submit { $0.exchange(command, with: tag) { continuation.resume(returning: $0) } }
    }
  }

  package func close() {
    mailbox.withLock { mailbox in
      mailbox.isClosed = true
      mailbox.loop?.wake()
    }
  }

  private func submit(_ operation: @escaping Operation) {
    let isTaken = mailbox.withLock { mailbox in
      guard !mailbox.isClosed else { return false }
      mailbox.operations.append(operation)
      mailbox.loop?.wake()
      return true
    }
    guard !isTaken else { return }
    var unlinked = RadioMachine(lease: .none) { _ in }
    operation(&unlinked)
  }

  private func serve(_ place: AppLink.Place, lease: RadioLease, observer: @escaping @Sendable (Event) -> Void) {
    var machine = RadioMachine(lease: lease.epoch, observer: observer)
    do {
      let loop = try PollLoop()
      let switchboard = Switchboard(in: try place.directory.map(RigDirectory.init(path:)) ?? .current(), on: loop)
      defer { switchboard.disconnect() }
      try switchboard.connect(to: .frontend, saying: Hello(.app, device: place.device, token: lease.token))
      mailbox.withLock { $0.loop = loop }
      while let operations = mailbox.withLock({ $0.isClosed ? nil : Swift.exchange(&$0.operations, with: []) }) {
        let now = Instant.now
        switchboard.receive(into: &machine, now: now)
        for operation in operations { operation(&machine) }
        loop.wait(until: min(machine.advance(to: now), switchboard.flush(&machine, now: now)))
      }
    } catch { observer(.failed("\(error)")) }

    let operations = mailbox.withLock { mailbox in
      (mailbox.isClosed, mailbox.loop) = (true, nil)
      return Swift.exchange(&mailbox.operations, with: [])
    }
    machine.lost(.frontend, now: .now)
    for operation in operations { operation(&machine) }
  }
}
