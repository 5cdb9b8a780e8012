import AppTestSupport
import CoreNFC
import RigSQLite
import RigTransport
import SecureElementCredential
import Testing

/// What is released, kept and finished when an app or one of the rig's processes dies.
struct CrashTests {
  @Test("G3 a dead app or a released session gives up the phone") func release() async throws {
    try await withPhone { rig in
      _ = try await CardSession.emulating()
      #expect(try await rig.status().presenter == nil)
      let app = try await rig.launch(two)
      try await app.run {
        let session = try await CredentialSession.startSession()
        try await session.emulate(session.install())
        let assertion = try await session.acquirePresentmentAssertion()
        app.terminate()
        try await eventually { try await rig.status().presenter == nil }
        #expect(try await rig.status().assertion == nil)
        withExtendedLifetime((session, assertion)) {}
      }
      #expect(try await rig.tap() == nil)
    }
  }

  @Test("PA-5 and PA-11 rate limits survive the arbiter") func rateLimits() async throws {
    try await withCredential { rig, first, _ in
      for _ in 1...2 { try await first.acquirePresentmentAssertion().relinquish() }
      _ = try await NFCAssertion.acquire()
      try await rig.advance(10)
      try await rig.crash("arbiter")
      let session = try await CredentialSession.startSession()
      try await rig.expectLimit(5) { (try? await NFCAssertion.acquire()) != nil }
      try await rig.expectLimit(65) { (try? await session.acquirePresentmentAssertion()) != nil }
    }
  }

  @Test("G7 apps are told of a restart, and can start again", arguments: ["router", "arbiter"])
  func restart(process: String) async throws {
    try await withCredential { rig, session, pass in
      try await session.emulate(pass)
      try await rig.crash(process)
      #expect(try await session.history().last == "ended acquiredResourceRelinquished")
      let card = try await CardSession.emulating()
      try await rig.crash(process)
      #expect(try await card.history().last == "ended systemNotAvailable")
      #expect(try await rig.tap() == nil)
    }
  }

  @Test("SE-10 an installation is finished after a crash", arguments: ["router", "arbiter", "worker-1"])
  func installation(process: String) async throws {
    try await withCredential { rig, first, _ in
      let pass = try await first.provision(.slow)
      try await rig.crash(process)
      try await first.invalidate()
      try await rig.advance(5)
      let session = try await CredentialSession.startSession()
      try await eventually {
        try await session.store("2A", in: pass)
        return true
      }
      #expect(try rig.storedCredentials() == [pass.identifier.uuidString])
    }
  }

  /// Freezing one process holds the deletion at that step, until it or another is killed.
  @Test(
    "SE-14 a deletion is whole or not begun, wherever a crash finds it",
    arguments: ["arbiter", "router", "worker-1"], ["arbiter", "router", "worker-1"])
  func deletion(frozen: String, killed: String) async throws {
    try await withCredential { rig, first, pass in
      let kept = try await first.install()
      for each in [pass, kept] { try await first.store("2A", in: each) }
      try rig.signal(frozen, SIGSTOP)
      let call = Task { try await first.deleteCredential(pass) }
      if frozen != "arbiter" { try await eventually { try await !rig.noted(.event, "SE-14").isEmpty } }
      try await rig.crash(killed) { if frozen != killed { try rig.signal(frozen, SIGCONT) } }
      let wasConfirmed = (try? await call.value) != nil
      try await first.invalidate()
      let listed = try await CredentialSession.startSession().listCredentials().map(\.identifier.uuidString).sorted()
      if wasConfirmed || frozen != "arbiter" { #expect(listed == [kept.identifier.uuidString]) }
      try await eventually { try rig.storedCredentials() == listed }
    }
  }
}

extension CredentialSession {
  nonisolated func store(_ byte: String, in credential: Credential) async throws {
    try await enterWiredMode(using: credential)
    #expect(try await send("8020020001\(byte)") == "9000")
    try await endWiredMode()
  }
}

extension TestRig {
  /// The credentials that have rows in the workers' own files.
  func storedCredentials() throws -> [String] {
    let folder = "\(directory.state)/shards"
    return try FileManager.default.contentsOfDirectory(atPath: folder).filter { $0.hasSuffix(".sqlite") }.flatMap {
      try Database(path: "\(folder)/\($0)", migrations: [""]).run("SELECT DISTINCT credential FROM state")
        .compactMap { $0.first?.text }
    }.sorted()
  }
}
