import RigWire

/// Whether an issuer has cards to add. Two are equal when their flags are.
open class PKIssuerProvisioningExtensionStatus: NSObject {
  open var passEntriesAvailable = false
  open var remotePassEntriesAvailable = false
  open var requiresAuthentication = false

  public override init() {}

  open override var hash: Int { flags.hashValue }

  open override func isEqual(_ object: Any?) -> Bool {
    (object as? PKIssuerProvisioningExtensionStatus)?.flags == flags
  }

  private var flags: [Bool] { [passEntriesAvailable, remotePassEntriesAvailable, requiresAuthentication] }
}

/// A card that an extension offers.
open class PKIssuerProvisioningExtensionPassEntry: NSObject {
  private let contents: (identifier: String, title: String, art: CGImage)

  init(contents: (identifier: String, title: String, art: CGImage)) { self.contents = contents }

  open var identifier: String { contents.identifier }
  open var title: String { contents.title }
  open var art: CGImage { contents.art }

  var wire: OfferedEntry {
    OfferedEntry(
      identifier: identifier, title: title,
      art: .init(width: art.width, height: art.height, byteCount: art.encoded?.count ?? 0),
      configuration: (self as? PKIssuerProvisioningExtensionPaymentPassEntry)?.addRequestConfiguration.wire)
  }
}

/// A payment card that an extension offers.
open class PKIssuerProvisioningExtensionPaymentPassEntry: PKIssuerProvisioningExtensionPassEntry {
  private let configuration: PKAddPaymentPassRequestConfiguration

  /// Nil for an empty identifier or title.
  public init?(
    identifier: String, title: String, art: CGImage, addRequestConfiguration: PKAddPaymentPassRequestConfiguration
  ) {
    guard !identifier.isEmpty, !title.isEmpty else { return nil }
    configuration = addRequestConfiguration
    super.init(contents: (identifier, title, art))
  }

  open var addRequestConfiguration: PKAddPaymentPassRequestConfiguration { configuration }
}

public enum PKIssuerProvisioningExtensionAuthorizationResult: Int, Sendable { case canceled, authorized }

/// The view controller that logs the user in. Its handler is set before `viewDidLoad()` runs.
@MainActor public protocol PKIssuerProvisioningExtensionAuthorizationProviding: NSObjectProtocol {
  var completionHandler: ((PKIssuerProvisioningExtensionAuthorizationResult) -> Void)? { get set }
}
