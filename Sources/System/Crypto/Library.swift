import CRigOpenSSL

enum Library {
  /// Call it before anything that may be the process's first use of OpenSSL. Left to start itself, OpenSSL frees its
  /// tables in `exit`, under any thread that is still using them.
  static func start() { _ = isStarted }

  private static let isStarted = OPENSSL_init_crypto(UInt64(OPENSSL_INIT_NO_ATEXIT), nil) == 1
}

/// An algorithm looked up once, since OpenSSL 3 otherwise searches for it on every use. It is immutable.
struct FetchedAlgorithm: @unchecked Sendable {
  /// Nil where OpenSSL's configuration lacks the algorithm, which makes each use of it fail.
  let pointer: OpaquePointer?

  init(digest name: String) {
    Library.start()
    pointer = EVP_MD_fetch(nil, name, nil)
  }

  init(cipher name: String) {
    Library.start()
    pointer = EVP_CIPHER_fetch(nil, name, nil)
  }
}
