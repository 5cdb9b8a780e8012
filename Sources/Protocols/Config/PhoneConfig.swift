import RigISO7816
import RigSettings
import RigWire

package struct WalletCard: Sendable {
  package let credential: CredentialSpec
  /// It answers with no authentication whenever nobody else holds the phone.
  package let isExpress: Bool
}

package struct PhoneConfig: Sendable {
  /// How the simulated user answers a prompt.
  package enum User: String, CaseIterable, Codable, Sendable { case approves, declines, asks }

  package let user: User
  package let wallet: [WalletCard]

  init(_ settings: Settings, reader: CredentialReader) throws {
    user = try settings["user"]?.choice() ?? .approves
    wallet = try Self.readWallet(settings["wallet"]?.list() ?? [], reader: reader)
  }

  private static func readWallet(_ list: [Setting], reader: CredentialReader) throws -> [WalletCard] {
    var cards: [String: WalletCard] = [:]
    var expressClaims: [AID: String] = [:]
    return try list.map { item in
      let settings = try item.settings()
      let name = try settings.required("name").identifier()
      guard cards[name] == nil else { throw settings.error("this phone already has a Wallet card named '\(name)'") }
      let isExpress = try settings["express"]?.bool() ?? false
      let applets = try settings["applets"]?.list().map { try $0.settings() } ?? [settings]
      let card = WalletCard(credential: try reader.credential(named: name, from: applets), isExpress: isExpress)
      for instance in card.credential.instances where isExpress {
        guard let other = expressClaims.updateValue(name, forKey: instance.aid) else { continue }
        throw settings.error("the express cards '\(other)' and '\(name)' both claim the AID \(instance.aid)")
      }
      cards[name] = card
      return card
    }
  }
}
