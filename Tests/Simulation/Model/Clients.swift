import RigISO7816
import RigPOSIX
import RigWire

/// A client that does something at random whenever the scheduler picks it.
protocol Client: AnyObject, Node {
  var hello: Hello { get }
  var servers: [PeerID] { get }
  func act(_ dice: Dice, now: Instant)
}

/// Requests to the arbiter that wait for their answers.
struct Calls {
  private var lastSequence: UInt32 = 0
  private var waiting: [UInt32: (Record?) -> Void] = [:]

  var count: Int { waiting.count }

  /// `then` gets the reply, or nil for a failure.
  mutating func request(_ request: some Encodable, then: @escaping (Record?) -> Void) -> Record {
    lastSequence += 1
    waiting[lastSequence] = then
    return Record(.request, sequence: lastSequence, request)
  }

  mutating func completion(for record: Record) -> () -> Void {
    let then =
      [.reply, .failure].contains(record.header.kind) ? waiting.removeValue(forKey: record.header.sequence) : nil
    return { then?(record.header.kind == .reply ? record : nil) }
  }

  /// What was asked may yet be done, so these are never completed.
  mutating func abandon() { waiting = [:] }
}

/// A reader on the simulated antenna. It keeps commands in flight and often walks away from them.
final class ModelReader: Client {
  private struct Awaited {
    let number: [UInt8]
    let isPayment: Bool
    let since: Instant
  }

  var outbox = Outbox()
  let hello = Hello(.reader)
  let servers = [PeerID.frontend]
  /// The devices that have answered it with a counter.
  var served: Set<String> = []

  private let referee: Referee
  private var isLinked = false
  private var lastTap = TapID(0)
  private var device: String?
  private var commands = 0
  private var awaited: Awaited?

  init(_ referee: Referee) { self.referee = referee }

  var waitingSince: Instant? { awaited?.since }

  func act(_ dice: Dice, now: Instant) {
    guard isLinked else { return }
    if device == nil {
      open(dice.pick(Lab.phones + Lab.phones + Lab.cards), waits: dice.oneIn(3))
    } else if dice.oneIn(awaited == nil ? 8 : 12) {
      leave()
    } else {
      sendNext(pays: dice.oneIn(3), now: now)
    }
  }

  func open(_ name: String, waits: Bool) {
    (device, commands) = (name, 0)
    outbox.send(Record(Header(.open, flags: waits ? .waits : [], tap: lastTap.next()), text: name), to: .frontend)
  }

  func sendNext(pays: Bool, now: Instant) {
    guard device != nil, awaited == nil else { return }
    let number = UInt32(referee.step).bigEndianBytes
    let counting = CommandAPDU(cla: 0x80, ins: pays ? CounterApplet.pay : CounterApplet.count, data: number)
    outbox.send(
      Header(.command, tap: lastTap), (commands == 0 ? .select(CounterApplet.aid) : counting).bytes[...], to: .frontend)
    commands += 1
    awaited = Awaited(number: number, isPayment: pays, since: now)
  }

  func leave() {
    if device != nil { outbox.send(Header(closing: lastTap, .readerLeft), to: .frontend) }
    (device, awaited) = (nil, nil)
  }

  func linked(to peer: PeerID, now: Instant) { isLinked = true }
  func lost(_ peer: PeerID, now: Instant) { (isLinked, device, awaited) = (false, nil, nil) }

  func receive(_ record: Record, from peer: PeerID, now: Instant) {
    guard record.header.tap == lastTap, let name = device else { return }
    if record.header.kind == .close { (device, awaited) = (nil, nil) }
    guard record.header.kind == .response else { return }
    guard let command = awaited.take() else {
      return referee.require(false, "G5", "\(name) answered one command twice")
    }
    referee.check(
      record.payload, from: name, to: command.number, isPayment: command.isPayment, epoch: record.header.epoch)
    if record.payload.count >= 10 { served.insert(name) }
  }
}

/// The user of both phones, and whoever moves the clock.
final class ModelOperator: Client {
  var outbox = Outbox()
  let hello = Hello(.operator)
  let servers = [PeerID.arbiter]

  private let referee: Referee
  private var isLinked = false
  private var calls = Calls()

  init(_ referee: Referee) { self.referee = referee }

  func act(_ dice: Dice, now: Instant) {
    guard isLinked, calls.count < 4 else { return }
    let device = dice.pick(Lab.phones)
    switch dice.below(12) {
    case 0, 1: present(dice.pick(Lab.walletCards), on: device)
    case 2, 3, 4:
      let ended = referee.ending(referee.claim(of: "wallet", on: device, .contactless))
      send(.withdraw(device: device)) { if $0 != nil { ended() } }
    case 5, 6: send(.advanceClock(nanoseconds: Duration.seconds(dice.pick([1, 3, 15, 15, 60, 80])).nanoseconds))
    case 7:
      send(.user(device: device, action: .answerPrompts(as: dice.pick([.approves, .approves, .approves, .asks]))))
    default:
      let actions: [UserAction] = [
        .approve, .approve, .approve, .decline, .cancel, .foreground(app: dice.pick(Lab.apps)),
      ]
      send(.user(device: device, action: dice.pick(actions)))
    }
  }

  func present(_ card: String, on device: String) {
    let (claim, step) = (referee.claim(of: "wallet", on: device, .contactless), referee.step)
    referee.asked(claim)
    send(.present(device: device, card: card)) { [referee] reply in
      referee.answered(claim)
      if reply != nil { referee.confirm(claim, on: device, askedAt: step) }
    }
  }

  func send(_ request: ArbiterRequest, then: @escaping (Record?) -> Void = { _ in }) {
    outbox.send(calls.request(request, then: then), to: .arbiter)
  }

  func linked(to peer: PeerID, now: Instant) { isLinked = true }
  func receive(_ record: Record, from peer: PeerID, now: Instant) { calls.completion(for: record)() }

  func lost(_ peer: PeerID, now: Instant) {
    isLinked = false
    calls.abandon()
  }
}
