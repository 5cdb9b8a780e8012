import RigWire

public enum PKPassType: RawRepresentable, Hashable, Sendable {
  case barcode, secureElement, any

  @available(*, deprecated, renamed: "secureElement")
  public static var payment: PKPassType { .secureElement }

  // Written out, because `any` is `UInt.max`, which no literal gives on every platform.
  public var rawValue: UInt {
    switch self {
    case .barcode: 0
    case .secureElement: 1
    case .any: .max
    }
  }

  public init?(rawValue: UInt) {
    guard let type = [Self.barcode, .secureElement, .any].first(where: { $0.rawValue == rawValue }) else { return nil }
    self = type
  }
}

/// A pass in Wallet, as it was when the library was asked. `init()` makes an empty one, for tests to subclass.
open class PKPass: NSObject {
  let item: WalletItem?

  public override init() { item = nil }

  init(item: WalletItem) { self.item = item }

  open var passType: PKPassType { self is PKSecureElementPass ? .secureElement : .barcode }
  open var secureElementPass: PKSecureElementPass? { self as? PKSecureElementPass }
  open var isRemotePass: Bool { item?.target == .watch }
  open var deviceName: String { item.map { $0.target == .watch ? "Apple Watch" : "iPhone" } ?? "" }
  open var serialNumber: String { item?.serialNumber ?? "" }
  open var passTypeIdentifier: String { item == nil ? "" : "paymentpass.com.apple" }
  open var localizedName: String { item == nil ? "" : "Payment Card" }
  open var localizedDescription: String { item?.title ?? "" }
  open var organizationName: String { item?.issuer ?? "" }
}

/// A pass whose credential is in the secure element.
open class PKSecureElementPass: PKPass {
  public enum PassActivationState: Int, Sendable {
    case activated, requiresActivation, activating, suspended, deactivated
  }

  open var primaryAccountIdentifier: String { item?.primaryAccountIdentifier ?? "" }
  open var primaryAccountNumberSuffix: String { item?.primaryAccountSuffix ?? "" }
  open var deviceAccountIdentifier: String { item?.serialNumber.map { "DAPL" + $0.filter { $0 != "-" } } ?? "" }
  open var deviceAccountNumberSuffix: String { item?.deviceAccountSuffix ?? "" }
  open var devicePassIdentifier: String? { nil }
  open var pairedTerminalIdentifier: String? { nil }

  open var passActivationState: PassActivationState {
    switch item?.state {
    case .activated, nil: .activated
    case .requiresActivation: .requiresActivation
    case .suspended: .suspended
    }
  }
}

/// A payment card in Wallet.
open class PKPaymentPass: PKSecureElementPass {}
