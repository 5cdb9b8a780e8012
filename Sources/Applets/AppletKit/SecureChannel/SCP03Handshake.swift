/// The card's side of SCP03's mutual authentication.
struct SCP03Handshake {
  static let challengeLength = 8

  private enum Derivation: UInt8 {
    case cardCryptogram = 0x00
    case hostCryptogram = 0x01
    case encryptionKey = 0x04
    case commandMACKey = 0x06
    case responseMACKey = 0x07
  }

  let keys: KeySet
  let hostChallenge: [UInt8]
  let cardChallenge: [UInt8]

  /// What follows the diversification data in the answer to INITIALIZE UPDATE.
  func cardAnswer() throws -> [UInt8] {
    let randomChallengeWithResponseProtection: UInt8 = 0x60
    let keyInformation = [keys.version, 0x03, randomChallengeWithResponseProtection]
    return try keyInformation + cardChallenge + cryptogram(.cardCryptogram)
  }

  /// Checks EXTERNAL AUTHENTICATE.
  func authenticate(_ command: CommandAPDU) throws -> SCP03Session {
    let level = SecurityLevel(rawValue: command.p1)
    guard level.isDefined, command.p2 == 0 else { throw StatusWord.incorrectParameters }
    guard command.data.count == 8 + SCP03Session.macLength else { throw StatusWord.wrongLength }
    var session = try SCP03Session(
      level: level, cipher: .aes(key: derive(.encryptionKey, from: keys.enc)),
      commandMAC: .aes(key: derive(.commandMACKey, from: keys.mac)),
      responseMAC: .aes(key: derive(.responseMACKey, from: keys.mac)), dataCipher: .aes(key: keys.dek))
    guard try session.verifyMAC(of: command).matchesSecret(cryptogram(.hostCryptogram)) else {
      throw StatusWord.verificationFailed
    }
    return session
  }

  private func cryptogram(_ purpose: Derivation) throws -> [UInt8] {
    try derive(purpose, from: derive(.commandMACKey, from: keys.mac), length: 8)
  }

  /// NIST SP 800-108 in counter mode, with AES-CMAC. The result is as long as the key unless a length is given.
  private func derive(_ purpose: Derivation, from key: [UInt8], length: Int? = nil) throws -> [UInt8] {
    let length = length ?? key.count
    let label = [UInt8](repeating: 0, count: 11) + [purpose.rawValue, 0x00] + UInt16(length * 8).bigEndianBytes
    let challenges = hostChallenge + cardChallenge
    let cipher = try BlockCipher.aes(key: key)
    let blocks = try (1...UInt8((length + 15) / 16)).flatMap { try cipher.cmac(label + [$0] + challenges) }
    return Array(blocks.prefix(length))
  }
}
