import RigPOSIX
import RigService
import RigTransport
import RigWire
import RigZeroMQ

/// The arbiter process.
package actor Arbiter: FallibleActor {
  private let loop: PollLoop
  private let stop: DescriptorWatch
  private let switchboard: Switchboard
  private let reloader: ConfigReloader
  private let store: ArbiterStore
  private var machine: ArbiterMachine
  private var failure: Failure?

  package init(_ service: Service) throws {
    loop = service.loop
    stop = service.watchForStop()
    store = try ArbiterStore(in: service.directory, durability: service.config.durability)
    machine = ArbiterMachine(service.config, memory: try store.begin(on: service.config.clock), now: .now)
    switchboard = service.makeSwitchboard()
    reloader = ConfigReloader(service, switchboard: switchboard)
    try switchboard.listen(as: .arbiter, config: service.config)
    try switchboard.connect(to: .router, saying: Hello(.arbiter))
  }

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package func checkEnding() throws {
    if let failure { throw failure }
  }

  package func turn(now: Instant) -> Instant? {
    guard !stop.takeReadiness() else { return nil }
    switchboard.receive(into: &machine, now: now)
    if let config = reloader.turn(&machine.outbox) { machine.adopt(config, now: now) }
    let next = machine.advance(to: now)
    do {
      if !machine.changes.isEmpty { try store.store(exchange(&machine.changes, with: [])) }
      for (caller, device, after) in exchange(&machine.ledgerRequests, with: []) {
        machine.outbox.send(caller.reply(try store.ledger(of: device, after: after)), to: caller.peer)
      }
    } catch {
      // Nothing that was not stored has been sent. Stopping silences the phones, and the next arbiter starts from the store.
      failure = Failure(.refused, "stopping, because state could not be stored: \(error)")
      return nil
    }
    return min(next, switchboard.flush(&machine, now: now))
  }
}
