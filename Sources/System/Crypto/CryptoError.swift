import CRigOpenSSL

/// A cryptographic operation that could not be done, such as one with a key of the wrong length.
public struct CryptoError: Error, CustomStringConvertible {
  /// What could not be done, and OpenSSL's reason where it gave one.
  public let description: String

  /// `action` continues "cannot". OpenSSL's own reason follows it, where it gave one.
  package init(_ action: String) {
    Library.start()
    let reason = ERR_reason_error_string(ERR_peek_last_error()).map { ": \(String(cString: $0))" }
    ERR_clear_error()
    description = "cannot \(action)\(reason ?? "")"
  }
}
