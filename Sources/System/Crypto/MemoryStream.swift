import CRigOpenSSL

/// Runs OpenSSL's decoders and encoders over bytes.
enum MemoryStream {
  static func decode(
    _ bytes: [UInt8], pem: (OpaquePointer) -> OpaquePointer?, der: (OpaquePointer) -> OpaquePointer?
  ) -> OpaquePointer? {
    bytes.withUnsafeBytes { buffer in
      guard let stream = BIO_new_mem_buf(buffer.baseAddress, Int32(clamping: buffer.count)) else { return nil }
      defer { BIO_free(stream) }
      let sequenceTag: UInt8 = 0x30
      return bytes.first == sequenceTag ? der(stream) : pem(stream)
    }
  }

  static func encode(_ subject: String, with write: (OpaquePointer) -> Int32) throws(CryptoError) -> [UInt8] {
    let stream = BIO_new(BIO_s_mem())
    defer { BIO_free(stream) }
    guard let stream, write(stream) > 0 else { throw CryptoError("encode \(subject)") }
    var bytes = [UInt8](repeating: 0, count: BIO_ctrl_pending(stream))
    BIO_read(stream, &bytes, Int32(clamping: bytes.count))
    return bytes
  }
}
