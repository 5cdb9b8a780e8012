import CRigOpenSSL

/// A key pair whose kind is known only once it has been read.
package enum AnyPrivateKey: Sendable {
  case ec(ECPrivateKey)
  case rsa(RSAKey)
  case curve25519(Curve25519Key)

  /// Reads a key that has no passphrase.
  package init(pemOrDER: [UInt8]) throws(CryptoError) {
    let handle = try KeyHandle(privateKey: pemOrDER)
    if handle.isA("RSA") {
      self = .rsa(try RSAKey(sharing: handle))
    } else if let kind = Curve25519Key.Kind.allCases.first(where: { handle.isA($0.rawValue) }) {
      self = .curve25519(try Curve25519Key(kind, handle))
    } else {
      self = .ec(try ECPrivateKey(handle))
    }
  }

  package var publicKey: AnyPublicKey { AnyPublicKey(handle: handle) }

  /// PKCS #8.
  package func der() throws(CryptoError) -> [UInt8] { try handle.privateDER() }

  package func pem() throws(CryptoError) -> [UInt8] { try handle.privatePEM() }

  var handle: KeyHandle {
    switch self {
    case .ec(let key): key.publicKey.handle
    case .rsa(let key): KeyHandle(sharing: key.handle)
    case .curve25519(let key): key.handle
    }
  }
}

/// A public key of any kind, as a certificate holds it.
package struct AnyPublicKey: Equatable, Sendable {
  let handle: KeyHandle

  init(handle: KeyHandle) { self.handle = handle }
  package init(_ key: ECPublicKey) { handle = key.handle }
  package init(_ key: RSAKey) { handle = KeyHandle(sharing: key.handle) }
  package init(pemOrDER: [UInt8]) throws(CryptoError) { handle = try KeyHandle(publicKey: pemOrDER) }

  /// Nil for a key of another kind.
  package var ec: ECPublicKey? { try? ECPublicKey(handle) }
  package var rsa: RSAKey? { try? RSAKey(publicDER: der()) }

  /// The SubjectPublicKeyInfo.
  package func der() throws(CryptoError) -> [UInt8] { try handle.publicDER() }

  package static func == (left: Self, right: Self) -> Bool {
    defer { ERR_clear_error() }
    return EVP_PKEY_eq(left.handle.pointer, right.handle.pointer) == 1
  }
}

extension RSAKey {
  fileprivate convenience init(sharing key: KeyHandle) throws(CryptoError) {
    EVP_PKEY_up_ref(key.pointer)
    try self.init(owning: key.pointer, "use an RSA key of this size")
  }
}
