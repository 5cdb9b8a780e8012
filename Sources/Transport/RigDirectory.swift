import RigPOSIX
import RigWire

/// The folder that holds one rig's sockets, locks, stored state and logs.
package struct RigDirectory: Sendable {
  /// A process that others connect to.
  package enum Service: String, CaseIterable, Sendable {
    case frontend, router, arbiter, supervisor

    package var peer: PeerID {
      switch self {
      case .frontend: .frontend
      case .router: .router
      case .arbiter: .arbiter
      case .supervisor: .supervisor
      }
    }
  }

  /// What is left of a socket path's 107 bytes after `/run/supervisor`.
  private static let maximumLength = 92

  package let path: String

  package init(path: String) throws(Failure) {
    self.path = Files.absolute(path)
    guard self.path.utf8.count <= Self.maximumLength else {
      throw Failure(
        .invalid,
        "\(self.path) is too long to hold sockets; set TAPRIG_DIR to a path of up to \(Self.maximumLength) bytes")
    }
  }

  /// `TAPRIG_DIR`, or the user's own default.
  package static func current() throws(Failure) -> RigDirectory {
    let stateHome =
      CurrentProcess.variable("XDG_STATE_HOME") ?? CurrentProcess.variable("HOME").map { "\($0)/.local/state" }
    guard let path = CurrentProcess.variable("TAPRIG_DIR") ?? stateHome.map({ "\($0)/taprig" }) else {
      throw Failure(.invalid, "neither TAPRIG_DIR nor HOME is set, so the rig has no directory")
    }
    return try RigDirectory(path: path)
  }

  /// What matters only while the rig runs.
  package var run: String { "\(path)/run" }
  package var locks: String { "\(path)/locks" }
  package var state: String { "\(path)/state" }
  package var sharedState: String { "\(state)/shared" }
  package var logFile: String { "\(path)/logs/rig.log" }
  package var configSnapshot: String { "\(run)/config.json" }

  package func socket(of service: Service) -> String { "\(run)/\(service.rawValue)" }
  package func endpoint(of service: Service) -> String { "ipc://\(socket(of: service))" }

  /// The link to one end of a software PN532 pair.
  package func softPort(of antenna: String, isReader: Bool) -> String {
    "\(run)/\(antenna).\(isReader ? "reader" : "card")"
  }

  package func create() throws(SystemError) {
    for folder in [run, locks, sharedState, Files.directory(of: logFile)] { try Files.makeDirectory(folder) }
  }

  /// Takes the lock that makes this process the only one of its name in the rig. Nil when another has it.
  package func lock(_ process: String) throws(SystemError) -> FileLock? { try FileLock(path: "\(locks)/\(process)") }

  package func pid(of process: String) -> Int32? { FileLock.owner(of: "\(locks)/\(process)").map { Int32($0) ?? 0 } }

  /// The rig's live processes, supervisor included, by name.
  package var processes: [(name: String, pid: Int32)] {
    Files.names(in: locks).compactMap { name in pid(of: name).map { (name, $0) } }
  }

  package var notRunning: Failure { Failure(.unavailable, "no rig is running in \(path); start one with `taprig up`") }
}
