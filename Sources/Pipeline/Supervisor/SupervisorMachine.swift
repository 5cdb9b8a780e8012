import RigPOSIX
import RigWire

/// The supervisor's rules: when the rig is ready, when a process is started again, and how all are stopped.
package struct SupervisorMachine: Node {
  package enum Action: Equatable {
    case start(String)
    case terminate(String)
    case kill(String)
    case announceReady
    /// Every process has ended. A failure means that the rig never became ready.
    case finish(failure: String?)
  }

  private enum Phase: Equatable {
    case starting(giveUp: Instant)
    case running
    case stopping(kill: Instant, failure: String?)
    case finished
  }

  private struct Child {
    var isRunning = false
    var startedAt = Instant.zero
    var restartAt = Instant.never
    var quickFailures = 0
    var restarts = 0
  }

  private static let startLimit = Duration.seconds(120)
  private static let stopLimit = Duration.seconds(3)
  private static let readinessInterval = Duration.milliseconds(10)
  /// A process that fails by itself sooner than this, again and again, is in a crash loop.
  private static let settlingTime = Duration.seconds(5)
  private static let longestBackOff = Duration.seconds(5)

  package var outbox = Outbox()
  package var actions: [Action] = []

  private let names: [String]
  private let workers: [String]
  private var children: [String: Child]
  private var phase: Phase
  private var ready: Set<PeerID> = []
  private var nextQuestion: [PeerID: Instant] = [:]

  package init(workers: [String], now: Instant) {
    self.workers = workers
    names = ["router", "arbiter", "frontend"] + workers
    children = Dictionary(uniqueKeysWithValues: names.map { ($0, Child(restartAt: now)) })
    phase = .starting(giveUp: now + Self.startLimit)
  }

  /// - Parameter wasKilled: By SIGKILL or a request to stop, which is somebody's doing and no sign of a crash loop.
  package mutating func childEnded(_ name: String, how: String, wasKilled: Bool, now: Instant) {
    guard var child = children[name] else { return }
    child.isRunning = false
    if phase == .running {
      child.quickFailures = wasKilled || now - child.startedAt > Self.settlingTime ? 0 : child.quickFailures + 1
      let delay = Self.backOff(after: child.quickFailures)
      child.restartAt = now + delay
      child.restarts += 1
      outbox.note("\(name) \(how); starting it again\(delay > .zero ? " in \(delay.milliseconds) ms" : "")")
    }
    children[name] = child
    if case .starting = phase { stop(failure: "\(name) \(how) while starting", now: now) }
  }

  package mutating func stop(failure: String? = nil, now: Instant) {
    switch phase {
    case .stopping, .finished: return
    case .starting, .running: phase = .stopping(kill: now + Self.stopLimit, failure: failure)
    }
    actions += running.map(Action.terminate)
  }

  package mutating func admit(_ peer: PeerID, _ hello: Hello, now: Instant) throws(Failure) {
    guard hello.role == .operator else { throw .unwelcome(hello) }
  }

  package mutating func linked(to peer: PeerID, now: Instant) { nextQuestion[peer] = now }

  package mutating func receive(_ record: Record, from peer: PeerID, now: Instant) {
    if record.header.kind == .request {
      let status = SupervisorStatus(isReady: phase == .running, restarts: children.mapValues(\.restarts))
      return outbox.send(Caller(record, from: peer).reply(status), to: peer)
    }
    guard record.header.kind == .reply, case .starting = phase else { return }
    guard isReady(peer, record) else {
      nextQuestion[peer] = now + Self.readinessInterval
      return
    }
    ready.insert(peer)
    if ready.isSuperset(of: [.frontend, .router, .arbiter]) {
      phase = .running
      actions.append(.announceReady)
    }
  }

  package mutating func lost(_ peer: PeerID, now: Instant) { nextQuestion[peer] = nil }

  package mutating func advance(to now: Instant) -> Instant {
    switch phase {
    case .starting(let giveUp):
      guard now < giveUp else {
        stop(failure: "the rig was not ready after \(Self.startLimit.milliseconds / 1000) seconds", now: now)
        return now
      }
      for (peer, time) in nextQuestion where time <= now {
        // Every process spells this request alike.
        outbox.send(Record(.request, RouterRequest.status), to: peer)
        nextQuestion[peer] = nil
      }
      return min(giveUp, startDue(now: now), nextQuestion.values.min() ?? .never)
    case .running:
      return startDue(now: now)
    case .stopping(_, let failure) where running.isEmpty:
      phase = .finished
      actions.append(.finish(failure: failure))
      return .never
    case .stopping(let kill, let failure):
      guard now >= kill else { return kill }
      actions += running.map(Action.kill)
      phase = .stopping(kill: .never, failure: failure)
      return .never
    case .finished:
      return .never
    }
  }

  private var running: [String] { names.filter { children[$0]?.isRunning == true } }

  private static func backOff(after quickFailures: Int) -> Duration {
    quickFailures < 3 ? .zero : min(longestBackOff, .milliseconds(100) * (1 << min(10, quickFailures - 3)))
  }

  private func isReady(_ peer: PeerID, _ reply: Record) -> Bool {
    switch peer {
    case .router: reply.decode(RouterStatus.self).map { Set($0.workers).isSuperset(of: workers) } ?? false
    case .arbiter: reply.decode(ArbiterStatus.self)?.isLinked ?? false
    default:
      reply.decode(FrontendStatus.self).map { $0.isLinked && !$0.antennas.contains { $0.state == .starting } } ?? false
    }
  }

  private mutating func startDue(now: Instant) -> Instant {
    for name in names {
      guard var child = children[name], child.restartAt <= now else { continue }
      (child.isRunning, child.startedAt, child.restartAt) = (true, now, .never)
      children[name] = child
      actions.append(.start(name))
    }
    return children.values.map(\.restartAt).min() ?? .never
  }
}
