import AppTestSupport
import PassKit
import Testing

@Suite struct EligibilityTests {
  @Test("WX-1: a part without the entitlement is never called", arguments: [Lab.Part.app, .handler])
  func entitlement(part: Lab.Part) async throws {
    try await Lab(missing: [part: Lab.provisioning])
      .expectUnlisted("WX-1", "\(part.rawValue) lacks the entitlement \(Lab.provisioning)")
  }

  @Test("WX-1: the login extension needs it too") func loginEntitlement() async throws {
    let bank = Bank(requiresLogin: true)
    try await Lab(missing: [.login: Lab.provisioning]).run(with: bank) { rig in
      try await rig.expectRefusal("WX-1", "org.example.bank.login lacks")
      #expect(bank.calls.all == ["status"])
    }
  }

  @Test("WX-2: each NSExtension key is needed", arguments: ["NSExtensionPointIdentifier", "NSExtensionPrincipalClass"])
  func extensionKeys(key: String) async throws {
    var lab = Lab()
    lab.handlerKeys[key] = nil
    try await lab.run { rig in
      let refusal = try await rig.wallet.add(from: Lab.Part.app.rawValue).refusal
      #expect(refusal?.rule == "WX-2" && refusal?.reason.contains(key) == true)
    }
  }

  @Test("WX-3: an extension has its own identifier, which the network lists") func identifiers() async throws {
    try await Lab(handlerID: "org.example.bank").expectUnlisted("WX-3", "is not the extension's own")
    try await Lab(metadata: "associatedApplicationIdentifiers: [TEAM.org.example.bank, OTHER.*]")
      .expectUnlisted("WX-3", "TEAM.org.example.bank.cards is not among")
  }

  @Test("WX-4: missing or malformed metadata only warns") func metadata() async throws {
    let metadata = "associatedApplicationIdentifiers: TEAM.org.*, associatedStoreIdentifiers: id12, appLaunchURL: bank"
    try await Lab(metadata: metadata).run(with: Bank()) { rig in
      let report = try await rig.wallet.add(["A"])
      #expect(report.added.count == 1 && report.warnedRules == Array(repeating: "WX-4", count: 4))
      for words in ["no contactName", "no bank_app", "not a numeric Adam ID", "scheme://path"] {
        #expect(try await rig.hasNoted("WX-4", words))
      }
    }
  }

  @Test("WX-5: only a group's members get its container") func container() async throws {
    @Sendable func container() -> URL? {
      FileManager.default.containerURL(forSecurityApplicationGroupIdentifier: Lab.group)
    }
    let seen = Log<URL?>()
    let bank = Bank(
      requiresLogin: true,
      login: {
        seen.add(container())
        $0.completionHandler?(.authorized)
      },
      completes: { call, finish in
        if call == "status" { seen.add(container()) }
        finish()
      })
    try await Lab(missing: [.login: Lab.groups]).run(with: bank) { rig in
      let own = try #require(container())
      try Data("x".utf8).write(to: own.appending(path: "note"))
      #expect(try await rig.wallet.offers().warnedRules == ["WX-5"])
      #expect(seen.all == [own, nil])
      #expect(FileManager.default.containerURL(forSecurityApplicationGroupIdentifier: "group.a/../b") == nil)
      #expect(try await rig.launch("org.example.other").run { container() } == nil)
    }
  }

  @Test("WX-6: an issuer is listed once it was opened, for each device that it has a card for") func listing()
    async throws
  {
    try await Lab(appKeys: "opened: false, starts_in_foreground: false,").run(with: Bank(cards: [.a])) { rig in
      try await rig.expectRefusal("WX-6", "has never been opened")
      try await rig.user.bringToForeground(Lab.Part.app.rawValue)
      #expect(try await rig.wallet.add().added.count == 1)
      try await rig.user.goHome()
      try await rig.expectRefusal("WX-6", "passEntriesAvailable is false")
      #expect(try await rig.wallet.offers(for: .watch).offered.count == 1)
      try await rig.user.set(.watch, to: false)
      try await rig.expectRefusal("WX-6", "no paired watch", to: .watch)
      try await rig.user.set(.online, to: false)
      try await rig.expectRefusal("C-2", "`online` is off")
    }
  }
}
