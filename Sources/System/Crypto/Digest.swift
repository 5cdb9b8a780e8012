import CRigOpenSSL

/// A hash function.
@nonexhaustive public enum Digest: Sendable {
  case sha1, sha256, sha384, sha512

  /// The hash of the data.
  public func hash(_ data: [UInt8]) throws(CryptoError) -> [UInt8] {
    var output = [UInt8](repeating: 0, count: length)
    guard let algorithm, EVP_Digest(data, data.count, &output, nil, algorithm, nil) == 1 else {
      throw CryptoError("hash")
    }
    return output
  }

  /// HMAC (RFC 2104) with this hash function.
  public func hmac(_ data: [UInt8], key: [UInt8]) throws(CryptoError) -> [UInt8] {
    var output = [UInt8](repeating: 0, count: length)
    guard let algorithm, let keyLength = Int32(exactly: key.count),
      HMAC(algorithm, key, keyLength, data, data.count, &output, nil) != nil
    else { throw CryptoError("compute an HMAC") }
    return output
  }

  var algorithm: OpaquePointer? {
    switch self {
    case .sha1: Self.fetched.sha1.pointer
    case .sha256: Self.fetched.sha256.pointer
    case .sha384: Self.fetched.sha384.pointer
    case .sha512: Self.fetched.sha512.pointer
    }
  }

  private var length: Int { algorithm.map { Int(EVP_MD_get_size($0)) } ?? 0 }

  private static let fetched = (
    sha1: FetchedAlgorithm(digest: "SHA1"), sha256: FetchedAlgorithm(digest: "SHA256"),
    sha384: FetchedAlgorithm(digest: "SHA384"), sha512: FetchedAlgorithm(digest: "SHA512")
  )
}
