import Glibc
import RigPOSIX
import RigService
import RigTransport
import RigWire
import RigZeroMQ

/// Starts the rig's processes, and keeps them running until it is told to stop.
package actor Supervisor: LoopActor {
  /// Why the rig never became ready.
  package private(set) var failure: String?

  private let service: Service
  private let stop: DescriptorWatch
  private let switchboard: Switchboard
  private let log: RigLog
  private let onReady: @Sendable () -> Void
  /// Found once, since an upgrade may replace this executable while it runs.
  private let executables = Files.directory(of: CurrentProcess.path)
  private var machine: SupervisorMachine
  private var children: [String: (process: ChildProcess, watch: DescriptorWatch)] = [:]

  /// - Parameter echoesLog: Whether log lines go to standard error as well as to the rig's log file.
  package init(_ service: Service, echoesLog: Bool, onReady: @escaping @Sendable () -> Void) throws {
    (self.service, self.onReady) = (service, onReady)
    stop = service.watchForStop()
    log = try RigLog(path: service.directory.logFile, echoes: echoesLog, on: service.loop)
    machine = SupervisorMachine(workers: service.config.workerNames, now: .now)
    switchboard = Switchboard(in: service.directory, on: service.loop, log: Log(service.name, to: log.input))
    try switchboard.listen(as: .supervisor)
    for process in [RigDirectory.Service.frontend, .router, .arbiter] {
      try switchboard.connect(to: process, saying: Hello(.operator))
    }
  }

  package nonisolated var unownedExecutor: UnownedSerialExecutor { service.loop.asUnownedSerialExecutor() }

  package func turn(now: Instant) -> Instant? {
    log.collect()
    if stop.takeReadiness() {
      service.loop.remove(stop)
      machine.stop(now: now)
    }
    for (name, child) in children where child.watch.takeReadiness() { reap(name, child.process, child.watch, now: now) }
    let next = switchboard.turn(&machine, now: now)
    guard !machine.actions.isEmpty else { return next }

    for action in exchange(&machine.actions, with: []) {
      switch action {
      case .start(let name): start(name, now: now)
      case .terminate(let name): children[name]?.process.signal(SIGTERM)
      case .kill(let name): children[name]?.process.signal(SIGKILL)
      case .announceReady:
        switchboard.disconnect()
        onReady()
      case .finish(let reason):
        log.collect(force: true)
        failure = reason.map { log.lastComplaint ?? $0 }
        return nil
      }
    }
    return now
  }

  private func start(_ name: String, now: Instant) {
    let parts = name.split(separator: "-").map(String.init)
    let arguments =
      ["\(executables)/taprig-\(parts[0])", "--supervised"] + parts.dropFirst().flatMap { ["--number", $0] }
    do {
      let process = try ChildProcess(
        arguments, environment: ["TAPRIG_DIR": service.directory.path, "SWIFT_BACKTRACE": "enable=no"],
        output: log.input)
      children[name] = (process, DescriptorWatch(process.ended, on: service.loop))
    } catch { machine.childEnded(name, how: "did not run (\(error))", wasKilled: false, now: now) }
  }

  private func reap(_ name: String, _ process: ChildProcess, _ watch: DescriptorWatch, now: Instant) {
    service.loop.remove(watch)
    children[name] = nil
    let ending = process.wait()
    machine.childEnded(
      name, how: "\(ending)", wasKilled: ending == .killed(signal: SIGKILL) || ending == .exited(0), now: now)
  }
}
