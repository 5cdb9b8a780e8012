import PassKit

/// The extension with no interface: it tells Wallet which cards are missing, and has the bank encrypt one.
final class BankHandler: PKIssuerProvisioningExtensionHandler {
  private let library = PKPassLibrary()
  private let account = Account.load()

  override func status(completion: @escaping (PKIssuerProvisioningExtensionStatus) -> Void) {
    let status = PKIssuerProvisioningExtensionStatus()
    status.passEntriesAvailable = !missingCards(onWatch: false).isEmpty
    status.remotePassEntriesAvailable = !missingCards(onWatch: true).isEmpty
    status.requiresAuthentication = true
    completion(status)
  }

  override func passEntries(completion: @escaping ([PKIssuerProvisioningExtensionPassEntry]) -> Void) {
    completion(missingCards(onWatch: false).compactMap(entry))
  }

  override func remotePassEntries(completion: @escaping ([PKIssuerProvisioningExtensionPassEntry]) -> Void) {
    completion(missingCards(onWatch: true).compactMap(entry))
  }

  override func generateAddPaymentPassRequestForPassEntryWithIdentifier(
    _ identifier: String, configuration: PKAddPaymentPassRequestConfiguration, certificateChain: [Data], nonce: Data,
    nonceSignature: Data, completionHandler: @escaping (PKAddPaymentPassRequest?) -> Void
  ) {
    let order = BankServer.Order(
      card: identifier, certificates: certificateChain, nonce: nonce, nonceSignature: nonceSignature)
    completionHandler(try? BankServer.request(for: order))
  }

  private func missingCards(onWatch: Bool) -> [Account.Card] {
    let present = library.passes(of: .secureElement).filter { $0.isRemotePass == onWatch }
      .compactMap(\.secureElementPass?.primaryAccountIdentifier)
    return account?.cards.filter { !present.contains($0.identifier) } ?? []
  }

  private func entry(for card: Account.Card) -> PKIssuerProvisioningExtensionPassEntry? {
    guard let configuration = PKAddPaymentPassRequestConfiguration(encryptionScheme: BankServer.scheme) else {
      return nil
    }
    configuration.cardholderName = account?.holder
    configuration.primaryAccountSuffix = card.suffix
    configuration.primaryAccountIdentifier = card.identifier
    configuration.localizedDescription = card.title
    configuration.cardDetails = [PKLabeledValue(label: "expiration", value: card.expiration)]
    return PKIssuerProvisioningExtensionPaymentPassEntry(
      identifier: card.identifier, title: card.title, art: CGImage(width: 1536, height: 969),
      addRequestConfiguration: configuration)
  }
}

/// The extension with an interface. A real one would ask for a password or a face.
final class LoginViewController: UIViewController, PKIssuerProvisioningExtensionAuthorizationProviding {
  var completionHandler: ((PKIssuerProvisioningExtensionAuthorizationResult) -> Void)?

  override func viewDidLoad() { completionHandler?(Account.load() == nil ? .canceled : .authorized) }
}
