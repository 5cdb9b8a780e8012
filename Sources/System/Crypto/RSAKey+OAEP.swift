import CRigOpenSSL

/// RSAES-OAEP with SHA-256, MGF1 with SHA-256, and an empty label.
extension RSAKey {
  package func encryptOAEP(_ message: [UInt8]) throws(CryptoError) -> [UInt8] {
    try KeyHandle(sharing: handle).output("encrypt with RSA-OAEP") { context, output, length in
      EVP_PKEY_encrypt_init(context) == 1 && Self.chooseOAEP(in: context)
        && EVP_PKEY_encrypt(context, &output, &length, message, message.count) == 1
    }
  }

  package func decryptOAEP(_ ciphertext: [UInt8]) throws(CryptoError) -> [UInt8] {
    try KeyHandle(sharing: handle).output("decrypt with RSA-OAEP") { context, output, length in
      EVP_PKEY_decrypt_init(context) == 1 && Self.chooseOAEP(in: context)
        && EVP_PKEY_decrypt(context, &output, &length, ciphertext, ciphertext.count) == 1
    }
  }

  private static func chooseOAEP(in context: OpaquePointer) -> Bool {
    EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_OAEP_PADDING) > 0
      && EVP_PKEY_CTX_set_rsa_oaep_md(context, Digest.sha256.algorithm) > 0
      && EVP_PKEY_CTX_set_rsa_mgf1_md(context, Digest.sha256.algorithm) > 0
  }
}
