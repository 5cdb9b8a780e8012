import AppletKit
import Glibc
import RigEMV
import Testing

/// What the wrappers must do because of how OpenSSL works.
struct OpenSSLTests {
  @Test("OpenSSL stays usable while the process exits, as other threads need") func survivesExit() async {
    await #expect(processExitsWith: .success) {
      // Handlers run in reverse, so this one would run after OpenSSL's own.
      atexit { _exit((try? RSAKey.generate(bits: 512)) == nil ? 1 : 0) }
      _ = try [UInt8].random(count: 1)
      exit(2)
    }
  }

  @Test func threadsMayShareAKey() async throws {
    let key = try Vector.all()["rsa_keys"]["icc_k3"].rsaKey()
    try await withThrowingTaskGroup { group in
      for task: UInt8 in 1...4 {
        group.addTask {
          for round: UInt8 in 1...50 {
            let block = [task] + [UInt8](repeating: round, count: 127)
            #expect(throws: CryptoError.self) { try key.rawPublic([UInt8](repeating: 0xFF, count: 128)) }
            let recovered = try key.rawPublic(key.rawPrivate(block))
            #expect(recovered == block)
          }
        }
      }
      try await group.waitForAll()
    }
  }

  @Test func anErrorGivesNoEarlierCallsReason() throws {
    let key = try Vector.all()["rsa_keys"]["icc_k3"].rsaKey()
    _ = try RSAKey(privateDER: key.privateDER())
    #expect(refusal { try BlockCipher.aes(key: []) } == "cannot use an AES key of 0 bytes")
  }

  @Test(arguments: [-1, Int.max]) func aLengthThatOpenSSLCannotTakeIsRefused(count: Int) {
    #expect(throws: CryptoError.self) { try [UInt8].random(count: count) }
  }
}
