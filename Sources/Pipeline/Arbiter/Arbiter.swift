import RigPOSIX
import RigService
import RigTransport
import RigWire
import RigZeroMQ

/// The arbiter process.
package actor Arbiter: LoopActor {
  private let loop: PollLoop
  private let stop: DescriptorWatch
  private let switchboard: Switchboard
  private let store: ArbiterStore
  private var machine: ArbiterMachine

  package init(_ service: Service) throws {
    loop = service.loop
    stop = service.watchForStop()
    store = try ArbiterStore(path: "\(service.directory.state)/arbiter.sqlite")
    machine = ArbiterMachine(service.config, start: try store.countStart())
    switchboard = service.makeSwitchboard()
    try switchboard.listen(as: .arbiter)
    try switchboard.connect(to: .router, saying: Hello(.arbiter))
  }

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package func turn(now: Instant) -> Instant? {
    stop.takeReadiness() ? nil : switchboard.turn(&machine, now: now)
  }
}
