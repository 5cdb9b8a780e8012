import AppletKit
import RigPOSIX
import RigService
import RigTransport
import RigWire
import RigZeroMQ

/// A worker process.
package actor Worker: LoopActor {
  /// More slow jobs than this wait their turn, so that a crowd of them cannot start threads without bound.
  private static let maximumRunningJobs = 4

  private let loop: PollLoop
  private let stop: DescriptorWatch
  private let switchboard: Switchboard
  private var machine: WorkerMachine
  private var runningJobs = 0

  package init(_ service: Service, applets: [any Applet.Type], shards: [Shard]) throws {
    loop = service.loop
    stop = service.watchForStop()
    let store = try ShardedStore(
      directory: "\(service.directory.state)/shards", shards: shards, durability: service.config.durability,
      onWait: service.log.callAsFunction)
    machine = WorkerMachine(applets: applets, store: store, sharedDirectory: service.directory.sharedState)
    switchboard = service.makeSwitchboard()
    try switchboard.connect(
      to: .router, saying: Hello(.worker, name: service.name, types: applets.map { $0.typeName }, shards: shards))
  }

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package func turn(now: Instant) -> Instant? {
    guard !stop.takeReadiness() else { return nil }
    switchboard.receive(into: &machine, now: now)
    while runningJobs < Self.maximumRunningJobs, !machine.jobs.isEmpty { start(machine.jobs.removeFirst()) }
    machine.commit()
    return switchboard.flush(&machine, now: now)
  }

  private func start(_ job: WorkerMachine.Job) {
    runningJobs += 1
    do {
      try SystemThread.detach { [id = job.id, run = job.run] in
        SystemThread.lowerPriority()
        let product = run()
        Task { await self.finish(id, with: product) }
      }
    } catch { finish(job.id, with: .failure(error)) }
  }

  private func finish(_ job: Int, with product: SlowWork.Product) {
    runningJobs -= 1
    machine.finish(job, with: product)
  }
}
