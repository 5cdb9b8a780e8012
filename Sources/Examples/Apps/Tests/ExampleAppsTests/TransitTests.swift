import SecureElementCredential
import TapRigTesting
import Testing
import TransitPass

private let selectPass = "00A4040007D276000085010100"

@Test func aGateReadsTheTicketForAMinute() async throws {
  try await TestRig.run(config: "../../rig.yaml", app: "org.example.transit") { rig in
    let pass = try await TransitPass.open()
    try await pass.load(#require(Ticket("A")))
    #expect(try await rig.tap(selectPass) == nil)

    await transactionTask(try await pass.session.configuration()) { transaction in
      await #expect(throws: Never.self) { try await pass.present(with: transaction) }
    }
    let responses = try await rig.tap(selectPass, "00A4000C02E104", "00B0000208")
    #expect(responses?.last == "D101045402656E419000")
    #expect(try await rig.ledger().count == 1)

    try await rig.clock.advance(.seconds(60))
    await pass.waitUntilWithdrawn()
    #expect(try await rig.tap(selectPass) == nil)
  }
}

@Test func thePassIsNotInstalledOffline() async throws {
  try await TestRig.run(config: "../../rig.yaml", app: "org.example.transit") { rig in
    try await rig.user.set(.online, to: false)
    await #expect(throws: CredentialSession.ErrorCode.network) { try await TransitPass.open() }
  }
}
