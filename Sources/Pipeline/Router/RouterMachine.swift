import RigConfig
import RigPOSIX
import RigWire

/// The router's rules. This file has its peers; the extensions have taps, commands and grants.
package struct RouterMachine: Node {
  struct Erasure: Hashable {
    let device: String
    let credential: String
  }

  package var outbox = Outbox()
  package internal(set) var counters = RouterCounters()

  let devices: DeviceTable
  /// For commands to an app.
  let defaultDeadlineNanoseconds: Int64
  var instances = InstanceTable()

  var frontend: PeerID?
  var arbiter: PeerID?
  var workers = WorkerTable()
  var appTokens: [PeerID: String] = [:]
  var apps: [String: PeerID] = [:]

  var taps: [TapID: Tap] = [:]
  var tapsByOrigin: [PeerTap: Tap] = [:]
  var tapsByPlace: [Place: Tap] = [:]
  var lastTap = TapID(0)
  /// No command's deadline is before this.
  var earliestDeadline = Instant.never

  var grants: [Place: GrantInForce] = [:]
  /// Finds the grant of a response whose tap has gone.
  var grantsByEpoch: [Epoch: GrantInForce] = [:]
  var latestEpoch = Epoch.none
  var leaseExpiry = Instant.zero
  /// The workers that have yet to confirm each erasure.
  var erasures: [Erasure: Set<PeerID>] = [:]

  package init(_ config: RigConfig) {
    devices = config.devices
    defaultDeadlineNanoseconds = config.deadline.nanoseconds
  }

  // A frontend, an arbiter or a named worker holds a lock, so a newcomer proves that the one before it is dead.
  package mutating func admit(_ peer: PeerID, _ hello: Hello, now: Instant) throws(Failure) {
    switch hello.role {
    case .frontend:
      if let frontend { lost(frontend, now: now) }
      frontend = peer
    case .arbiter:
      if let arbiter { lost(arbiter, now: now) }
      arbiter = peer
    case .worker:
      if let predecessor = hello.name.flatMap(workers.peer(named:)) { lost(predecessor, now: now) }
      try workers.add(peer, hello)
    case .app:
      guard let token = hello.token else { throw Failure(.invalid, "an app's hello gives its token") }
      if let predecessor = apps[token] { lost(predecessor, now: now) }
      (apps[token], appTokens[peer]) = (peer, token)
    case .operator: break
    case .reader: throw .unwelcome(hello)
    }
  }

  package mutating func receive(_ record: Record, from peer: PeerID, now: Instant) {
    checkLease(now: now)
    switch record.header.kind {
    case .command: command(record, from: peer, now: now)
    case .response: response(record, from: peer, now: now)
    case .open: open(record, from: peer)
    case .close: close(record.header, from: peer)
    case .notification: passOnNotification(record, from: peer)
    case .notice where peer == arbiter: if let order = record.decode(RouterOrder.self) { obey(order, now: now) }
    case .notice:
      if case .erased(let device, let credential)? = record.decode(WorkerReport.self) {
        confirm(Erasure(device: device, credential: credential), by: peer)
      }
    case .request:
      let caller = Caller(record, from: peer)
      let status = RouterStatus(workers: workers.names, counters: counters)
      outbox.send(
        record.decode(RouterRequest.self) == nil ? caller.failure(Failure.unreadable) : caller.reply(status), to: peer)
    default: break
    }
  }

  package mutating func lost(_ peer: PeerID, now: Instant) {
    if peer == arbiter {
      arbiter = nil
      endAllGrants()
      return
    }
    let worker = workers.name(of: peer)
    let token = appTokens.removeValue(forKey: peer)
    guard peer == frontend || worker != nil || token != nil else { return }
    if peer == frontend { frontend = nil }
    if let token { apps[token] = nil }
    if let worker { outbox.note("\(worker) has gone") }
    workers.remove(peer)
    // The arbiter asks again until an erasure is confirmed.
    erasures = erasures.filter { !$0.value.contains(peer) }
    for tap in taps(where: { $0.origin.peer == peer || $0.hosts.contains(peer) }) {
      end(tap, tap.origin.peer == peer ? .readerLeft : .workerLost)
    }
  }

  package mutating func advance(to now: Instant) -> Instant {
    checkLease(now: now)
    if now >= earliestDeadline {
      for tap in taps(where: { $0.pending?.deadline ?? .never <= now }) { missDeadline(tap) }
      earliestDeadline = taps.values.lazy.compactMap(\.pending?.deadline).min() ?? .never
    }
    return grants.isEmpty ? earliestDeadline : min(earliestDeadline, leaseExpiry)
  }

  /// In the order they began, so that a run can be replayed.
  func taps(where isIncluded: (Tap) -> Bool) -> [Tap] {
    taps.values.filter(isIncluded).sorted { $0.id.rawValue < $1.id.rawValue }
  }

  mutating func report(_ report: RouterReport) {
    if let arbiter { outbox.notify(arbiter, of: report) }
  }
}
