import FoundationEssentials
import RigMessagePack
import RigPOSIX
import RigSettings
import RigWire
import RigZeroMQ

/// Where a Locust master listens.
package struct LocustAddress: CustomStringConvertible {
  package let description: String

  /// `HOST:PORT`, or a host alone for Locust's usual port. An IPv6 address goes in brackets.
  package init?(_ text: String) {
    let hostEnd = text.hasPrefix("[") ? text.firstIndex(of: "]").map(text.index(after:)) : text.firstIndex(of: ":")
    let (host, rest) = (text[..<(hostEnd ?? text.endIndex)], text[(hostEnd ?? text.endIndex)...])
    guard !host.isEmpty, host.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || ".-_[]:".contains($0)) }),
      let port = rest.isEmpty ? 5557 : rest.hasPrefix(":") ? UInt16(rest.dropFirst()) : nil, port > 0
    else { return nil }
    description = "\(host):\(port)"
  }
}

/// The socket to a Locust master. What cannot be sent yet is kept, within a bound.
private final class LocustLink {
  private static let mostKept = 200
  private static let retryInterval = Duration.milliseconds(50)

  private let loop: PollLoop
  private let name = "taprig_\(ProcessInfo.processInfo.hostName.prefix(64))_\(UUID().uuidString.prefix(8).lowercased())"
  private let socket: Socket
  private var unsent: [[UInt8]] = []
  private var frame: [UInt8] = []

  init(to address: LocustAddress, on loop: PollLoop) throws {
    self.loop = loop
    socket = try Socket(.dealer, maximumFrameLength: 1 << 20, on: loop)
    try socket.connect("tcp://\(address)", as: name)
  }

  func close() { loop.remove(socket) }

  func receive() -> (type: String, data: MessagePack)? {
    while socket.receive() {
      socket.copyFrame(into: &frame)
      if let parts = MessagePack(bytes: frame)?.array, parts.count == 3, let type = parts[0].text {
        return (type, parts[1])
      }
    }
    return nil
  }

  func send(_ type: String, _ data: MessagePack) {
    let message = MessagePack.array([.text(type), data, .text(name)]).bytes
    if unsent.count < Self.mostKept, unsent.last != message { unsent.append(message) }
  }

  /// Returns when to try again.
  func flush(now: Instant) -> Instant {
    while let message = unsent.first, socket.send(message) == .queued { unsent.removeFirst() }
    return unsent.isEmpty ? .never : now + Self.retryInterval
  }
}

extension LoadGenerator {
  /// libzmq sends from its own thread, and drops what is left when the socket closes.
  private static let lingerTime = Duration.milliseconds(200)

  /// Serves a Locust master until it quits. The report covers all of its tests.
  package func run(_ plan: LoadPlan, forLocustAt address: LocustAddress) throws -> LoadReport {
    let link = try LocustLink(to: address, on: loop)
    defer { link.close() }
    var worker = LocustWorker(mostUsers: plan.rate == nil ? plan.readers : 1 << 30, now: .now)
    var machine = LoadMachine(plan)
    machine.steer(users: 0, now: .now)
    var complaint: String?
    var hasServed = false

    func send(_ counts: Counts) {
      guard hasServed else { return }
      let statistics = LocustStatistics(counts, unixTime: Date.now.timeIntervalSince1970)
      link.send("stats", .map(statistics.data.merging(worker.userCounts) { $1 }))
      _ = link.flush(now: .now)
    }

    func turn(_ machine: inout LoadMachine, now: Instant) -> Instant {
      // Read on every turn, since the loop does not sleep while a socket is unread.
      while let (type, data) = link.receive() { worker.receive(type: type, data: data, now: now) }
      // The master must not count on a worker that has no rig.
      guard let start = machine.start else { return .never }
      if wasInterrupted { worker.leave(now: now) }
      let next = worker.advance(
        to: now, isQuiet: machine.isQuiet, cpuPercent: meter.own.cpuPercent, memory: meter.own.bytes)
      for action in exchange(&worker.actions, with: []) {
        switch action {
        case .send(let type, let data): link.send(type, data)
        case .setUsers(let users):
          hasServed = hasServed || !users.isEmpty
          machine.steer(users: users.values.reduce(0, +), weights: plan.weights(forUserClasses: users), now: now)
        case .flushCounts: send(machine.tally.closeWindow(at: now.seconds(since: start)))
        case .quit(let reason):
          (complaint, hasServed) = (reason, false)
          if !wasInterrupted { machine.stop(now: now) }
        }
      }
      return min(next, link.flush(now: now))
    }

    let report = try run(&machine, onTurn: turn, onWindow: send)
    if let complaint, report.apdus == 0 { throw Failure(.invalid, "the Locust master at \(address) \(complaint)") }
    SystemThread.sleep(for: Self.lingerTime)
    var whole = report
    if let complaint { whole.warnings.append("The Locust master at \(address) \(complaint), which ended the run.") }
    return whole
  }
}

extension LoadPlan {
  /// Where every class that has users is named after a scenario, the users' numbers are the weights.
  package func weights(forUserClasses users: [String: Int]) -> [Double] {
    func key(_ name: String) -> String { name.lowercased().filter { $0.isLetter || $0.isNumber } }
    let counts = Dictionary(users.filter { $0.value > 0 }.map { (key($0.key), $0.value) }, uniquingKeysWith: +)
    guard Set(scenarioNames.map(key)).isSuperset(of: counts.keys) else { return scenarios.map(\.weight) }
    return scenarioNames.map { Double(counts[key($0)] ?? 0) }
  }
}
