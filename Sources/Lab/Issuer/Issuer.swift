import RigCrypto
import RigEMV
import RigISO7816

/// An account as the issuer lists it.
package struct Account: Sendable {
  package let number: CardNumber
  /// What it opened with, less purchases, plus refunds. One without a limit opens with nothing, and goes below zero.
  package let balance: Amount
  package let hasLimit: Bool
}

/// The bank behind a rig's cards: it recomputes each cryptogram, refuses replays, and keeps balances.
package final class Issuer: AuthorizationHost {
  /// Keeps sums far from overflow: a thousand of the largest payments in a currency with no decimals.
  private static let mostSpent: Int64 = 1_000_000_000_000_000_000

  package let ledger: Ledger
  package var cards: [CardSeries]
  /// Cards that come and go while the rig runs. It is asked before each decision.
  package var installedCards: @Sendable () -> [CardSeries] = { [] }
  private var installed: [CardSeries] = []

  package init(cards: [CardSeries], ledger: Ledger) { (self.cards, self.ledger) = (cards, ledger) }

  package func authorize(_ request: AuthorizationRequest) throws -> AuthorizationResponse {
    try decide(request, isAdvice: false)
  }

  /// Also reports the decision as the ledger has it, unless the request was too malformed to be listed.
  func authorize(_ request: AuthorizationRequest, onDecision: (Decision) -> Void) throws -> AuthorizationResponse {
    try decide(request, isAdvice: false) { try ledger.decisions(last: 1).forEach(onDecision) }
  }

  /// Books a payment that the card approved offline. It is too late to refuse it for lack of funds.
  @discardableResult package func clear(_ request: AuthorizationRequest) throws -> AuthorizationResponse {
    try decide(request, isAdvice: true)
  }

  package func account(_ number: CardNumber) throws -> Account {
    let series = series(containing: number)
    let opening = series.compactMap(\.openingBalance).first
    let left = try (opening?.thousandths ?? 0) - ledger.spent(by: number)
    let balance = Amount(thousandths: left, currency: opening?.currency ?? series.first?.currency ?? .usd)
    return Account(number: number, balance: balance, hasLimit: opening != nil)
  }

  /// The accounts of single cards and of tokens, and those of a group's members that have paid.
  package func accounts() throws -> [Account] {
    installed = installedCards()
    let single = try cards.filter { try $0.count == 1 && ledger.token($0.firstNumber) == nil }.map(\.firstNumber)
    return try Set(single + ledger.usedAccounts()).sorted { $0.digits < $1.digits }.map(account)
  }

  private func decide(_ request: AuthorizationRequest, isAdvice: Bool, afterRecording: () throws -> Void = {}) throws
    -> AuthorizationResponse
  {
    let claim: Claim
    do { claim = try Claim(request) } catch { return AuthorizationResponse(error.code, reason: error.reason) }
    installed = installedCards()
    return try ledger.transaction {
      var response = AuthorizationResponse(.approved, reason: isAdvice ? "approved offline by the card" : nil)
      var proof: Proof?
      do {
        let token = try ledger.token(claim.number)
        let candidates = try series(for: claim, token: token)
        let account = token?.fundingAccount ?? claim.number
        response.account = account.masked
        let proofs = try candidates.compactMap { try Proof(claim, series: $0) }
        guard let first = proofs.first else { throw Refusal(.doNotHonour, "unsupported cryptogram version") }
        let genuine = proofs.filter(\.isGenuine)
        response.macInput = (genuine.first ?? first).macInput.hex
        guard !genuine.isEmpty else { throw Refusal(.wrongCryptogram, "wrong cryptogram") }
        let accepted = try advanceCounter(of: claim, among: genuine)
        proof = accepted
        try check(claim, against: accepted.series)
        try charge(claim, to: account, mayOverdraw: isAdvice)
      } catch let refusal as Refusal {
        (response.code, response.reason) = (refusal.code, refusal.reason)
      }
      if !isAdvice { response.field55 = try proof?.answer(approves: response.code == .approved).encoded.hex }
      try ledger.record(response, to: claim, isGenuine: proof != nil)
      try afterRecording()
      return response
    }
  }

  private func series(containing number: CardNumber) -> [CardSeries] {
    [cards, installed].flatMap { $0.filter { $0.contains(number) } }
  }

  private func series(for claim: Claim, token: Token?) throws(Refusal) -> [CardSeries] {
    var known = series(containing: claim.number)
    if let token, known.isEmpty {
      known = [CardSeries(holder: "token", firstNumber: token.number, scheme: token.scheme)]
    }
    let matching = known.filter { $0.sequence == claim.sequence }
    guard !matching.isEmpty else {
      throw Refusal(.unknownCard, known.isEmpty ? "unknown card" : "unknown PAN sequence number \(claim.sequence)")
    }
    return matching
  }

  /// Devices that were given one number each count for themselves, and chip data does not say which one paid. So the
  /// counter goes to the one that it follows most closely, and an exact repeat is caught by its cryptogram.
  private func advanceCounter(of claim: Claim, among proofs: [Proof]) throws -> Proof {
    let counters = try proofs.map {
      (proof: $0, last: try ledger.counter(of: claim.number, holder: $0.series.holder) ?? -1)
    }
    guard let closest = counters.filter({ $0.last < claim.counter }).max(by: { $0.last < $1.last }),
      try proofs.count == 1 || !ledger.hasAccepted(claim.cryptogram)
    else { throw Refusal(.duplicate, "replayed counter") }
    try ledger.setCounter(claim.counter, of: claim.number, holder: closest.proof.series.holder)
    return closest.proof
  }

  private func check(_ claim: Claim, against series: CardSeries) throws(Refusal) {
    guard claim.cryptogramType(scheme: series.scheme) != .aac else { throw Refusal(.doNotHonour, "the card declined") }
    guard claim.day <= min(series.validity.upperBound, (claim.statedExpiry ?? .last).lastDay) else {
      throw Refusal(.expiredCard, "the card has expired")
    }
    guard claim.day >= series.validity.lowerBound else { throw Refusal(.notPermitted, "the card is not yet valid") }
  }

  private func charge(_ claim: Claim, to number: CardNumber, mayOverdraw: Bool) throws {
    if claim.type == .purchase, !mayOverdraw, claim.amount.minorUnits > 0 {
      let account = try account(number)
      if account.hasLimit, account.balance < claim.amount { throw Refusal(.insufficientFunds, "insufficient funds") }
    }
    let spent = try ledger.spent(by: number) + (claim.type == .refund ? -1 : 1) * claim.amount.thousandths
    try ledger.setSpent(min(max(spent, -Self.mostSpent), Self.mostSpent), by: number)
  }
}

/// A claim's cryptogram, recomputed with one series' keys.
private struct Proof {
  let series: CardSeries
  let isGenuine: Bool
  private let version: CryptogramVersion
  private let cardKey: DESKey
  private let objects: DataObjects

  /// Nil when the IAD names no version that the scheme has here.
  init?(_ claim: Claim, series: CardSeries) throws {
    guard let version = CryptogramVersion(iad: claim.objects[.iad] ?? [], scheme: series.scheme) else { return nil }
    (self.series, self.version, objects) = (series, version, claim.objects(seenBy: series))
    cardKey = try version.cardKey(under: series.issuerKey, number: claim.number, sequence: claim.sequence)
    isGenuine = try version.cryptogram(objects, cardKey: cardKey).matchesSecret(claim.cryptogram)
  }

  var macInput: [UInt8] { version.macInput(objects) }

  func answer(approves: Bool) throws -> TLV {
    TLV(0x91, try version.issuerAuthentication(objects, cardKey: cardKey, approves: approves))
  }
}
