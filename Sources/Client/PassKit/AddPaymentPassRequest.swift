import RigTokenService
import RigWire
@_exported import TapRigUI

/// How an issuer encrypts a card's details.
public struct PKEncryptionScheme: RawRepresentable, Hashable, Sendable {
  public let rawValue: String

  public init(rawValue: String) { self.rawValue = rawValue }

  // swift-format-ignore: AlwaysUseLowerCamelCase
  public static let ECC_V2 = Self(rawValue: PassEncryption.ecc.rawValue)
  // swift-format-ignore: AlwaysUseLowerCamelCase
  public static let RSA_V2 = Self(rawValue: PassEncryption.rsa.rawValue)
}

/// A card network. The rig can make tokens for Visa and Mastercard numbers only.
public struct PKPaymentNetwork: RawRepresentable, Hashable, Sendable {
  public let rawValue: String

  public init(rawValue: String) { self.rawValue = rawValue }
  public init(_ rawValue: String) { self.rawValue = rawValue }

  public static let visa = Self("Visa")
  public static let masterCard = Self("MasterCard")
  public static let amex = Self("AmEx")
  public static let discover = Self("Discover")
  // swift-format-ignore: AlwaysUseLowerCamelCase
  public static let JCB = Self("JCB")
  public static let chinaUnionPay = Self("ChinaUnionPay")
  public static let maestro = Self("Maestro")
  public static let interac = Self("Interac")
  public static let girocard = Self("Girocard")
  public static let privateLabel = Self("PrivateLabel")
}

public enum PKAddPaymentPassStyle: Int, Sendable { case payment, access }

/// A line of a card's details. Two are equal when their contents are.
open class PKLabeledValue: NSObject {
  private let contents: [String]

  public init(label: String, value: String) { contents = [label, value] }

  open var label: String { contents[0] }
  open var value: String { contents[1] }

  open override var hash: Int { [label, value].hashValue }

  open override func isEqual(_ object: Any?) -> Bool {
    (object as? PKLabeledValue).map { $0.label == label && $0.value == value } ?? false
  }
}

/// What Wallet shows of a card that is being added, and how its details will be encrypted.
open class PKAddPaymentPassRequestConfiguration: NSObject {
  private let scheme: PKEncryptionScheme

  open var encryptionScheme: PKEncryptionScheme { scheme }
  open var style = PKAddPaymentPassStyle.payment
  open var cardholderName: String?
  open var primaryAccountSuffix: String?
  open var localizedDescription: String?
  open var primaryAccountIdentifier: String?
  open var cardDetails: [PKLabeledValue] = []
  open var paymentNetwork: PKPaymentNetwork?
  open var productIdentifiers: Set<String> = []
  open var requiresFelicaSecureElement = false

  /// Nil for a scheme other than `ECC_V2` and `RSA_V2`.
  public init?(encryptionScheme: PKEncryptionScheme) {
    guard PassEncryption(rawValue: encryptionScheme.rawValue) != nil else { return nil }
    scheme = encryptionScheme
  }

  var wire: PassConfiguration {
    var wire = PassConfiguration(scheme: encryptionScheme.rawValue)
    (wire.cardholder, wire.suffix, wire.description) = (cardholderName, primaryAccountSuffix, localizedDescription)
    (wire.accountIdentifier, wire.network) = (primaryAccountIdentifier, paymentNetwork?.rawValue)
    (wire.isPayment, wire.products, wire.requiresFelica) = (
      style == .payment, productIdentifiers, requiresFelicaSecureElement
    )
    wire.details = cardDetails.map { .init(label: $0.label, value: $0.value) }
    return wire
  }

  /// A copy, as an extension gets from Wallet on a phone.
  static func copy(of wire: PassConfiguration) -> PKAddPaymentPassRequestConfiguration? {
    guard let copy = PKAddPaymentPassRequestConfiguration(encryptionScheme: .init(rawValue: wire.scheme)) else {
      return nil
    }
    (copy.cardholderName, copy.primaryAccountSuffix) = (wire.cardholder, wire.suffix)
    (copy.localizedDescription, copy.primaryAccountIdentifier) = (wire.description, wire.accountIdentifier)
    (copy.productIdentifiers, copy.requiresFelicaSecureElement) = (wire.products, wire.requiresFelica)
    copy.style = wire.isPayment ? .payment : .access
    copy.paymentNetwork = wire.network.map { PKPaymentNetwork($0) }
    copy.cardDetails = wire.details.map { PKLabeledValue(label: $0.label, value: $0.value) }
    return copy
  }
}

/// A card's encrypted details. It checks nothing: the token service does.
open class PKAddPaymentPassRequest: NSObject {
  open var encryptedPassData: Data?
  open var activationData: Data?
  open var ephemeralPublicKey: Data?
  open var wrappedKey: Data?

  public override init() {}

  var wire: SealedPass {
    var wire = SealedPass()
    (wire.encryptedPassData, wire.activationData) = (encryptedPassData, activationData)
    (wire.ephemeralPublicKey, wire.wrappedKey) = (ephemeralPublicKey, wrappedKey)
    return wire
  }
}
