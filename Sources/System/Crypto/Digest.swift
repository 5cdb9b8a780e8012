import CRigOpenSSL

/// A hash function.
public enum Digest: Sendable {
  case sha1, sha256, sha384, sha512

  /// The hash of the data.
  public func hash(_ data: [UInt8]) throws(CryptoError) -> [UInt8] {
    var output = [UInt8](repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var length: UInt32 = 0
    guard EVP_Digest(data, data.count, &output, &length, algorithm, nil) == 1 else { throw CryptoError("hash") }
    return Array(output.prefix(Int(length)))
  }

  /// HMAC (RFC 2104) with this hash function.
  public func hmac(_ data: [UInt8], key: [UInt8]) throws(CryptoError) -> [UInt8] {
    var output = [UInt8](repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var length: UInt32 = 0
    guard HMAC(algorithm, key, Int32(clamping: key.count), data, data.count, &output, &length) != nil else {
      throw CryptoError("compute an HMAC")
    }
    return Array(output.prefix(Int(length)))
  }

  var algorithm: OpaquePointer? { Self.algorithms[self]?.pointer }

  private static let algorithms = [Digest.sha1: "SHA1", .sha256: "SHA256", .sha384: "SHA384", .sha512: "SHA512"]
    .mapValues { (name: String) in FetchedAlgorithm(pointer: EVP_MD_fetch(nil, name, nil)) }
}
