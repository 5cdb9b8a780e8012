import RigISO7816

/// Hex with `*` in place of PINs and of the middle of card numbers.
///
/// It looks for the shape of a number and does not parse, because a response that is cut short or corrupted must be
/// masked too.
package enum Masking {
  /// VERIFY, CHANGE REFERENCE DATA and RESET RETRY COUNTER.
  private static let pinInstructions: Set<UInt8> = [0x20, 0x21, 0x24, 0x2C]
  private static let shortestNumber = 12

  package static func command(_ bytes: [UInt8]) -> String {
    guard bytes.count > 5, bytes[0] & 0x80 == 0, pinInstructions.contains(bytes[1]) else { return data(bytes) }
    return bytes.prefix(5).hex + String(repeating: "*", count: 2 * (bytes.count - 5))
  }

  package static func data(_ bytes: [UInt8]) -> String {
    var digits = Array(bytes.hex.utf8)
    func hide(_ range: Range<Int>) {
      digits.replaceSubrange(range, with: repeatElement(UInt8(ascii: "*"), count: range.count))
    }
    for index in bytes.indices.dropLast(2) {
      let (start, length) = (index + 2, Int(bytes[index + 1]))
      if [0x5A, 0x57, 0x6B].contains(bytes[index]), (6...19).contains(length) {
        let number = digits[(2 * start)...].prefix(min(19, 2 * length)).prefix { $0 <= UInt8(ascii: "9") }
        if number.count >= shortestNumber { hide(number.startIndex + 6..<number.endIndex - 4) }
      } else if bytes[index] == 0x56, bytes[start] == UInt8(ascii: "B") {
        let number = bytes[(start + 1)...].prefix { (0x30...0x39).contains($0) }
        if number.count >= shortestNumber { hide(2 * (number.startIndex + 6)..<2 * (number.endIndex - 4)) }
      }
    }
    return String(decoding: digits, as: UTF8.self)
  }
}
