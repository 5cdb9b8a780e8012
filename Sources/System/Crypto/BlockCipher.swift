import CRigOpenSSL

/// A block cipher with its key. It adds no padding: data must fill whole blocks.
public struct BlockCipher: Sendable {
  /// How blocks are chained.
  public enum Mode: Sendable {
    /// Each block on its own.
    case ecb
    /// With no IV, a block of zeros is used.
    case cbc(iv: [UInt8]? = nil)
  }

  /// In bytes: 16 for AES, and 8 for DES.
  public let blockSize: Int
  private let name: String
  private let key: [UInt8]

  /// AES with a key of 16, 24 or 32 bytes.
  public static func aes(key: [UInt8]) throws(CryptoError) -> Self {
    guard [16, 24, 32].contains(key.count) else { throw CryptoError("use an AES key of \(key.count) bytes") }
    return Self(blockSize: 16, name: "AES-\(key.count * 8)", key: key)
  }

  /// Triple DES with a key of 16 or 24 bytes. A key of 8 bytes gives single DES.
  public static func tripleDES(key: [UInt8]) throws(CryptoError) -> Self {
    guard [8, 16, 24].contains(key.count) else { throw CryptoError("use a DES key of \(key.count) bytes") }
    return Self(blockSize: 8, name: "DES-EDE3", key: Array((key + key + key).prefix(24)))
  }

  /// Encrypts whole blocks.
  public func encrypt(_ data: [UInt8], mode: Mode = .ecb) throws(CryptoError) -> [UInt8] {
    try transform(data, mode: mode, encrypting: true)
  }

  /// Decrypts whole blocks.
  public func decrypt(_ data: [UInt8], mode: Mode = .ecb) throws(CryptoError) -> [UInt8] {
    try transform(data, mode: mode, encrypting: false)
  }

  /// CMAC (NIST SP 800-38B) of data of any length.
  public func cmac(_ data: [UInt8]) throws(CryptoError) -> [UInt8] {
    var output = [UInt8](repeating: 0, count: blockSize)
    guard
      EVP_Q_mac(nil, "CMAC", nil, "\(name)-CBC", nil, key, key.count, data, data.count, &output, blockSize, nil) != nil
    else { throw CryptoError("compute a CMAC") }
    return output
  }

  private func transform(_ data: [UInt8], mode: Mode, encrypting: Bool) throws(CryptoError) -> [UInt8] {
    let (suffix, given): (String, [UInt8]?) = if case .cbc(let iv) = mode { ("-CBC", iv) } else { ("-ECB", nil) }
    let iv = given ?? [UInt8](repeating: 0, count: blockSize)
    guard iv.count == blockSize, data.count % blockSize == 0 else {
      throw CryptoError("use \(name) on data or an IV that is not whole blocks")
    }
    let context = EVP_CIPHER_CTX_new()
    defer { EVP_CIPHER_CTX_free(context) }
    var output = [UInt8](repeating: 0, count: data.count + blockSize)
    var length: Int32 = 0
    guard EVP_CipherInit_ex2(context, Self.algorithms[name + suffix]?.pointer, key, iv, encrypting ? 1 : 0, nil) == 1,
      EVP_CIPHER_CTX_set_padding(context, 0) == 1,
      EVP_CipherUpdate(context, &output, &length, data, Int32(clamping: data.count)) == 1
    else { throw CryptoError("use \(name)") }
    output.removeLast(output.count - Int(length))
    return output
  }

  private static let algorithms = Dictionary(
    uniqueKeysWithValues: ["AES-128", "AES-192", "AES-256", "DES-EDE3"].flatMap { ["\($0)-ECB", "\($0)-CBC"] }
      .map { (name: String) in (name, FetchedAlgorithm(pointer: EVP_CIPHER_fetch(nil, name, nil))) })
}
