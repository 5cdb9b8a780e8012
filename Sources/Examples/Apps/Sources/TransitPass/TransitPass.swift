import Foundation
import SecureElementCredential

/// A pass in the secure element. The app writes a ticket to it in wired mode, and then hands it over to a gate.
public struct TransitPass: Sendable {
  public enum Failure: Error, Equatable {
    case ineligible
    case installationFailed
    case refused(response: Data)
  }

  /// What the pass's applet bundle is registered under.
  private static let product = UUID(uuidString: "6B29FC40-CA47-1067-B31D-00DD010662DA")!

  public let session: CredentialSession
  private let credential: Credential

  /// Finds the pass, or installs it on first use.
  public static func open() async throws -> TransitPass {
    guard try await CredentialSession.isEligible else { throw Failure.ineligible }
    let session = try await CredentialSession.startSession()
    // No event announces a failed installation, so the listing is what to watch.
    while true {
      guard let credential = try await session.listCredentials().first else {
        _ = try await session.provisionCredential(configurationUUID: product, name: "Transit pass")
        continue
      }
      if case .installed = credential.state { return TransitPass(session: session, credential: credential) }
      if credential.state == .installationFailed {
        try await session.deleteCredential(credential)
        throw Failure.installationFailed
      }
      try await Task.sleep(for: .milliseconds(200))
    }
  }

  /// Leaves the session in wired mode, ready for `present`.
  public func load(_ ticket: Ticket) async throws {
    try await session.enterWiredMode(using: credential)
    for command in ticket.commands {
      let response = try await session.transceive(command)
      guard response == Data([0x90, 0x00]) else { throw Failure.refused(response: response) }
    }
  }

  /// Asks the user to authenticate, and lets gates read the pass. A view's `transactionTask` gives the transaction.
  public func present(with transaction: CredentialTransaction) async throws {
    if case .wired = await session.state {
      try await transaction.performCardEmulationTransactionWithCurrentCredential()
    } else {
      try await transaction.performTransaction(using: credential)
    }
  }

  /// Returns when gates can no longer read the pass.
  public func waitUntilWithdrawn() async {
    for await event in await session.eventStream {
      if case .cardEmulationTimeout = event { return }
    }
  }
}
