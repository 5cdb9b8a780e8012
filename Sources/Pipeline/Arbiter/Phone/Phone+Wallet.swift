import RigConfig
import RigWire

/// Wallet: a card that the user picks for one payment, and express cards.
extension Phone {
  var walletCardNames: [String] { config.wallet.map(\.credential.name) }

  /// Wallet's standing grant, which yields to any presenter or assertion.
  var expressTerms: Grant.Terms? {
    let cards = config.wallet.filter(\.isExpress).map(\.credential.name)
    guard !cards.isEmpty, hasRadio, presenter == nil, !isReserved else { return nil }
    var terms = Grant.Terms(serial: 0)
    (terms.walletCards, terms.authorization) = (cards, .express)
    return terms
  }

  /// - Parameter caller: Nil when the user brought Wallet up with a double press.
  func present(card: String, for caller: Caller?) throws(Failure) {
    guard walletCardNames.contains(card) else { throw .unknown("Wallet card", card, among: walletCardNames, in: name) }
    guard isRouterUp else { throw Failure(.unavailable, "the router is not running") }
    guard !refuseIfWalletIsKeptOut(caller) else { return }
    ask("authenticate for the Wallet card \(card)", of: Self.wallet, for: caller) { [unowned self] answer in
      guard answer == .approved else { return refuseWallet(caller, answer.refusal.reason, rule: "SE-20") }
      // The phone may have been taken while the user was being asked.
      guard !refuseIfWalletIsKeptOut(caller) else { return }
      var terms = newTerms()
      (terms.walletCards, terms.authorization, terms.buysOnePayment, terms.memory) = (
        [card], .userAuthenticated, true, 0
      )
      presenter = Presenter(
        holder: .wallet(card: card), terms: terms, since: now, until: now + limits.walletPresentment)
      note(.event, "presents the card \(card)", app: Self.wallet)
      if let caller {
        replyOnceGranted(to: caller, otherwise: Failure(.unavailable, "the router stopped before it took the grant"))
      }
    }
  }

  func withdraw() {
    dismissPrompts(.dismissed) { $0.app == Self.wallet }
    endWallet("the phone was withdrawn")
  }

  func endWallet(_ why: String) {
    guard case .wallet(let card) = presenter?.holder else { return }
    presenter = nil
    note(.event, "no longer presents the card \(card): \(why)", app: Self.wallet)
  }

  private func refuseIfWalletIsKeptOut(_ caller: Caller?) -> Bool {
    guard let (rule, reason) = hasRadio ? obstacle(to: Self.wallet) : ("C-2", "its radio is off") else { return false }
    refuseWallet(caller, reason, rule: rule)
    return true
  }

  private func refuseWallet(_ caller: Caller?, _ reason: String, rule: String) {
    note(.refusal, reason, app: Self.wallet, rule: rule)
    guard let caller else { return }
    let failure = Failure(.refused, "Wallet cannot present on \(name): \(reason)")
    messages.append(Message(peer: caller.peer, record: caller.failure(failure)))
  }
}
