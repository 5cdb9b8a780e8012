import CRigOpenSSL

/// Runs OpenSSL's decoders and encoders over bytes.
enum MemoryStream {
  static func decode(
    _ bytes: [UInt8], pem: (OpaquePointer) -> OpaquePointer?, der: (OpaquePointer) -> OpaquePointer?
  ) -> OpaquePointer? {
    let sequenceTag: UInt8 = 0x30
    return bytes.first == sequenceTag ? decode(bytes, with: der) : decode(bytes, with: pem)
  }

  static func decode(_ bytes: [UInt8], with read: (OpaquePointer) -> OpaquePointer?) -> OpaquePointer? {
    Library.start()
    return bytes.withUnsafeBytes { buffer in
      guard let length = Int32(exactly: buffer.count), let stream = BIO_new_mem_buf(buffer.baseAddress, length) else {
        return nil
      }
      defer { BIO_free(stream) }
      guard let decoded = read(stream) else { return nil }
      // Forms that were tried first can leave errors, which would be given as the reason for a later failure.
      ERR_clear_error()
      return decoded
    }
  }

  static func encode(_ subject: String, with write: (OpaquePointer) -> Int32) throws(CryptoError) -> [UInt8] {
    let stream = BIO_new(BIO_s_mem())
    defer { BIO_free(stream) }
    guard let stream, write(stream) > 0 else { throw CryptoError("encode \(subject)") }
    var bytes = [UInt8](repeating: 0, count: BIO_ctrl_pending(stream))
    guard BIO_read(stream, &bytes, Int32(clamping: bytes.count)) == bytes.count else {
      throw CryptoError("encode \(subject)")
    }
    return bytes
  }
}
