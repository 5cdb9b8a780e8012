import RigConfig
import RigWire

/// The rules of one phone. It says what should be granted, and the machine makes the router agree.
final class Phone {
  /// Whoever holds the contactless interface. Being one value is what makes G1 hold.
  struct Presenter {
    let card: String
    let terms: Grant.Terms
    let since: RigTime
    let until: RigTime
  }

  /// A question that waits for the user.
  struct Prompt {
    let card: String
    let caller: Caller
    let until: RigTime
  }

  static let presentmentLimit = Duration.seconds(60)
  static let promptLimit = Duration.seconds(60)

  let device: Device
  let config: PhoneConfig
  /// The time of the event in hand.
  var now = RigTime(nanoseconds: 0)
  /// What the router was last told, and under which epoch.
  var pushed: [PhoneInterface: (terms: Grant.Terms?, epoch: Epoch)] = [:]
  var scheduled = RigTime.never
  var messages: [Message] = []
  var notes: [String] = []

  private var presenter: Presenter?
  private var prompt: Prompt?
  private var lastSerial: UInt64

  init(_ device: Device, config: PhoneConfig, firstSerial: UInt64) {
    (self.device, self.config, lastSerial) = (device, config, firstSerial)
  }

  var nextDeadline: RigTime { min(presenter?.until ?? .never, prompt?.until ?? .never) }

  func terms(on interface: PhoneInterface) -> Grant.Terms? {
    guard interface == .contactless else { return nil }
    if let presenter { return presenter.terms }
    var terms = Grant.Terms(serial: lastSerial)
    terms.walletCards = config.wallet.filter(\.isExpress).map(\.credential.name)
    terms.authorization = .express
    return terms.walletCards.isEmpty ? nil : terms
  }

  func present(card: String, for caller: Caller) throws(Failure) {
    let names = config.wallet.map(\.credential.name)
    guard names.contains(card) else {
      throw .unknown("Wallet card", card, among: names, in: device.name)
    }
    guard prompt == nil else { throw Failure(.refused, "the user of \(device.name) is already being asked") }
    prompt = Prompt(card: card, caller: caller, until: now + Self.promptLimit)
    if config.user != .asks { try act(config.user == .approves ? .approve : .decline) }
  }

  func act(_ action: UserAction) throws(Failure) {
    guard let prompt = prompt.take() else {
      throw Failure(.refused, "the user of \(device.name) is not being asked anything")
    }
    guard action == .approve else { return refuse(prompt, "the user declined to authenticate") }
    lastSerial += 1
    var terms = Grant.Terms(serial: lastSerial)
    (terms.walletCards, terms.authorization, terms.buysOnePayment) = ([prompt.card], .userAuthenticated, true)
    presenter = Presenter(card: prompt.card, terms: terms, since: now, until: now + Self.presentmentLimit)
    let lost = prompt.caller.failure(Failure(.unavailable, "the router stopped before it took the grant"))
    messages.append(Message(peer: prompt.caller.peer, record: prompt.caller.reply(Done()), ifUnacknowledged: lost))
  }

  func withdraw() {
    presenter = nil
    if let prompt = prompt.take() { refuse(prompt, "the phone was withdrawn") }
  }

  func spent() { presenter = nil }

  func grantsLost() {
    presenter = nil
    if let prompt = prompt.take() { refuse(prompt, "the router stopped") }
  }

  func forget(_ peer: PeerID) {
    if prompt?.caller.peer == peer { prompt = nil }
  }

  func fireTimers() {
    if presenter?.until ?? .never <= now { presenter = nil }
    if prompt?.until ?? .never <= now, let prompt = prompt.take() { refuse(prompt, "the user did not answer in time") }
  }

  var status: PhoneStatus {
    var status = PhoneStatus(name: device.name)
    status.epoch = pushed.values.map(\.epoch).max() ?? .none
    status.presenter = presenter.map {
      PhoneStatus.Hold(holder: "wallet", reason: "card \($0.card)", held: now - $0.since, remaining: $0.until - now)
    }
    status.prompt = prompt.map { "authenticate for the Wallet card \($0.card)" }
    return status
  }

  private func refuse(_ prompt: Prompt, _ reason: String) {
    notes.append("refused Wallet: \(reason)")
    messages.append(Message(peer: prompt.caller.peer, record: prompt.caller.failure(Failure(.refused, reason))))
  }
}
