package enum ArbiterRequest: Codable, Sendable {
  /// Answered with `ArbiterStatus`.
  case status
  case present(device: String, card: String)
  case withdraw(device: String)
  case user(device: String, action: UserAction)
  case advanceClock(nanoseconds: Int64)
}

package enum UserAction: Codable, Equatable, Sendable {
  case approve, decline, cancel
}

package struct PhoneStatus: Codable, Equatable, Sendable {
  /// Somebody's claim on the phone.
  package struct Hold: Codable, Equatable, Sendable {
    /// `wallet`, or an app's bundle identifier.
    package let holder: String
    package let reason: String
    package let heldSeconds: Double
    package let remainingSeconds: Double?

    package init(holder: String, reason: String, held: Duration, remaining: Duration?) {
      (self.holder, self.reason) = (holder, reason)
      (heldSeconds, remainingSeconds) = (held / .seconds(1), remaining.map { $0 / .seconds(1) })
    }
  }

  package let name: String
  package var epoch = Epoch.none
  package var presenter: Hold?
  /// What the user is being asked.
  package var prompt: String?

  package init(name: String) { self.name = name }
}

package struct ArbiterStatus: Codable, Sendable {
  package let isLinked: Bool
  /// The phones on which anything has happened.
  package let phones: [PhoneStatus]

  package init(isLinked: Bool, phones: [PhoneStatus]) { (self.isLinked, self.phones) = (isLinked, phones) }
}
