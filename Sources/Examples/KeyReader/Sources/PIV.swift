import TapRigCommandQueue

/// The PIV application of NIST SP 800-73-4.
struct PIV {
  let queue: CommandQueue

  /// The authentication certificate, as PEM.
  func certificate() async throws -> String? {
    guard try await queue.send(.select("A000000308")).status == .success else { return nil }
    let object = TLV(0x5C, [0x5F, 0xC1, 0x05])
    let response = try await queue.send(
      CommandAPDU(cla: 0, ins: 0xCB, p1: 0x3F, p2: 0xFF, data: object.encoded, expectedLength: 256))
    if response.status == .fileNotFound { return nil }
    guard response.status == .success else { throw Problem("the key answered \(response.status) to GET DATA") }

    let fields = try TLV.list(TLV.list(response.data)[tag: 0x53]?.value ?? [])
    guard let certificate = fields[tag: 0x70]?.value else { return nil }
    guard fields[tag: 0x71]?.value.first ?? 0 == 0 else { throw Problem("the certificate is stored compressed") }
    let text = Data(certificate).base64EncodedString(options: [.lineLength64Characters, .endLineWithLineFeed])
    return "-----BEGIN CERTIFICATE-----\n\(text.trimmingCharacters(in: .newlines))\n-----END CERTIFICATE-----"
  }
}
