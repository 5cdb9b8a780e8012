import RigCBOR
import RigISO7816
import Testing

@Suite struct CBORTests {
  /// From RFC 8949, appendix A.
  static let examples: [(String, CBOR)] = [
    ("17", 23), ("1818", 24), ("1903E8", 1000), ("1A000F4240", 1_000_000), ("1B000000E8D4A51000", 1_000_000_000_000),
    ("20", -1), ("3903E7", -1000), ("40", .bytes([])), ("4401020304", .bytes([1, 2, 3, 4])), ("62C3BC", "ü"),
    ("F4", false), ("F6", .null), ("8201820203", .array([1, [2, 3]])), ("A0", [:]),
  ]

  @Test(arguments: examples) func examplesGoBothWays(hex: String, value: CBOR) throws {
    #expect(value.encoded.hex == hex)
    #expect(try CBOR(decoding: bytes(hex)[...]) == value)
  }

  @Test func keysAreInCanonicalOrder() {
    let map: CBOR = ["aa": 0, "b": 0, -1: 0, 100: 0, 2: 0]
    #expect(map.encoded.hex == "A50200186400200061620062616100")
  }

  static let faults: [(String, CBORError)] = [
    ("", .malformed), ("1903", .malformed), ("5BFFFFFFFFFFFFFFFF00", .malformed), ("9BFFFFFFFFFFFFFFFF00", .malformed),
    ("BA7FFFFFFF0000", .malformed), ("61FF", .malformed), ("0000", .trailingBytes), ("A201000100", .repeatedKey),
    ("9F00FF", .unsupportedKind), ("C100", .unsupportedKind), ("1BFFFFFFFFFFFFFFFF", .unsupportedKind),
    (String(repeating: "81", count: 17) + "00", .nestedTooDeeply),
  ]

  @Test(arguments: faults) func badInputIsRefused(hex: String, error: CBORError) {
    #expect(throws: error) { try CBOR(decoding: bytes(hex)[...]) }
  }
}
