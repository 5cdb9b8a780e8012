/// What a secure channel session protects, as the host chose in EXTERNAL AUTHENTICATE.
public struct SecurityLevel: OptionSet, Sendable {
  /// P1 of EXTERNAL AUTHENTICATE.
  public let rawValue: UInt8

  /// The level with these bits.
  public init(rawValue: UInt8) { self.rawValue = rawValue }

  /// Commands carry a MAC.
  public static let commandMAC = Self(rawValue: 0x01)
  /// Command data is encrypted.
  public static let commandEncryption = Self(rawValue: 0x02)
  /// Responses carry a MAC.
  public static let responseMAC = Self(rawValue: 0x10)
  /// Response data is encrypted.
  public static let responseEncryption = Self(rawValue: 0x20)
  /// MACs and encryption in both directions.
  public static let full: Self = [.commandMAC, .commandEncryption, .responseMAC, .responseEncryption]

  /// SCP03 allows only these combinations.
  var isDefined: Bool { [0x00, 0x01, 0x03, 0x11, 0x13, 0x33].contains(rawValue) }
}
