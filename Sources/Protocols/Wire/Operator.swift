/// What an operator may ask of each process. The reply is `Done` unless a case names another.
package enum FrontendRequest: Codable, Sendable {
  /// Answered with `FrontendStatus`.
  case status
  /// Answered with `AntennaStatus`.
  case hold(device: String, antenna: String)
  case withdraw(device: String)
}

package enum RouterRequest: Codable, Sendable {
  /// Answered with `RouterStatus`.
  case status
}

package enum SupervisorRequest: Codable, Sendable {
  /// Answered with `SupervisorStatus`.
  case status
}

package struct AntennaStatus: Codable, Equatable, Sendable {
  package enum State: String, Codable, Sendable { case starting, ready, waiting, failed }

  package var name: String
  package var type: String
  package var address: String
  package var state = State.starting
  /// What it waits for, or why it failed.
  package var detail: String?
  /// What is held to it.
  package var device: String?

  package init(name: String, type: String, address: String) {
    (self.name, self.type, self.address) = (name, type, address)
  }
}

package struct FrontendStatus: Codable, Sendable {
  package let isLinked: Bool
  package let antennas: [AntennaStatus]
  package let openTaps: Int

  package init(isLinked: Bool, antennas: [AntennaStatus], openTaps: Int) {
    (self.isLinked, self.antennas, self.openTaps) = (isLinked, antennas, openTaps)
  }
}

/// Totals since the router started.
package struct RouterCounters: Codable, Equatable, Sendable {
  package var taps: UInt64 = 0
  package var commands: UInt64 = 0
  package var missedDeadlines: UInt64 = 0
  package var lateResponses: UInt64 = 0

  package init() {}
}

package struct RouterStatus: Codable, Sendable {
  /// The names of the workers that are connected.
  package let workers: [String]
  package let counters: RouterCounters

  package init(workers: [String], counters: RouterCounters) { (self.workers, self.counters) = (workers, counters) }
}

package struct SupervisorStatus: Codable, Sendable {
  /// How often each process was started again, by name.
  package let restarts: [String: Int]
  package let isReady: Bool

  package init(isReady: Bool, restarts: [String: Int]) { (self.isReady, self.restarts) = (isReady, restarts) }
}
