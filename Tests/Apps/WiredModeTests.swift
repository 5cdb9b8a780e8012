import AppTestSupport
import CoreNFC
import SecureElementCredential
import Testing

/// SE-16 to SE-22.
struct WiredModeTests {
  @Test("SE-16 wired mode asks nobody, and passes replies on whole") func transceive() async throws {
    try await withCredential { rig, session, pass in
      try await rig.user.answerPrompts(as: .declines)
      try await session.enterWiredMode(using: pass)
      #expect(try await session.send("80FE0000") == "6D00")
    }
  }

  @Test("SE-16 commands that overlap run in the order that they arrived") func order() async throws {
    // Tasks that are made on an actor reach it in the order that they were made.
    func sendAtOnce(_ commands: [String], on session: isolated CredentialSession) -> [Task<Data, any Error>] {
      var calls: [Task<Data, any Error>] = []
      for command in commands { calls.append(Task { try await session.transceive(bytes(command)) }) }
      return calls
    }
    try await withCredential { _, session, pass in
      try await session.enterWiredMode(using: pass)
      let values = 10..<30
      let writesAndReads: [String] = values.flatMap { ["8020000001\($0)", "80220000"] }
      let expected: [String] = values.flatMap { ["9000", "\($0)9000"] }
      var replies: [String] = []
      for call in await sendAtOnce(writesAndReads, on: session) { replies.append(hex(try await call.value)) }
      #expect(replies == expected)
    }
  }

  @Test("SE-17 the named instance is selected, and only this credential is in reach") func selection() async throws {
    try await withCredential { _, session, pass in
      _ = try await session.install(.huge)
      try await session.performWiredTransaction(using: pass, over: scene, instanceAID: bytes("F050524F4246"))
      #expect(try await session.send("80100000").hasSuffix("F050524F42469000"))
      #expect(try await session.send("00A4040007F0544150524947") == "6A82")
      #expect(try await session.send("00A4040008A00000015100000000").hasSuffix("9000"))
      await fails(Code.invalidInput) { try await session.send("00A404") }
      await fails(Code.commandNotSupported) { try await session.send("0070000001") }
    }
  }

  @Test("SE-18 15 idle seconds end the session, counted from the last reply and not during a prompt")
  func idle() async throws {
    try await withCredential { rig, session, pass in
      try await session.enterWiredMode(using: pass)
      try await rig.advance(14)
      try await session.send("80100000")
      try await rig.advance(5)
      try await rig.user.answerPrompts(as: .asks)
      let call = Task { try await session.handOver() }
      try await rig.user.waitForPrompt()
      try await rig.advance(30)
      try await rig.user.decline()
      await fails(Code.userNotAuthorized) { try await call.value }
      try await rig.expectLimit(10) { await session.state == .invalid }
      #expect(try await session.history().last == "ended sessionInvalidated")
    }
  }

  @Test("SE-19 only a perform call authorizes, and it reaches the whole group") func authorization() async throws {
    try await withCredential { rig, session, pass in
      try await session.performWiredTransaction(using: pass, over: scene, instanceAID: probeAID)
      #expect(try await session.send("80100000").hasPrefix("0101"))
      try await session.enterWiredMode(using: pass)
      #expect(try await session.send("80100000").hasPrefix("0100"))
      try await session.emulate(pass)
      #expect(try await rig.tap(selectSibling, "80100000")?.last?.hasPrefix("0001") == true)
    }
  }

  @Test("SE-20 each way of not authenticating has its error") func refusals() async throws {
    try await withCredential { rig, session, pass in
      for (habit, code) in [(Habit.cancels, Code.userCanceledAuthorization), (.declines, .userNotAuthorized)] {
        try await rig.user.answerPrompts(as: habit)
        await fails(code) { try await session.emulate(pass) }
      }
      try await rig.user.answerPrompts(as: .asks)
      let call = Task { try await session.emulate(pass) }
      try await rig.user.waitForPrompt()
      try await rig.expectLimit(60) { try await rig.status().prompt == nil }
      await fails(Code.userAuthorizationTimedOut) { try await call.value }
    }
  }

  @Test("SE-21 the hand-over authenticates, deselects, authorizes, and only then answers") func handOver() async throws
  {
    try await withCredential { rig, session, pass in
      try await session.enterWiredMode(using: pass)
      try await rig.user.answerPrompts(as: .asks)
      let call = Task { try await session.handOver() }
      try await rig.user.waitForPrompt()
      #expect(try await session.send("80100000").hasPrefix("010000"))
      #expect(try await rig.tap(selectProbe) == nil)
      try await rig.user.approve()
      try await call.value
      #expect(try await rig.tap(selectProbe, "80100000")?.last?.hasPrefix("000101") == true)
    }
  }

  @Test("SE-21 authenticating for one credential does not hand another over") func swap() async throws {
    try await withCredential { rig, session, pass in
      let other = try await session.install()
      try await session.enterWiredMode(using: pass)
      try await rig.user.answerPrompts(as: .asks)
      let call = Task { try await session.handOver() }
      try await rig.user.waitForPrompt()
      try await session.enterWiredMode(using: other)
      try await rig.user.approve()
      await fails(Code.invalidSessionState) { try await call.value }
      #expect(try await rig.tap(selectProbe) == nil)
    }
  }

  @Test("SE-22 only the hand-over keeps memory, and only clear-on-reset memory") func memory() async throws {
    try await withCredential { rig, session, pass in
      func fill() async throws {
        try await session.enterWiredMode(using: pass)
        #expect(try await session.send("80220100") == "9000")
        for command in ["8020000001AA", "8020010001BB"] { try await session.send(command) }
      }
      try await fill()
      try await session.handOver()
      #expect(try await rig.tap(selectProbe, "80220000", "80220100") == ["9000", "9000", "BB9000"])
      try await fill()
      try await fill()
      try await session.emulate(pass)
      #expect(try await rig.tap(selectProbe, "80220000", "80220100") == ["9000", "9000", "9000"])
    }
  }
}
