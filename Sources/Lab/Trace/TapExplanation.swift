import RigISO7816
import RigPOSIX
import RigWire

/// Why a tap ended as it did, in plain words.
package struct TapExplanation: Encodable {
  package let device: String
  package let antenna: String
  package let commands: Int
  package let secondsAgo: Double
  /// A word for scripts.
  package let cause: String
  package let explanation: [String]

  /// - Parameter decisions: The arbiter's, about this device. Nil when it does not answer.
  package init(_ story: TapStory, decisions: [TranscriptEntry]?, now: Instant) {
    (device, antenna, commands) = (story.device, story.antenna, story.commands)
    secondsAgo = ((now - (story.ended ?? now)) / .milliseconds(1)).rounded() / 1000
    let reason = TapEnd(rawValue: story.reason) ?? .protocolError
    let before = (decisions ?? []).filter { $0.instant <= story.ended ?? now }
    var (cause, lines) = Self.ending(reason, of: story, decisions: before)
    if decisions == nil { lines.append("The arbiter is not answering, and phones are silent without it.") }
    if let failure = Self.failure(in: story) {
      lines.append(failure.text)
      if reason == .readerLeft, story.failedStep == story.commands || !story.hasSelection { cause = failure.cause }
    }
    if let fault = story.fault { (cause, lines) = ("fault", ["A fault was injected: \(fault)."] + lines) }
    (self.cause, explanation) = (cause, lines)
  }

  package var text: String {
    let count = commands == 1 ? "1 command" : "\(commands) commands"
    return
      (["The last tap was \(device) at \(antenna), \(Int(secondsAgo))s ago, with \(count)."]
      + explanation.map(\.printable)).joined(separator: "\n")
  }

  private static func ending(_ reason: TapEnd, of story: TapStory, decisions: [TranscriptEntry]) -> (String, [String]) {
    // What the arbiter says of the field itself is a result of the tap, and no cause.
    let lastDecision = decisions.last { !$0.text.hasPrefix("reader's field") }.map {
      "The arbiter's last word before that: \($0.description)."
    }
    let context = lastDecision.map { [$0] } ?? []
    switch reason {
    case .readerLeft: return ("completed", ["The reader ended it."])
    case .silent:
      guard
        let holder = decisions.last(where: { $0.instant >= story.began && $0.text == "reader's field: suppressed" })?
          .app
      else {
        return (
          "no_grant",
          ["The phone was silent, because it had no grant: no Wallet card was picked, and no app was emulating."]
            + context
        )
      }
      return ("held_by_app", ["The phone was silent, because \(holder) held it without presenting anything."] + context)
    case .grantEnded: return ("grant_ended", ["The phone's grant ended in the middle of it."] + context)
    case .grantSpent: return ("grant_spent", ["The phone had made the one payment that the user approved."])
    case .deadlineMissed:
      return (
        "deadline_missed", ["Command \(story.commands) missed its deadline: the worker or app did not answer in time."]
      )
    case .workerLost:
      return ("worker_lost", ["The worker or app stopped, or could not store its state. The rig's log says which."])
    case .inAnotherField:
      return ("in_another_field", ["It never began, because the device was in another reader's field."])
    default: return ("interrupted", ["It ended early: \(reason)."])
    }
  }

  private static func failure(in story: TapStory) -> (cause: String, text: String)? {
    guard let step = story.failedStep, let status = story.failedStatus.map(StatusWord.init(rawValue:)) else {
      return nil
    }
    let answer = "Command \(step) was answered \(status)\(Meanings.name(of: status).map { " (\($0))" } ?? "")"
    switch (status, story.failedName) {
    case (.fileNotFound, let name?):
      let scope = story.isPhone ? "nothing that the phone was presenting" : "no instance on the card"
      return (
        "unknown_aid",
        "\(answer): the reader selected an unknown AID, \(Meanings.application(name)), which \(scope) has."
      )
    case (.noDiagnosis, _):
      return ("applet_failed", "\(answer): the applet failed, or its worker was absent. The rig's log says which.")
    case (.conditionsNotSatisfied, nil) where !story.hasSelection:
      return (
        "nothing_selected",
        "\(answer): the reader had selected no application, and the device has no default instance that takes it."
      )
    default: return ("error_status", "\(answer).")
    }
  }
}
