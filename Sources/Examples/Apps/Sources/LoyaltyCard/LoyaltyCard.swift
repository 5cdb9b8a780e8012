import CoreNFC
import Foundation

/// A loyalty card that the app itself emulates.
public enum LoyaltyCard {
  public struct Unavailable: Error {}

  /// Answers tills until the user dismisses the sheet or its time runs out, and returns the account as they left it.
  public static func present(_ account: Account, whenReady: @Sendable () -> Void = {}) async throws -> Account {
    guard NFCReaderSession.readingAvailable, CardSession.isSupported, await CardSession.isEligible else {
      throw Unavailable()
    }
    // It keeps the default contactless app away. The card works without it, as it must during the cool-down.
    let assertion = try? await NFCPresentmentIntentAssertion.acquire()
    defer { withExtendedLifetime(assertion) {} }

    var account = account
    let session = try await CardSession()
    defer { session.invalidate() }
    for try await event in session.eventStream {
      switch event {
      case .sessionStarted:
        session.alertMessage = String(localized: "Hold near the till")
        try await session.startEmulation()
        whenReady()
      case .received(let command): await respond(to: command, with: account.answer(command.payload))
      case .readerDeselected: session.alertMessage = "\(account.points) points"
      default: break
      }
    }
    return account
  }

  /// A transmission error is worth another try. Any other is followed by an event that says what became of the tap.
  private static func respond(to command: CardSession.APDU, with response: Data) async {
    for _ in 1...3 {
      do { return try await command.respond(response: response) } catch {
        guard error as? CardSession.Error == .transmissionError else { return }
      }
    }
  }
}
