import RigISO7816
import Testing

@Suite struct ISO7816Tests {
  static let commands: [(String, String, Int?)] = [
    ("", "", nil), ("00", "", 256), ("10", "", 16), ("02 CAFE", "CAFE", nil), ("02 CAFE 00", "CAFE", 256),
    ("000000", "", 65_536), ("000101", "", 257), ("000002 CAFE", "CAFE", nil), ("000002 CAFE 0000", "CAFE", 65_536),
    ("0000", "", 256),
  ]

  @Test(arguments: commands) func readsEveryCase(body: String, data: String, expected: Int?) throws {
    // Behind other bytes, as in a frame.
    let command = try CommandAPDU(parsing: [UInt8](hex: "FFFF 80EE0102 \(body)").dropFirst(2))
    #expect(
      command == CommandAPDU(cla: 0x80, ins: 0xEE, p1: 1, p2: 2, data: try [UInt8](hex: data), expectedLength: expected)
    )
  }

  @Test(arguments: ["", "80EE01", "80EE0102 02CA", "80EE0102 01CAFEFE", "80EE0102 0001", "80EE0102 000002CAFE00"])
  func refusesWrongLengths(hex: String) {
    #expect(throws: StatusWord.wrongLength) { try CommandAPDU(parsing: [UInt8](hex: hex)[...]) }
  }

  @Test(arguments: [0, 1, 255, 256, 65_535], [nil, 1, 256, 257, 65_536] as [Int?])
  func readsWhatItWrites(length: Int, expected: Int?) throws {
    let command = CommandAPDU(cla: 0, ins: 1, data: Array(repeating: 7, count: length), expectedLength: expected)
    #expect(try CommandAPDU(parsing: command.bytes[...]) == command)
  }

  @Test(arguments: [(0x00, 0, 0x00), (0x13, 3, 0x00), (0x87, 3, 0x84), (0x40, 4, 0x00), (0xFE, 18, 0x84)])
  func readsClassBytes(raw: Int, channel: Int, plain: Int) {
    let byte = ClassByte(rawValue: UInt8(raw))
    #expect(byte.channel == channel)
    #expect(byte.plain == UInt8(plain))
  }

  @Test(arguments: ["00a404", "00 A4 04", "00:A4:04", "0x00, 0xA4, 0x04", "\t00A4\r\n04 "])
  func readsHexAsPeopleTypeIt(text: String) throws { #expect(try [UInt8](hex: text) == [0x00, 0xA4, 0x04]) }

  @Test(arguments: ["0A4", "0 A4 4", "00G4", "0x", "００"]) func refusesBadHex(text: String) {
    #expect(throws: HexError.self) { try [UInt8](hex: text) }
  }

  @Test(arguments: [(0, "00"), (127, "7F"), (128, "8180"), (256, "820100"), (65_536, "83010000")])
  func writesAndReadsTLVLengths(length: Int, field: String) throws {
    let object = TLV(0x9F36, [UInt8](repeating: 1, count: length))
    #expect(object.encoded.dropLast(length).hex == "9F36\(field)")
    #expect(try TLV.list(object.encoded) == [object])
  }

  @Test func readsNestedTLVWithFiller() throws {
    let objects = try TLV.list([UInt8](hex: "00 6F09 840101 FF A503 500141 00")).flattened()
    #expect(objects.map(\.tag) == [0x6F, 0x84, 0xA5, 0x50])
    #expect(objects[tag: 0x50]?.value == [0x41])
  }

  @Test(arguments: [
    ("9F", TLVError.truncated), ("5002AA", .truncated), ("508201", .truncated), ("5080", .unsupportedLength),
    ("5084FFFFFFFF", .unsupportedLength), ("9F8181810100", .tagTooLong),
  ])
  func refusesBadTLV(hex: String, error: TLVError) { #expect(throws: error) { try TLV.list([UInt8](hex: hex)) } }

  @Test func limitsNesting() throws {
    let deepest = (1..<32).reduce(TLV(0x50, [1])) { inner, _ in TLV(0x6F, inner.encoded) }
    #expect(try [deepest].flattened().count == 32)
    #expect(throws: TLVError.nestedTooDeeply) { try [TLV(0x6F, deepest.encoded)].flattened() }
  }
}
