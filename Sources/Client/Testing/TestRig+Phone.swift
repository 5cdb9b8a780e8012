import RigPOSIX
import RigWire

/// The user, the clock, Wallet, and what the arbiter recorded.
extension TestRig {
  /// A framework call that an error can be injected into.
  public typealias Call = AppCall
  public typealias Fact = PhoneFact
  public typealias Entry = TranscriptEntry

  /// The person who holds the phone.
  public struct User: Sendable {
    private static let patience = Duration.seconds(20)

    let rig: TestRig

    /// Authenticates, or gives consent. Like `decline` and `cancel`, it first waits for a prompt to open.
    public func approve() async throws { try await answer(.approve) }
    /// Fails to authenticate, or refuses consent.
    public func decline() async throws { try await answer(.decline) }
    /// Dismisses the prompt, or else the system's sheet.
    public func cancel() async throws { try await answer(.cancel) }

    /// Changes the config's `user` from now on.
    public func answerPrompts(as habit: UserHabit) async throws { try await act(.answerPrompts(as: habit)) }
    public func doublePress() async throws { try await act(.doublePress) }
    public func bringToForeground(_ app: String) async throws { try await act(.foreground(app: app)) }
    /// Sends every app to the background.
    public func goHome() async throws { try await act(.foreground(app: nil)) }
    /// Switches the radio, the network or another of the phone's facts.
    public func set(_ fact: Fact, to isOn: Bool) async throws { try await act(.set(fact: fact, isOn: isOn)) }
    /// Changes an app's standing consent, as in the phone's settings.
    public func setConsent(_ consent: Consent, for app: String) async throws {
      try await act(.setConsent(app: app, consent: consent))
    }

    /// Picks a Wallet card and authenticates. Throws with the reason if Wallet is kept out.
    public func present(walletCard card: String) async throws {
      try await rig.ask(ArbiterRequest.present(device: rig.device, card: card))
    }

    /// Returns the question once the user is being asked one.
    @discardableResult public func waitForPrompt() async throws -> String {
      try await retrying {
        guard let prompt = try await rig.status().prompt else { throw TestRigError("the user was not asked anything") }
        return prompt
      }
    }

    package func act(_ action: UserAction) async throws {
      try await rig.ask(ArbiterRequest.user(device: rig.device, action: action))
    }

    private func answer(_ action: UserAction) async throws { try await retrying { try await act(action) } }

    private func retrying<Value>(_ attempt: () async throws -> Value) async throws -> Value {
      let deadline = Instant.now + Self.patience
      while true {
        do { return try await attempt() } catch is TestRigError where Instant.now < deadline {
          try await Task.sleep(for: .milliseconds(2))
        }
      }
    }
  }

  /// The clock of a rig whose config has `clock: manual`.
  public struct Clock: Sendable {
    let rig: TestRig

    /// Returns once all that fell due has happened, and apps have their events.
    public func advance(_ time: Duration) async throws {
      try await rig.ask(ArbiterRequest.advanceClock(nanoseconds: time.nanoseconds))
    }
  }

  public var user: User { User(rig: self) }
  public var clock: Clock { Clock(rig: self) }

  /// Makes the next calls fail: `inject(CardSession.Error.transmissionError, into: .respond)`. Zero times takes it back.
  public func inject(_ error: some Error, into call: Call, times: Int = 1) async throws {
    guard let error = AppError(rawValue: "\(error)") else {
      throw TestRigError("\(error) is not one of the frameworks' errors")
    }
    try await ask(ArbiterRequest.inject(device: device, call: call, error: error, times: times))
  }

  /// Who holds the phone, and what it shows.
  public func status() async throws -> PhoneStatus {
    try await ask(ArbiterRequest.status, for: ArbiterStatus.self).phones.first { $0.name == device }
      ?? PhoneStatus(name: device)
  }

  /// The arbiter's decisions about the phone, oldest first.
  public func transcript() async throws -> [Entry] {
    try await ask(ArbiterRequest.transcript(device: device, after: 0), for: [Entry].self)
  }

  /// The phone's billable calls, oldest first.
  public func ledger() async throws -> [LedgerEntry] {
    try await ask(ArbiterRequest.ledger(device: device, after: 0), for: [LedgerEntry].self)
  }
}
