import AppTestSupport
import CoreNFC
import SecureElementCredential
import Testing

/// C-1 to C-6.
struct ConventionTests {
  @Test("C-1 every limit is a setting") func limits() async throws {
    try await withCredential("limits: {assertion: 2s, card_emulation: 3s, wired_idle: 4s}") { rig, session, pass in
      let assertion = try await session.acquirePresentmentAssertion()
      try await rig.expectLimit(2) { await assertion.state == .invalid }
      try await session.emulate(pass)
      try await rig.expectLimit(3) { await session.state == .management }
      try await session.enterWiredMode(using: pass)
      try await rig.expectLimit(4) { await session.state == .invalid }
    }
  }

  @Test("C-2 a bundle's property lists are XML or binary", arguments: [false, true])
  func formats(isBinary: Bool) async throws {
    try await withPhone(format: isBinary ? .binary : .xml) { _ in
      let answers = [try await CredentialSession.isEligible, await CardSession.isEligible]
      #expect(answers == [true, true])
    }
  }

  @Test(
    "C-2 each missing entitlement is named in the transcript",
    arguments: ["secure-element-credential", "nfc.hce", "nfc.hce.iso7816.select-identifier-prefixes"])
  func entitlements(name: String) async throws {
    let key = "com.apple.developer.\(name)"
    try await withPhone(entitlements: AppBundles.allEntitlements.filter { $0.key != key }) { rig in
      #expect(try await CredentialSession.isEligible == name.hasPrefix("nfc"))
      #expect(await CardSession.isEligible == !name.hasPrefix("nfc"))
      let refusals = try await rig.transcript().filter { $0.kind == .refusal }
      #expect(refusals.map { $0.text.hasSuffix(key) } == [true])
    }
  }

  @Test("C-3 the user answers each prompt, and the transcript has the answer") func prompts() async throws {
    try await withPhone("user: asks") { rig in
      async let session = CredentialSession.startSession()
      #expect(try await rig.user.waitForPrompt().contains(one))
      try await rig.user.approve()
      #expect(try await session.state == .management)
      #expect(try await rig.noted(.event, "C-3").last?.hasSuffix("approved") == true)
    }
  }

  @Test("C-5 the guide is the default profile", arguments: [("user: approves", 15), ("profile: reference", 60)])
  func profiles(keys: String, seconds: Double) async throws {
    try await withCredential(keys) { rig, session, _ in
      let assertion = try await session.acquirePresentmentAssertion()
      #expect(try await rig.status().assertion?.remainingSeconds == seconds)
      try await assertion.relinquish()
    }
  }

  @Test("C-6 any error is injected once or repeatedly") func injection() async throws {
    let codes: [Code] = [
      .userNotAuthorized, .accessDenied, .clientNotInForeground, .invalidSessionState, .invalidCredentialState,
      .credentialDoesNotExist, .instanceDoesNotExist, .sessionInvalidated, .userCanceledAuthorization,
      .userAuthorizationTimedOut, .commandNotSupported, .network, .resourceUnavailable, .insufficientSpace,
      .presentmentIntentAssertionTimeout, .featureUnavailable, .ineligible, .invalidView, .acquiredResourceRelinquished,
      .conditionsNotSatisfied, .invalidInput, .internalError, .invalidProductConfigID,
    ]
    try await withCredential { rig, session, pass in
      for code in codes {
        try await rig.inject(code, into: .listCredentials, times: 2)
        for _ in 1...2 { await fails(code) { try await session.listCredentials() } }
        #expect(try await session.listCredentials() == [pass])
        #expect(code.failureReason?.isEmpty == false)
      }
      await #expect(throws: TestRigError.self) { try await rig.inject(Code.network, into: .respond) }
    }
  }
}
