import RigArbiter
import RigConfig
import RigFrontend
import RigPOSIX
import RigRouter
import RigWire
import RigWorkerHost

/// The real frontend, router, worker and arbiter machines in one process, under a seeded scheduler that delays
/// messages, drops connections, stops, kills and restarts processes, and moves both clocks.
package final class Simulation {
  /// Takes a check away by tampering with messages, to show that the referee would notice it missing.
  package enum Sabotage: CaseIterable, Sendable {
    /// Every wired tap names the grant in force, as if the router did not compare epochs.
    case routerEpoch
    /// Every grant counts as acknowledged once sent, as if the arbiter did not compare epochs.
    case arbiterEpoch
  }

  /// A process, and how to start it again.
  final class Seat {
    let make: () -> (host: any Host, hello: Hello?, servers: [PeerID])
    var running: (host: any Host, hello: Hello?, servers: [PeerID])

    init(_ make: @escaping () -> (host: any Host, hello: Hello?, servers: [PeerID])) {
      (self.make, running) = (make, make())
    }

    var host: any Host { running.host }
  }

  let dice: Dice
  let referee = Referee()
  var now = Instant(rawValue: 1_000_000_000)
  var pipes: [Pipe] = []
  private(set) var services: [PeerID: Seat] = [:]
  private(set) var rig: [Seat] = []
  private(set) var apps: [Seat] = []
  private(set) var readers: [Seat] = []
  private(set) var user: [Seat] = []
  private(set) var stores: [FallibleStore] = []
  private(set) var watch: RouterWatch
  var fields = FieldWatch()
  let sabotage: Sabotage?
  private let seed: UInt64
  private var memory = ArbiterMemory(start: 0)

  package init(_ lab: Lab, seed: UInt64, sabotage: Sabotage? = nil) {
    (self.seed, dice, self.sabotage) = (seed, Dice(seed: seed), sabotage)
    watch = RouterWatch(referee)
    seatRig(lab.config)
    apps = Lab.phones.flatMap { phone in
      Lab.apps.map { app in
        seat { [referee, dice] in ModelApp(app, on: phone, token: dice.identifier().uuidString, referee: referee) }
      }
    }
    readers = (0..<3).map { _ in seat { [referee] in ModelReader(referee) } }
    user = [seat { [referee] in ModelOperator(referee) }]
  }

  /// Runs with faults, and then checks that the rig serves again without them. Returns how often things happened.
  package func run(steps: Int) throws(Breach) -> [String: Int] {
    defer { for seat in seats { seat.host.outgoing = [:] } }
    for seat in seats { repair(seat) }
    while referee.step < steps, referee.breach == nil { takeStep() }
    if referee.breach == nil { checkRecovery() }
    guard var breach = referee.breach else { return referee.seen }
    breach.seed = seed
    throw breach
  }

  var seats: [Seat] { rig + apps + readers + user }

  private func seat<Model: Client>(_ make: @escaping () -> Model) -> Seat {
    Seat {
      let client = make()
      return (Running("\(client.hello.role)", client), client.hello, client.servers)
    }
  }

  private func seatRig(_ config: RigConfig) {
    services[.router] = Seat { [unowned self] in
      watch = RouterWatch(referee)
      return (Running("router", RouterMachine(config)), nil, [])
    }
    services[.frontend] = Seat { [dice] in
      let machine = FrontendMachine(config, endpoint: "", firstField: UInt32(dice.below(1 << 30)))
      return (Running("frontend", machine), Hello(.frontend), [.router, .arbiter])
    }
    services[.arbiter] = Seat { [unowned self] in
      memory.start += 1
      let machine = ArbiterMachine(config, memory: memory, now: now, makeIdentifier: dice.identifier)
      return (
        Running("arbiter", machine) { [unowned self] in remember(exchange(&$0.changes, with: [])) }, Hello(.arbiter),
        [.router]
      )
    }
    rig = [PeerID.router, .frontend, .arbiter].compactMap { services[$0] }
    for (index, name) in config.workerNames.enumerated() {
      let store = FallibleStore()
      let hello = Hello(
        .worker, name: name, types: Lab.applets.map { $0.typeName }, shards: config.shards(ofWorker: index + 1))
      stores.append(store)
      rig.append(
        Seat {
          store.rollBack()
          return (
            Running(name, WorkerMachine(applets: Lab.applets, store: store, sharedDirectory: "")) { $0.commit() },
            hello, [.router]
          )
        })
    }
  }

  private func remember(_ changes: [StoredChange]) {
    for change in changes {
      if case .phone(let name, let record) = change { memory.phones[name] = record }
      if case .manualTime(let time) = change { memory.manualTime = time }
    }
  }
}
