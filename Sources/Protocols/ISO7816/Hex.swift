/// Why a text could not be read as hex.
public struct HexError: Error, Equatable, CustomStringConvertible {
  /// The mistake, as part of a sentence.
  public let description: String
}

extension [UInt8] {
  /// Reads hex in either case. Groups of whole bytes may be separated by white space, colons or commas, and may
  /// each start with `0x`.
  public init(hex text: some StringProtocol) throws(HexError) {
    self.init()
    for group in text.split(whereSeparator: { $0.isWhitespace || $0 == ":" || $0 == "," }) {
      let digits = group.count > 2 && (group.hasPrefix("0x") || group.hasPrefix("0X")) ? group.dropFirst(2) : group
      var highNibble: Int?
      for digit in digits {
        guard digit.isASCII, let nibble = digit.hexDigitValue else {
          throw HexError(description: "'\(digit)' is not a hex digit")
        }
        if let high = highNibble { append(UInt8(high << 4 | nibble)) }
        highNibble = highNibble == nil ? nibble : nil
      }
      guard highNibble == nil else { throw HexError(description: "it has an odd number of hex digits") }
    }
  }
}

extension Sequence<UInt8> {
  /// The bytes as upper-case hex, with no separators.
  public var hex: String {
    var digits: [UInt8] = []
    digits.reserveCapacity(underestimatedCount * 2)
    for byte in Array(self) {  // Generic code is not specialized across modules, and an array's is.
      digits.append(hexDigit(byte >> 4))
      digits.append(hexDigit(byte & 0x0F))
    }
    return String(decoding: digits, as: UTF8.self)
  }
}

private func hexDigit(_ nibble: UInt8) -> UInt8 {
  nibble < 10 ? UInt8(ascii: "0") + nibble : UInt8(ascii: "A") + nibble - 10
}
