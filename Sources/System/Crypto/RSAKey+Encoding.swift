import CRigOpenSSL

extension RSAKey {
  /// Reads a private key in PKCS #1 or PKCS #8 form.
  public convenience init(privateDER der: [UInt8]) throws(CryptoError) {
    try self.init(owning: MemoryStream.decode(der) { d2i_PrivateKey_bio($0, nil) }, "read an RSA private key")
  }

  /// Reads a SubjectPublicKeyInfo.
  public convenience init(publicDER der: [UInt8]) throws(CryptoError) {
    try self.init(owning: MemoryStream.decode(der) { d2i_PUBKEY_bio($0, nil) }, "read an RSA public key")
  }

  /// Reads a private key that has no passphrase, or a public key.
  public convenience init(pem: [UInt8]) throws(CryptoError) {
    let handle =
      MemoryStream.decode(pem) { PEM_read_bio_PrivateKey($0, nil, { _, _, _, _ in -1 }, nil) }
      ?? MemoryStream.decode(pem) { PEM_read_bio_PUBKEY($0, nil, { _, _, _, _ in -1 }, nil) }
    ERR_clear_error()
    try self.init(owning: handle, "read an RSA key in PEM form")
  }

  /// The private key in PKCS #1 form.
  public func privateDER() throws(CryptoError) -> [UInt8] {
    try MemoryStream.encode("an RSA key") { i2d_PrivateKey_bio($0, handle) }
  }

  /// The SubjectPublicKeyInfo.
  public func publicDER() throws(CryptoError) -> [UInt8] {
    try MemoryStream.encode("an RSA key") { i2d_PUBKEY_bio($0, handle) }
  }

  /// The private key in PKCS #8 form, with no passphrase; or the public key, if that is all there is.
  public func pem() throws(CryptoError) -> [UInt8] {
    try MemoryStream.encode("an RSA key") {
      isPrivate ? PEM_write_bio_PrivateKey($0, handle, nil, nil, 0, nil, nil) : PEM_write_bio_PUBKEY($0, handle)
    }
  }
}
