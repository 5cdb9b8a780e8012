import RigArbiter
import RigPOSIX
import RigWire

/// The scheduler.
extension Simulation {
  func takeStep() {
    referee.step += 1
    now = now + .microseconds(dice.below(1000))
    switch dice.below(1000) {
    case 0..<700: if !deliverOne() { actAsClient() }
    case 700..<930: actAsClient()
    case 930..<965: fireTimers()
    case 965..<998: repair(dice.pick(seats))
    default: injectFault()
    }
  }

  /// False when nothing waits.
  @discardableResult func deliverOne() -> Bool {
    let ready = pipes.filter { !$0.packets.isEmpty && $0.host.stoppedUntil <= now }
    guard !ready.isEmpty else { return false }
    let pipe = dice.pick(ready)
    var packet = pipe.packets.removeFirst()
    if case .closed = packet { pipes.removeAll { $0 === pipe } }
    guard pipe.host.isAlive else { return true }
    if isRouter(pipe.host) { watch.entering(packet, from: pipe.peer, now: now) }
    if case .welcome = packet, pipe.peer == .router, pipe.host === services[.frontend]?.host { fields = FieldWatch() }
    if sabotage == .routerEpoch, isRouter(pipe.host), case .record(let record) = packet, record.header.kind == .open {
      var header = record.header
      header.epoch = watch.wiredEpoch(of: record.text) ?? header.epoch
      packet = .record(Record(header, record.payload))
    }
    pipe.host.take(packet, from: pipe, now: now)
    if sabotage == .arbiterEpoch, let arbiter = pipe.host as? Running<ArbiterMachine> {
      arbiter.machine.receive(
        Record(.notice, RouterReport.acknowledged(epoch: Epoch(rawValue: .max))), from: .router, now: now)
    }
    endTurn(of: pipe.host)
    return true
  }

  func fireTimers() {
    for host in rig.map(\.host) where host.isAlive && host.stoppedUntil <= now && host.nextTurn <= now {
      endTurn(of: host)
    }
  }

  func endTurn(of host: any Host) {
    for (peer, record) in host.endTurn(now: now) {
      if isRouter(host) { watch.leaving(record, to: peer, now: now) }
      if host === services[.frontend]?.host { fields.leaving(record, to: peer, referee) }
      if let pipe = host.outgoing[peer], !pipe.isClosed { pipe.packets.append(.record(record)) }
    }
  }

  /// Starts a process that is dead, and makes the connections that it lacks.
  func repair(_ seat: Seat) {
    if !seat.host.isAlive { seat.running = seat.make() }
    guard let hello = seat.running.hello, seat.host.stoppedUntil <= now else { return }
    for server in seat.running.servers where seat.host.outgoing[server] == nil {
      guard let host = services[server]?.host, host.isAlive else { continue }
      let (up, down) = (Pipe(to: host, from: host.accept()), Pipe(to: seat.host, from: server))
      (up.reverse, down.reverse, up.packets) = (down, up, [.hello(hello)])
      (seat.host.outgoing[server], host.outgoing[up.peer]) = (up, down)
      pipes += [up, down]
    }
  }

  func kill(_ seat: Seat) {
    seat.host.isAlive = false
    for (_, pipe) in exchange(&seat.host.outgoing, with: [:]).sorted(by: { $0.key.rawValue < $1.key.rawValue }) {
      pipe.cut(dice)
    }
  }

  private func actAsClient() {
    // One app has the stage for a while, or none would stay in the foreground long enough to present.
    let favourite = apps[referee.step / 400 % apps.count]
    let host = dice.pick(
      [favourite, favourite, dice.pick(apps), dice.oneIn(2) ? user[0] : favourite] + readers + readers
    ).host
    guard host.isAlive, host.stoppedUntil <= now else { return }
    (host as? Running<ModelApp>)?.machine.act(dice, now: now)
    (host as? Running<ModelReader>)?.machine.act(dice, now: now)
    (host as? Running<ModelOperator>)?.machine.act(dice, now: now)
    endTurn(of: host)
  }

  private func injectFault() {
    referee.count("faults")
    switch dice.below(10) {
    case 0, 1, 2: kill(dice.pick(apps + readers))
    case 3, 4: kill(dice.pick(rig))
    case 5: if !pipes.isEmpty { dice.pick(pipes).cut(dice) }
    case 6: dice.pick(rig).host.stoppedUntil = now + .milliseconds(dice.pick([50, 500, 1200]))
    case 7: now = now + .milliseconds(dice.below(1500))
    default: dice.pick(stores).failsNextCommit = true
    }
  }

  private func isRouter(_ host: any Host) -> Bool { host === services[.router]?.host }
}
