import RigPOSIX
import RigService
import RigTransport
import RigZeroMQ

/// The router process.
package actor Router: LoopActor {
  private let loop: PollLoop
  private let stop: DescriptorWatch
  private let switchboard: Switchboard
  private var machine: RouterMachine

  package init(_ service: Service) throws {
    loop = service.loop
    stop = service.watchForStop()
    machine = RouterMachine(service.config)
    switchboard = service.makeSwitchboard()
    try switchboard.listen(as: .router)
  }

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package func turn(now: Instant) -> Instant? {
    stop.takeReadiness() ? nil : switchboard.turn(&machine, now: now)
  }
}
