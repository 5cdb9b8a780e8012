import RigPOSIX
import RigWire
import RigZeroMQ

/// A process's sockets. It feeds what arrives to a `Node`, and sends what the node puts in its outbox.
package final class Switchboard {
  /// How much one socket may deliver in one turn, so that a flood cannot hold back answers or other sockets.
  static let bytesPerTurn = 256 << 10

  private let loop: PollLoop
  private let directory: RigDirectory
  private let log: Log?
  private var listener: Listener?
  private var uplinks: [Uplink] = []
  private var unreachable: [PeerID] = []

  package init(in directory: RigDirectory, on loop: PollLoop, log: Log? = nil) {
    (self.directory, self.loop, self.log) = (directory, loop, log)
  }

  /// Hold the process's lock first: binding takes over the path from any other owner without a word.
  package func listen(as service: RigDirectory.Service) throws(SystemError) {
    listener = try Listener(endpoint: directory.endpoint(of: service), on: loop)
  }

  package func connect(to service: RigDirectory.Service, saying hello: Hello) throws(SystemError) {
    uplinks.append(try Uplink(to: service.peer, endpoint: directory.endpoint(of: service), hello: hello, on: loop))
  }

  /// Closes the connections that this process made.
  package func disconnect() {
    for uplink in uplinks { uplink.leave(loop) }
    uplinks = []
  }

  package func receive(into node: inout some Node, now: Instant) {
    for uplink in uplinks { uplink.receive(into: &node, now: now) }
    listener?.receive(into: &node, now: now)
  }

  /// Sends the node's outbox, and returns when the switchboard next needs a turn.
  package func flush(_ node: inout some Node, now: Instant) -> Instant {
    node.outbox.drain { peer, frame in
      if !send(frame, to: peer, now: now) { unreachable.append(peer) }
    }
    var next = listener?.nextDeadline ?? .never
    for uplink in uplinks { next = min(next, uplink.nextDeadline) }
    // What the node does about a loss may need storing before it is sent, so that waits for the next turn.
    while let peer = unreachable.popLast() {
      node.lost(peer, now: now)
      next = now
    }
    if !node.outbox.notes.isEmpty {
      for note in exchange(&node.outbox.notes, with: []) { log?(note) }
    }
    return next
  }

  /// A whole turn for a node that has no other input or output.
  package func turn(_ node: inout some Node, now: Instant) -> Instant {
    receive(into: &node, now: now)
    return min(node.advance(to: now), flush(&node, now: now))
  }

  private func send(_ frame: [UInt8], to peer: PeerID, now: Instant) -> Bool {
    if peer.rawValue >= PeerID.firstAccepted.rawValue { return listener?.send(frame, to: peer) ?? true }
    return uplinks.first { $0.peer == peer }?.send(frame, now: now) ?? true
  }
}
