import CRigOpenSSL

extension [UInt8] {
  /// Bytes from a cryptographically secure generator.
  public static func random(count: Int) throws(CryptoError) -> [UInt8] {
    guard count >= 0, let length = Int32(exactly: count) else { throw CryptoError("draw \(count) random bytes") }
    Library.start()
    var bytes = [UInt8](repeating: 0, count: count)
    guard RAND_bytes(&bytes, length) == 1 else { throw CryptoError("draw random bytes") }
    return bytes
  }

  /// Compares in a time that does not depend on where the bytes differ.
  public func matchesSecret(_ other: [UInt8]) -> Bool {
    count == other.count && CRYPTO_memcmp(self, other, count) == 0
  }
}
