import RigPOSIX
import RigWire
import RigZeroMQ

/// A socket that others connect to: it greets them, numbers them and notices when they go.
final class Listener {
  private final class Peer {
    let id: PeerID
    let routingID: [UInt8]
    let connection: Int32

    init(id: PeerID, routingID: [UInt8], connection: Int32) {
      (self.id, self.routingID, self.connection) = (id, routingID, connection)
    }
  }

  /// A monitor's word that a connection closed is only a hint, so suspects are pinged until a send confirms it.
  private static let suspicionInterval = Duration.milliseconds(2)
  private static let suspicionPings = 25
  /// Catches a peer whose hint came before its hello was read.
  private static let sweepInterval = Duration.seconds(2)
  private static let ping = Record(Header(.ping)).frame

  private let socket: Socket
  private let monitor: SocketMonitor
  private var peers: [PeerID: Peer] = [:]
  private var peersByRoutingID: [[UInt8]: Peer] = [:]
  private var peersByConnection: [Int32: PeerID] = [:]
  private var nextID = PeerID.firstAccepted.rawValue
  private var suspects: [PeerID: Int] = [:]
  private var nextSuspicion = Instant.never
  private var nextSweep = Instant.zero
  private var routingID: [UInt8] = []
  private var frame: [UInt8] = []

  init(endpoint: String, on loop: PollLoop) throws(SystemError) {
    socket = try Socket(.router, maximumFrameLength: Record.maximumFrameLength, on: loop)
    monitor = try SocketMonitor(socket, on: loop)
    try socket.bind(endpoint)
  }

  var nextDeadline: Instant { peers.isEmpty ? .never : min(nextSuspicion, nextSweep) }

  func receive(into node: inout some Node, now: Instant) {
    var budget = Switchboard.bytesPerTurn
    while budget > 0, socket.receive() {
      socket.copyFrame(into: &routingID)
      guard socket.receive() else { break }
      socket.copyFrame(into: &frame)
      budget -= frame.count + Header.length
      let isMultipart = socket.hasMoreFrames
      while socket.hasMoreFrames, socket.receive() {}
      if isMultipart {
        turnAway("a message must be one frame", node: &node, now: now)
      } else {
        deliver(to: &node, now: now)
      }
    }
    while let event = monitor.next() {
      guard case .disconnected(let connection) = event, let id = peersByConnection[connection] else { continue }
      (suspects[id], nextSuspicion) = (Self.suspicionPings, now)
    }
    if now >= nextDeadline { probe(&node, now: now) }
  }

  /// False when the peer cannot be reached. It is then forgotten, and must say hello again.
  func send(_ frame: [UInt8], to id: PeerID) -> Bool {
    guard let peer = peers[id] else { return true }
    if socket.send(frame, to: peer.routingID) == .queued { return true }
    forget(peer)
    return false
  }

  private func deliver(to node: inout some Node, now: Instant) {
    var peer = peersByRoutingID[routingID]?.id
    var records = FrameReader(frame)
    while let record = records.next() {
      if record.header.kind == .hello {
        peer = greet(record, node: &node, now: now)
        if peer == nil { return }
      } else if let peer {
        if record.header.kind == .ping {
          node.outbox.send(Header(.pong, sequence: record.header.sequence), to: peer)
        } else {
          node.receive(record, from: peer, now: now)
        }
      } else {
        return answerSender(Record(Header(.rejoin)))
      }
    }
    if records.isTruncated { turnAway("a frame ended in the middle of a record", node: &node, now: now) }
  }

  private func greet(_ record: Record, node: inout some Node, now: Instant) -> PeerID? {
    dropSender(from: &node, now: now)
    let peer = Peer(id: PeerID(nextID), routingID: routingID, connection: socket.frameConnection)
    nextID += 1
    do throws(Failure) {
      guard let hello = record.decode(Hello.self), hello.version >= 1 else {
        throw Failure(.invalid, "a hello is JSON with a role and a version of 1 or more")
      }
      try node.admit(peer.id, hello, now: now)
    } catch {
      turnAway(error.reason, node: &node, now: now)
      return nil
    }
    peers[peer.id] = peer
    peersByRoutingID[peer.routingID] = peer
    // A descriptor that is used again was closed first, whether or not the monitor has said so yet.
    if let earlier = peersByConnection.updateValue(peer.id, forKey: peer.connection) {
      (suspects[earlier], nextSuspicion) = (Self.suspicionPings, now)
    }
    answerSender(Record(.welcome, ["version": Hello.currentVersion]))
    return peer.id
  }

  private func turnAway(_ reason: String, node: inout some Node, now: Instant) {
    dropSender(from: &node, now: now)
    node.outbox.note("turned a connection away: \(reason)")
    answerSender(Record(Header(.refusal), text: reason))
  }

  private func answerSender(_ record: Record) { _ = socket.send(record.frame, to: routingID) }

  private func dropSender(from node: inout some Node, now: Instant) {
    guard let peer = peersByRoutingID[routingID] else { return }
    forget(peer)
    node.lost(peer.id, now: now)
  }

  private func probe(_ node: inout some Node, now: Instant) {
    socket.refresh()
    let isSweep = now >= nextSweep
    for id in isSweep ? Array(peers.keys) : Array(suspects.keys) where !send(Self.ping, to: id) {
      node.lost(id, now: now)
    }
    suspects = suspects.compactMapValues { $0 > 1 ? $0 - 1 : nil }
    nextSuspicion = suspects.isEmpty ? .never : now + Self.suspicionInterval
    if isSweep { nextSweep = now + Self.sweepInterval }
  }

  private func forget(_ peer: Peer) {
    peers[peer.id] = nil
    peersByRoutingID[peer.routingID] = nil
    suspects[peer.id] = nil
    if peersByConnection[peer.connection] == peer.id { peersByConnection[peer.connection] = nil }
  }
}
