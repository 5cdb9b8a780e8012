import FoundationEssentials
import RigISO7816
import RigPOSIX
import RigWire
import Testing

@Suite struct WireTests {
  private struct Golden: Decodable {
    struct Fields: Decodable {
      let kind, flags: UInt8
      let code: UInt16
      let tap, epoch: UInt64
      let sequence, argument: UInt32
      let payload: String

      /// Nil for a kind that this release does not know.
      func record() throws -> Record? {
        guard let kind = Header.Kind(rawValue: kind) else { return nil }
        let header = Header(
          kind, flags: .init(rawValue: flags), code: code, tap: TapID(tap), sequence: sequence, argument: argument,
          epoch: Epoch(rawValue: epoch))
        return Record(header, try [UInt8](hex: payload)[...])
      }
    }

    struct Frame: Decodable {
      let name, hex: String
      let records: [Fields]?
    }

    let frames, malformed: [Frame]
  }

  private let golden: Golden

  init() throws {
    let path = "\(Files.directory(of: #filePath))/../Fixtures/golden-frames.json"
    golden = try JSONDecoder().decode(Golden.self, from: Data(Files.read(path, limit: 1 << 20)))
  }

  private func record(_ name: String) throws -> Record {
    try #require(try golden.frames.first { $0.name == name }?.records?.first?.record())
  }

  @Test func goldenFramesAreReadAndWritten() throws {
    #expect(golden.frames.count > 30)
    for frame in golden.frames {
      let records = try #require(frame.records).compactMap { try $0.record() }
      #expect(Array(FrameReader(try [UInt8](hex: frame.hex))) == records, "\(frame.name)")
      if records.count == frame.records?.count { #expect(records.flatMap(\.frame).hex == frame.hex) }
    }
  }

  @Test func malformedFramesYieldNothing() throws {
    for frame in golden.malformed {
      var reader = FrameReader(try [UInt8](hex: frame.hex))
      #expect(reader.next() == nil)
      #expect(reader.isTruncated)
    }
  }

  @Test func goldenPayloadsAreWhatTheRigWrites() throws {
    #expect(try record("hello-worker") == Record(.hello, Hello(.worker, name: "purse", types: ["purse"])))
    #expect(try record("hello-reader") == Record(.hello, Hello(.reader)))
    #expect(try record("erase") == Record(.erase, sequence: 4, Erasure(device: "phone", credential: "transit")))
    #expect(try record("failure") == Record(.failure, sequence: 1, Failure(.refused, "the user declined")))
    #expect(
      try record("request") == Record(.request, sequence: 1, ArbiterRequest.present(device: "phone", card: "visa")))

    let description = try #require(try record("describe").decode(InstanceDescription.self))
    #expect(description.instance.aid == "F05055525345")
    #expect(try Record(.describe, description).payload == record("describe").payload)

    let opening = TapOpening(
      memory: 3 << 36 + 1, indexInGroup: 258, uid: [4, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66], device: "phone-259")
    #expect(try record("worker-open-phone").payload == opening.payload)
    #expect(TapOpening(opening.payload) == opening)
    for length in 0...20 { #expect(TapOpening(opening.payload.prefix(length)) == nil) }
  }

  @Test func anOutboxPacksEachPeersRecordsInOrder() {
    var outbox = Outbox()
    for sequence: UInt32 in 0..<12 {
      outbox.send(
        Header(.command, sequence: sequence), ArraySlice(repeating: 0, count: 4000), to: PeerID(UInt64(sequence % 2)))
    }
    var frames: [[UInt32]] = []
    outbox.drain { frames.append(FrameReader($1).map(\.header.sequence)) }
    #expect(frames == [[0, 2, 4, 6, 8], [1, 3, 5, 7, 9], [10], [11]])
    #expect(outbox.isEmpty)
  }

  /// The hashes are FNV-1a's published ones. Stored state is found by this rule.
  @Test func shardsNeverChange() {
    #expect("a".stableHash == 0xE40C_292C)
    #expect("foobar".stableHash == 0xBF9C_F968)
    #expect(Shard(device: "foobar").rawValue == 12)
  }
}
