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
  private let log: Log
  private let store: ArbiterStore
  private var machine: ArbiterMachine

  package init(_ service: Service) throws {
    (loop, log) = (service.loop, service.log)
    stop = service.watchForStop()
    store = try ArbiterStore(path: "\(service.directory.state)/arbiter.sqlite", durability: service.config.durability)
    machine = ArbiterMachine(service.config, memory: try store.begin(on: service.config.clock), now: .now)
    switchboard = service.makeSwitchboard()
    try switchboard.listen(as: .arbiter)
    try switchboard.connect(to: .router, saying: Hello(.arbiter))
  }

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package func turn(now: Instant) -> Instant? {
    guard !stop.takeReadiness() else { return nil }
    switchboard.receive(into: &machine, now: now)
    let next = machine.advance(to: now)
    do {
      if !machine.changes.isEmpty { try store.store(exchange(&machine.changes, with: [])) }
      for (caller, device, after) in exchange(&machine.ledgerRequests, with: []) {
        machine.outbox.send(caller.reply(try store.ledger(of: device, after: after)), to: caller.peer)
      }
    } catch {
      // Nothing that was not stored has been sent. Stopping silences the phones, and the next arbiter starts from the store.
      log("stopping, because state could not be stored: \(error)")
      return nil
    }
    return min(next, switchboard.flush(&machine, now: now))
  }
}
