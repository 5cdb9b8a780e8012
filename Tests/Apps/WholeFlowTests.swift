import AppTestSupport
import CoreNFC
import SecureElementCredential
import Testing

private let bundleUUID = "6B29FC40-CA47-1067-B31D-00DD010662DA"

private func withPhone(_ body: (TestRig) async throws -> Void) async throws {
  let bundles = AppBundles()
  let yaml = """
    clock: manual
    devices:
      - {name: phone, kind: phone, apps: [{bundle: \(try bundles.make("org.example.one"))}]}
    registry:
      - {uuid: \(bundleUUID), applets: [{type: probe}]}
    """
  try await TestRig.run(yaml: yaml, body)
  withExtendedLifetime(bundles) {}
}

@Test func aCredentialIsPersonalizedAndThenTapped() async throws {
  try await withPhone { rig in
    let session = try await CredentialSession.startSession()
    let credential = try await session.provisionCredential(
      configurationUUID: #require(UUID(uuidString: bundleUUID)), name: "Pass")
    try await session.enterWiredMode(using: credential)
    #expect(try await session.transceive(Data([0x80, 0x20, 0x01, 0x00, 0x01, 0x2A])) == Data([0x90, 0x00]))
    #expect(try await rig.tap("00A4040006F050524F4245") == nil)
    try await session.performCardEmulationTransactionWithCurrentCredential(over: UIWindowScene.current)
    #expect(try await rig.tap("00A4040006F050524F4245", "80220100") == ["9000", "2A9000"])
    try await rig.clock.advance(.seconds(60))
    #expect(await session.state == .management)
    try await session.deleteCredential(credential)
    #expect(try await session.listCredentials().isEmpty)
  }
}

@Test func aCardSessionAnswersAReader() async throws {
  try await withPhone { rig in
    let session = try await CardSession()
    try await session.startEmulation()
    async let responses = rig.tap("00A4040007\(AppBundles.hostedAID)")
    var seen: [String] = []
    for try await event in session.eventStream {
      seen.append(String("\(event)".prefix { $0 != "(" }))
      if case .received(let command) = event { try await command.respond(response: Data([0x01, 0x90, 0x00])) }
      if case .readerDeselected = event { session.invalidate() }
    }
    #expect(try await responses == ["019000"])
    #expect(seen == ["sessionStarted", "readerDetected", "received", "readerDeselected", "sessionInvalidated"])
  }
}
