import RigWire

/// What happened when Wallet asked an issuer for cards.
public struct WalletReport: Encodable, Sendable {
  /// A card that the issuer offered.
  public struct Offer: Encodable, Equatable, Sendable {
    public let identifier: String
    public let title: String
    public let cardholderName: String?
    public let primaryAccountSuffix: String?
    public let primaryAccountIdentifier: String?
    /// The `cardDetails`, by label.
    public let details: [String: String]
  }

  /// A card that the user picked.
  public struct Outcome: Encodable, Sendable {
    public let identifier: String
    /// `ECC_V2`, or `RSA_V2 (construction unconfirmed)`.
    public let encryption: String
    /// Nil when it was refused.
    public internal(set) var card: WalletItem?
    public internal(set) var refusal: WalletFinding?
  }

  public internal(set) var app: String?
  public let target: WalletTarget
  public internal(set) var offered: [Offer] = []
  public internal(set) var outcomes: [Outcome] = []
  /// What ended the flow before any card was picked.
  public internal(set) var refusal: WalletFinding?
  public internal(set) var warnings: [WalletFinding] = []

  /// The cards that are now in Wallet.
  public var added: [WalletItem] { outcomes.compactMap(\.card) }
  /// The flow's refusal, or each card's.
  public var refusals: [WalletFinding] { ([refusal] + outcomes.map(\.refusal)).compactMap(\.self) }
}

extension WalletReport.Offer {
  init(_ entry: OfferedEntry) {
    let configuration = entry.configuration
    self.init(
      identifier: entry.identifier, title: entry.title, cardholderName: configuration?.cardholder,
      primaryAccountSuffix: configuration?.suffix, primaryAccountIdentifier: configuration?.accountIdentifier,
      details: Dictionary((configuration?.details ?? []).map { ($0.label, $0.value) }) { first, _ in first })
  }
}
