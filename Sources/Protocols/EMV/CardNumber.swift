import RigCrypto
import RigISO7816

/// A primary account number: 12 to 19 digits.
package struct CardNumber: Hashable, Sendable {
  private static let prefixLength = 6

  package let digits: String

  /// Reads digits, which spaces or hyphens may group.
  package init?(_ text: some StringProtocol) {
    digits = String(text.filter { !$0.isWhitespace && $0 != "-" })
    guard digits.isDigits, (12...19).contains(digits.utf8.count) else { return nil }
  }

  /// Reads tag 5A.
  package init?(packed: [UInt8]) {
    let nibbles = packed.hex
    let digits = nibbles.prefix { $0 != "F" }
    guard nibbles.dropFirst(digits.count).allSatisfy({ $0 == "F" }) else { return nil }
    self.init(digits)
  }

  /// A valid number in the scheme's test range that depends on `seed` alone. Issuers store it, so this never changes.
  package init(scheme: Scheme, seed: String) throws {
    let hash = UInt64(bigEndianBytes: try Digest.sha256.hash(Array(seed.utf8)).prefix(8))
    self.init(completing: scheme.testPrefix + String(hash % 1_000_000_000, width: 9))
  }

  private init(completing body: String) { digits = body + String(Self.checkDigit(of: body.utf8)) }

  package var packed: [UInt8] { [UInt8](packing: digits) }
  /// The issuer's six digits.
  package var prefix: String { String(digits.prefix(Self.prefixLength)) }
  package var masked: String { prefix + String(repeating: "*", count: digits.utf8.count - 10) + digits.suffix(4) }
  package var passesLuhnCheck: Bool { self == CardNumber(completing: String(digits.dropLast())) }

  /// The valid number that is `count` accounts further on, or back, under the same issuer.
  package func advanced(by count: Int) -> CardNumber {
    guard count != 0 else { return self }
    let moved = (account + Int64(count) % accountCount + accountCount) % accountCount
    return CardNumber(completing: prefix + String(moved, width: accountWidth))
  }

  /// What `advanced(by:)` takes to reach `other`.
  package func distance(to other: CardNumber) -> Int? {
    guard other.accountWidth == accountWidth, other.prefix == prefix,
      let count = Int(exactly: (other.account - account + accountCount) % accountCount)
    else { return nil }
    return advanced(by: count) == other ? count : nil
  }

  private var accountWidth: Int { digits.utf8.count - Self.prefixLength - 1 }
  private var accountCount: Int64 { (0..<accountWidth).reduce(1) { count, _ in count * 10 } }
  private var account: Int64 { Int64(digits.dropFirst(Self.prefixLength).dropLast()) ?? 0 }

  private static func checkDigit(of body: String.UTF8View) -> Int {
    var sum = 0
    for (place, character) in body.reversed().enumerated() {
      let value = Int(character - 0x30) * (place.isMultiple(of: 2) ? 2 : 1)
      sum += value / 10 + value % 10
    }
    return (10 - sum % 10) % 10
  }
}

/// What tag 57 says.
package struct Track2 {
  package let number: CardNumber
  package let expiry: Month

  package init(number: CardNumber, expiry: Month) { (self.number, self.expiry) = (number, expiry) }

  package init?(_ bytes: [UInt8]) {
    let fields = bytes.hex.split(separator: "D", maxSplits: 1)
    guard fields.count == 2, let number = CardNumber(fields[0]),
      let expiry = Month(yymm: [UInt8](packing: fields[1].prefix(4)))
    else { return nil }
    self.init(number: number, expiry: expiry)
  }

  /// With service code 201: an international chip card with no restrictions.
  package var bytes: [UInt8] {
    [UInt8](packing: "\(number.digits)D\(expiry.yymm.hex)2010000000000000000".prefix(37))
  }
}
