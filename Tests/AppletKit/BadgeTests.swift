import AppletKit
import Testing

/// Badge.swift is a link to the example. The end-to-end tests check its MAC with another library.
@Suite struct BadgeTests {
  private let settings = "number: 1001\nsite_key: 2B7E151628AED2A6ABF7158809CF4F3C\n"
  private let challenge = CommandAPDU(cla: 0x00, ins: 0x88, data: Array(0..<16))

  private func field(_ tag: TLVTag, of response: ResponseAPDU) throws -> UInt32? {
    try TLV.list(response.data).flattened()[tag: tag].map { UInt32(bigEndianBytes: $0.value) }
  }

  @Test func eachMemberOfAGroupHasItsNumberAndARisingCounter() throws {
    let badge = try AppletHarness(Badge.self, settings: settings, device: DeviceInfo(indexInGroup: 4))
    let first = try badge.send(challenge)
    try badge.reset()
    #expect(try [field(0x80, of: first), field(0x81, of: first)] == [1005, 1])
    #expect(try field(0x81, of: badge.send(challenge)) == 2)
  }

  @Test(arguments: [(Authorization.none, "6982"), (.express, "6982"), (.userAuthenticated, "9000")])
  func aBadgeMayNeedItsUser(authorization: Authorization, status: String) throws {
    let badge = try AppletHarness(Badge.self, settings: settings + "needs_user: yes")
    badge.authorization = authorization
    #expect(try badge.send(challenge).status.description == status)
  }

  @Test func aShortChallengeIsRefused() throws {
    #expect(try AppletHarness(Badge.self, settings: settings).send("0088000001AA") == "6700")
  }
}
