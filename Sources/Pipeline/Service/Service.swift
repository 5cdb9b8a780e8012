import FoundationEssentials
import RigConfig
import RigPOSIX
import RigTransport
import RigWire
import RigZeroMQ

/// What each of the rig's processes starts with: its lock, its config, its loop and its log.
package struct Service: Sendable {
  /// Its role, or for a worker its role and number.
  package let name: String
  package let directory: RigDirectory
  package let config: RigConfig
  package let loop: PollLoop
  package let log: Log
  private let signals: StopSignals
  private let lock: FileLock

  /// Make it on the main thread, before any other thread starts.
  package init(name: String, directory: RigDirectory, config: RigConfig) throws {
    (self.name, self.directory, self.config) = (name, directory, config)
    try directory.create()
    guard let lock = try directory.lock(name) else {
      let what = name == RigDirectory.Service.supervisor.rawValue ? "a rig" : "a \(name)"
      throw Failure(
        .invalid, "\(what) is already running in \(directory.path) (process \(directory.pid(of: name) ?? 0))")
    }
    self.lock = lock
    signals = try StopSignals()
    loop = try PollLoop()
    log = Log(name)
  }

  /// Ready once the process has been asked to stop.
  package func watchForStop() -> DescriptorWatch { DescriptorWatch(signals.descriptor, on: loop) }

  package func makeSwitchboard() -> Switchboard { Switchboard(in: directory, on: loop, log: log) }

  /// Holds the lock until the actor stops, and then removes the process's socket.
  package func run(_ actor: some LoopActor) {
    loop.run(actor)
    if let service = RigDirectory.Service(rawValue: name) { Files.remove(directory.socket(of: service)) }
    withExtendedLifetime(lock) {}
  }

  /// Leaves the config where restarted processes and the command line find it.
  package func publishConfig() throws {
    try Files.replace(directory.configSnapshot, with: Array(JSONEncoder().encode(config.source)))
  }
}
