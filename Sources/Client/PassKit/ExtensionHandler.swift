import RigAppLink
import RigPOSIX
import RigWire

/// The principal class of an issuer's extension. Override each of the four calls, in either form, without calling
/// `super`.
open class PKIssuerProvisioningExtensionHandler: NSObject {
  /// Each form of a call falls back on the other. This ends the circle when neither is overridden.
  @TaskLocal private static var fallingBack: String?

  public override init() {}

  open func status(completion: @escaping (PKIssuerProvisioningExtensionStatus) -> Void) {
    forward("status", to: completion) { await self.status() }
  }

  open func status() async -> PKIssuerProvisioningExtensionStatus {
    await fallBack("status", or: PKIssuerProvisioningExtensionStatus()) { status(completion: $0) }
  }

  open func passEntries(completion: @escaping ([PKIssuerProvisioningExtensionPassEntry]) -> Void) {
    forward("passEntries", to: completion) { await self.passEntries() }
  }

  open func passEntries() async -> [PKIssuerProvisioningExtensionPassEntry] {
    await fallBack("passEntries", or: []) { passEntries(completion: $0) }
  }

  open func remotePassEntries(completion: @escaping ([PKIssuerProvisioningExtensionPassEntry]) -> Void) {
    forward("remotePassEntries", to: completion) { await self.remotePassEntries() }
  }

  open func remotePassEntries() async -> [PKIssuerProvisioningExtensionPassEntry] {
    await fallBack("remotePassEntries", or: []) { remotePassEntries(completion: $0) }
  }

  open func generateAddPaymentPassRequestForPassEntryWithIdentifier(
    _ identifier: String, configuration: PKAddPaymentPassRequestConfiguration, certificateChain: [Data], nonce: Data,
    nonceSignature: Data, completionHandler: @escaping (PKAddPaymentPassRequest?) -> Void
  ) {
    forward(Self.requestCall, to: completionHandler) {
      await self.generateAddPaymentPassRequestForPassEntryWithIdentifier(
        identifier, configuration: configuration, certificateChain: certificateChain, nonce: nonce,
        nonceSignature: nonceSignature)
    }
  }

  open func generateAddPaymentPassRequestForPassEntryWithIdentifier(
    _ identifier: String, configuration: PKAddPaymentPassRequestConfiguration, certificateChain: [Data], nonce: Data,
    nonceSignature: Data
  ) async -> PKAddPaymentPassRequest? {
    await fallBack(Self.requestCall, or: nil) {
      generateAddPaymentPassRequestForPassEntryWithIdentifier(
        identifier, configuration: configuration, certificateChain: certificateChain, nonce: nonce,
        nonceSignature: nonceSignature, completionHandler: $0)
    }
  }

  private static let requestCall = "generateAddPaymentPassRequestForPassEntryWithIdentifier"

  // Apple's signatures pass these values between threads without saying that they may, hence `nonisolated(unsafe)`.

  private func forward<Value>(
    _ call: String, to completion: @escaping (Value) -> Void, _ twin: @escaping () async -> Value
  ) {
    nonisolated(unsafe) let finish = { completion(await twin()) }
    Self.$fallingBack.withValue(call) { _ = Task { await finish() } }
  }

  private func fallBack<Value>(_ call: String, or nothing: Value, _ twin: (@escaping (Value) -> Void) -> Void) async
    -> Value
  {
    guard Self.fallingBack != call else {
      let reason = "\(type(of: self)) does not override \(call), or calls super"
      if let link = RunningBundle.bound?.link {
        link.send(.warning(rule: "WX-9", reason: reason))
      } else {
        Console.printError("TapRig: \(reason) [WX-9]")
      }
      return nothing
    }
    let (values, continuation) = AsyncStream<Value>.makeStream()
    twin { value in
      nonisolated(unsafe) let value = value
      continuation.yield(value)
    }
    for await value in values { return value }
    return nothing
  }
}
