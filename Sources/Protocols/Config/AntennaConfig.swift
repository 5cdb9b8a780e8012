import RigSettings

/// A physical antenna. The simulated one needs no entry.
package struct AntennaConfig: Codable, Equatable, Sendable {
  package enum Kind: String, CaseIterable, Codable, Sendable { case sim, nfc, pcsc }

  package static let simulatedName = "sim"
  package static let maximumCount = 256

  package let name: String
  package let kind: Kind
  package let address: String

  package init(name: String, kind: Kind, address: String) {
    (self.name, self.kind, self.address) = (name, kind, address)
  }

  init(_ settings: Settings) throws(SettingsError) {
    name = try settings.required("name").identifier()
    kind = try settings.required("type").choice()
    switch kind {
    case .sim: address = ""
    case .nfc: address = try settings.required("address").text()
    case .pcsc:
      guard let setting = settings["address"] else {
        address = Self.pcsc(port: 35963)
        return
      }
      let text = try setting.text()
      guard let port = text.split(separator: ":").last.flatMap({ UInt16($0) }), port > 0 else {
        throw setting.error("must be vpcd's HOST:PORT, such as 127.0.0.1:35963, not '\(text)'")
      }
      address = text.contains(":") ? text : Self.pcsc(port: port)
    }
  }

  package static func pcsc(port: UInt16) -> String { "127.0.0.1:\(port)" }

  /// Whether the address asks for a software PN532 pair in place of hardware.
  package var isSoftware: Bool { kind == .nfc && (address == "soft" || address.hasPrefix("soft:")) }

  /// The speed of the serial line that a software pair is paced like, from `soft:BAUD`.
  package var softwareBaud: Int? { Int(address.dropFirst("soft:".count)).flatMap { $0 >= 300 ? $0 : nil } }

  /// Why this antenna cannot join the others.
  func conflict(with others: [AntennaConfig]) -> String? {
    if isSoftware, address != "soft", softwareBaud == nil {
      return "'\(address)' must be soft:BAUD, such as soft:115200"
    }
    if others.count >= Self.maximumCount { return "a rig has at most \(Self.maximumCount) antennas" }
    if others.contains(where: { $0.name == name }) { return "there is already an antenna named '\(name)'" }
    if name == Self.simulatedName, kind != .sim { return "the name 'sim' belongs to the simulated antenna" }
    guard kind != .sim, !isSoftware, let twin = others.first(where: { $0.address == address }) else { return nil }
    return "the antennas '\(twin.name)' and '\(name)' both use \(address)"
  }
}
