import RigConfig
import RigPOSIX
import RigSettings
import RigWire

/// The arbiter's rules: it hands each event to its phone, and then brings the router into line with that phone.
package struct ArbiterMachine: Node {
  package var outbox = Outbox()

  private let config: RigConfig
  private let start: UInt32
  private var clock: RigClock
  private var link: GrantLink
  private var timers = TimerQueue()
  private var phones: [Int: Phone] = [:]

  package init(_ config: RigConfig, start: UInt32) {
    (self.config, self.start) = (config, start)
    clock = config.clock == .real ? .real : .manual(RigTime(nanoseconds: 0))
    link = GrantLink(start: start)
  }

  package mutating func admit(_ peer: PeerID, _ hello: Hello, now: Instant) throws(Failure) {
    guard hello.role == .operator || hello.role == .frontend else { throw .unwelcome(hello) }
  }

  package mutating func linked(to peer: PeerID, now: Instant) {
    link.wentUp(now: now)
    for entry in config.devices.entries where entry.phone?.wallet.contains(where: \.isExpress) == true {
      for device in entry.members { if let phone = try? phone(named: device.name) { update(phone, now: now) { _ in } } }
    }
  }

  package mutating func receive(_ record: Record, from peer: PeerID, now: Instant) {
    runTimers(until: clock.time(at: now), now: now)
    if peer == .router, let report = record.decode(RouterReport.self) { return handle(report, now: now) }
    guard record.header.kind == .request else { return }
    let caller = Caller(record, from: peer)
    do throws(Failure) {
      guard let request = record.decode(ArbiterRequest.self) else { throw .unreadable }
      try serve(request, for: caller, now: now)
    } catch { outbox.send(caller.failure(error), to: peer) }
  }

  package mutating func lost(_ peer: PeerID, now: Instant) {
    if peer == .router {
      link.wentDown(&outbox)
      return loseGrants(now: now)
    }
    for phone in phones.values { phone.forget(peer) }
  }

  package mutating func advance(to now: Instant) -> Instant {
    runTimers(until: clock.time(at: now), now: now)
    return min(link.beat(now: now, &outbox), clock.instant(of: timers.next))
  }

  private mutating func serve(_ request: ArbiterRequest, for caller: Caller, now: Instant) throws(Failure) {
    switch request {
    case .status:
      let statuses = phones.sorted { $0.key < $1.key }.map { _, phone in
        phone.now = clock.time(at: now)
        return phone.status
      }
      return outbox.send(caller.reply(ArbiterStatus(isLinked: link.isSettled, phones: statuses)), to: caller.peer)
    case .present(let device, let card):
      let phone = try phone(named: device)
      guard link.isUp else { throw Failure(.unavailable, "the router is not running") }
      return try update(phone, now: now) { phone throws(Failure) in try phone.present(card: card, for: caller) }
    case .withdraw(let device):
      if try config.devices.device(named: device).isPhone {
        update(try phone(named: device), now: now) { $0.withdraw() }
      }
    case .user(let device, let action):
      try update(try phone(named: device), now: now) { phone throws(Failure) in try phone.act(action) }
    case .advanceClock(let nanoseconds):
      guard case .manual(let time) = clock, nanoseconds >= 0 else {
        throw Failure(.invalid, "only a manual clock moves")
      }
      let target = time + .nanoseconds(nanoseconds)
      runTimers(until: target, now: now)
      clock = .manual(target)
    }
    link.send(Message(peer: caller.peer, record: caller.reply(Done())), &outbox)
  }

  private mutating func handle(_ report: RouterReport, now: Instant) {
    switch report {
    case .acknowledged(let epoch): link.acknowledge(epoch, &outbox)
    case .spent(let device, let epoch):
      guard let phone = try? phone(named: device), phone.pushed[.contactless]?.epoch == epoch else { return }
      update(phone, now: now) { $0.spent() }
    case .lapsed: loseGrants(now: now)
    case .erased, .notification: break
    }
  }

  private mutating func loseGrants(now: Instant) {
    for (_, phone) in phones.sorted(by: { $0.key < $1.key }) { update(phone, now: now) { $0.grantsLost() } }
  }

  private mutating func runTimers(until limit: RigTime, now: Instant) {
    while let (time, number) = timers.takeNext(dueBy: limit) {
      guard let phone = phones[number], phone.scheduled == time else { continue }
      phone.scheduled = .never
      if case .manual = clock { clock = .manual(time) }
      update(phone, now: now) { $0.fireTimers() }
    }
  }

  private mutating func phone(named name: String) throws(Failure) -> Phone {
    let device = try config.devices.device(named: name)
    if let phone = phones[device.number] { return phone }
    guard let settings = device.entry.phone else { throw Failure(.invalid, "'\(name)' is a card, not a phone") }
    let phone = Phone(device, config: settings, firstSerial: Epoch(arbiterStart: start).rawValue)
    phones[device.number] = phone
    return phone
  }

  private mutating func update<Thrown>(_ phone: Phone, now: Instant, _ change: (Phone) throws(Thrown) -> Void)
    throws(Thrown)
  {
    phone.now = clock.time(at: now)
    defer { settle(phone, now: now) }
    try change(phone)
  }

  private mutating func settle(_ phone: Phone, now: Instant) {
    for interface in PhoneInterface.allCases {
      let terms = phone.terms(on: interface)
      guard link.isUp else {
        phone.pushed[interface]?.terms = nil
        continue
      }
      guard terms != phone.pushed[interface]?.terms else { continue }
      phone.pushed[interface] = (terms, link.push(terms, to: phone.device.name, interface, now: now, &outbox))
    }
    for message in exchange(&phone.messages, with: []) { link.send(message, &outbox) }
    for note in exchange(&phone.notes, with: []) { outbox.note("\(phone.device.name): \(note)") }
    if phone.nextDeadline < phone.scheduled {
      phone.scheduled = phone.nextDeadline
      timers.add(phone.scheduled, phone: phone.device.number)
    }
  }
}
