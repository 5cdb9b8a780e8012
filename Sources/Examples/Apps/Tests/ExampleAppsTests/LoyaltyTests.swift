import CoreNFC
import LoyaltyCard
import TapRigTesting
import Testing

@Test func pointsAreAddedOnceDespiteATransmissionError() async throws {
  try await TestRig.run(config: "../../rig.yaml", app: "org.example.loyalty") { rig in
    async let account = LoyaltyCard.present(Account(member: "7"))

    let till = try await rig.enterField()
    #expect(try await till.send("00A4040008F04C4F59414C5459") == "9000")
    try await rig.inject(CardSession.Error.transmissionError, into: .respond)
    #expect(try await till.send("801000000105") == "00059000")
    try await till.leave()

    try await rig.clock.advance(.seconds(60))
    #expect(try await account.points == 5)
  }
}

@Test func anIneligiblePhoneHasNoCard() async throws {
  try await TestRig.run(config: "../../rig.yaml", app: "org.example.loyalty") { rig in
    try await rig.user.set(.eligible, to: false)
    await #expect(throws: LoyaltyCard.Unavailable.self) { try await LoyaltyCard.present(Account(member: "7")) }
  }
}
