import AppTestSupport
import CoreNFC
import SecureElementCredential
import Testing

/// SE-1 to SE-9.
struct SessionLifeTests {
  @Test("SE-1 eligibility mirrors the phone's facts") func eligibility() async throws {
    try await withPhone { rig in
      for (fact, code) in [(TestRig.Fact.eligible, Code.ineligible), (.secureElement, .featureUnavailable)] {
        #expect(try await CredentialSession.isEligible)
        try await rig.user.set(fact, to: false)
        #expect(try await !CredentialSession.isEligible)
        await fails(code) { try await CredentialSession.startSession() }
        try await rig.user.set(fact, to: true)
      }
    }
  }

  @Test("SE-3 a session starts in management, and only in the foreground") func start() async throws {
    try await withPhone { rig in
      try await rig.user.goHome()
      await fails(Code.clientNotInForeground) { try await CredentialSession.startSession() }
      try await rig.user.bringToForeground(one)
      #expect(try await CredentialSession.startSession().state == .management)
    }
  }

  @Test("SE-4 refused consent stands until the setting changes") func consent() async throws {
    try await withPhone("user: declines") { rig in
      await fails(Code.accessDenied) { try await CredentialSession.startSession() }
      try await rig.user.answerPrompts(as: .approves)
      await fails(Code.accessDenied) { try await CredentialSession.startSession() }
      try await rig.user.setConsent(.given, for: one)
      #expect(try await CredentialSession.startSession().state == .management)
    }
  }

  @Test("SE-5 a second session is refused, and the first is left alone") func second() async throws {
    try await withCredential { _, session, pass in
      try await session.enterWiredMode(using: pass)
      await fails(Code.resourceUnavailable) { try await CredentialSession.startSession() }
      #expect(await session.state == .wired(credential: pass))
    }
  }

  @Test("SE-6 the initializer makes an invalid placeholder") func placeholder() async throws {
    #expect(await CredentialSession().state == .invalid)
    await fails(Code.sessionInvalidated) { try await CredentialSession().listCredentials() }
  }

  @Test("SE-7 the background ends a session after 3 s, unless the app returns") func background() async throws {
    try await withCredential { rig, session, _ in
      try await rig.user.goHome()
      try await rig.advance(2)
      try await rig.user.bringToForeground(one)
      try await rig.advance(100)
      try await rig.user.goHome()
      try await rig.expectLimit(3) { await session.state == .invalid }
      #expect(try await session.history().last == "ended clientNotInForeground")
    }
  }

  @Test("SE-7 a transceive under way stretches the delay to 15 s") func stretched() async throws {
    try await withPhone(rig: "deadline: 30s") { rig in
      let session = try await CredentialSession.startSession()
      try await session.enterWiredMode(using: session.install())
      try rig.signal("worker-1", SIGSTOP)
      defer { _ = try? rig.signal("worker-1", SIGCONT) }
      let exchange = Task { try await session.send("80100000") }
      try await eventually { try await rig.status().wired?.remainingSeconds == nil }
      try await rig.user.goHome()
      try await rig.expectLimit(15) { await session.state == .invalid }
      await fails(Code.sessionInvalidated) { try await exchange.value }
    }
  }

  @Test("SE-8 the end is final, is posted once, and takes calls and assertions with it") func end() async throws {
    try await withCredential { rig, session, pass in
      try await rig.user.answerPrompts(as: .asks)
      let pending = Task { try await session.emulate(pass) }
      try await rig.user.waitForPrompt()
      let assertion = try await session.acquirePresentmentAssertion()
      try await session.invalidate()
      await fails(Code.sessionInvalidated) { try await pending.value }
      #expect(await assertion.state == .invalid)
      #expect(try await session.history() == ["installed", "ended sessionInvalidated"])
      #expect(try await rig.status().prompt == nil)
    }
  }

  @Test("SE-9 there is one stream, buffered from the start and in order") func stream() async throws {
    try await withCredential { _, session, pass in
      for _ in 1...20 { _ = try await session.provision() }
      try await session.emulate(pass)
      for await _ in await session.eventStream { break }
      let expected = Array(repeating: "installed", count: 20) + ["fieldAbsent", "ended sessionInvalidated"]
      #expect(try await session.history() == expected)
    }
  }
}
