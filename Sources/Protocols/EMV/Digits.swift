import RigISO7816

extension [UInt8] {
  /// Format `n`: the number's last digits as BCD, zero-filled on the left.
  package init(bcd number: Int64, count: Int) {
    self.init(repeating: 0, count: count)
    var rest = number.magnitude
    for index in indices.reversed() {
      self[index] = UInt8(rest / 10 % 10) << 4 | UInt8(rest % 10)
      rest /= 100
    }
  }

  /// Format `cn`: hex digits packed from the left, and filled with `F` up to `count` bytes or a whole byte.
  package init(packing digits: some StringProtocol, count: Int = 0) {
    self.init(repeating: 0xFF, count: Swift.max(count, (digits.utf8.count + 1) / 2))
    for (index, digit) in digits.enumerated() {
      let nibble = UInt8(digit.hexDigitValue ?? 0x0F)
      self[index / 2] &= index.isMultiple(of: 2) ? nibble << 4 | 0x0F : 0xF0 | nibble
    }
  }

  /// The number that these bytes hold as BCD. Nil when a nibble is no digit.
  package var bcdValue: Int64? { Int64(hex) }
}

extension StringProtocol {
  package var isDigits: Bool { !isEmpty && utf8.allSatisfy { (0x30...0x39).contains($0) } }
}

extension String {
  package init(_ number: some BinaryInteger, width: Int) {
    let digits = String(number)
    self = String(repeating: "0", count: Swift.max(0, width - digits.utf8.count)) + digits
  }
}
