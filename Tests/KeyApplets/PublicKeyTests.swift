import FoundationEssentials
import RigCrypto
import RigISO7816
import Testing

@Suite struct PublicKeyTests {
  @Test func theExampleOfRFC6979Verifies() throws {
    let scalar = try bytes("C9AFA9D845BA75166B5C215767B1D6934E50C3DB36E89B127B8A622B120F6721")
    let key = try ECPrivateKey(curve: .p256, scalar: scalar).publicKey
    #expect(key.x.hex == "60FED4BA255A9D31C961EB74C6356D68C049B8923B61FA6CE669622E60F29FB6")
    let signature = try bytes(
      """
      3046 022100EFD48B2AACB6A8FD1140DD9CD45E81D69D2C877B56AAF991C34D0EA84EAF3716
      022100F7CB1C942D657C41D436C7A1B6E29F65F3E900DBB9AFF4064DC4AB2F843ACDA8
      """)
    #expect(try key.isValidSignature(signature, ofHash: Digest.sha256.hash(ascii("sample"))))
    #expect(try !key.isValidSignature(signature, ofHash: Digest.sha256.hash(ascii("test"))))
  }

  @Test(arguments: [EllipticCurve.p256, .p384]) func keysSurviveEveryEncoding(curve: EllipticCurve) throws {
    let key = try ECPrivateKey.generate(on: curve)
    let copies = try [
      ECPrivateKey(pemOrDER: key.pem()).publicKey, ECPrivateKey(pemOrDER: key.der()).publicKey,
      ECPrivateKey(curve: curve, scalar: key.scalar()).publicKey, ECPublicKey(pemOrDER: key.publicKey.pem()),
      ECPublicKey(pemOrDER: key.publicKey.der()), ECPublicKey(curve: curve, point: key.publicKey.point),
    ]
    #expect(copies.allSatisfy { $0.point == key.publicKey.point })
  }

  @Test(arguments: [0x00, 0xFF] as [UInt8]) func numbersOutsideTheGroupAreRefused(filler: UInt8) {
    #expect(throws: CryptoError.self) { try ECPrivateKey(curve: .p256, scalar: Array(repeating: filler, count: 32)) }
    #expect(throws: CryptoError.self) {
      try ECPublicKey(curve: .p256, point: [4] + Array(repeating: filler, count: 64))
    }
    #expect(throws: CryptoError.self) { try Certificate(pemOrDER: [0x30, filler]) }
  }

  @Test func aChainOfMixedKeysVerifiesOnlyWholeAndInDate() throws {
    let rootKey = try AnyPrivateKey.ec(.generate(on: .p384))
    let middleKey = try AnyPrivateKey.rsa(.generate(bits: 2048))
    let leafKey = try AnyPrivateKey.ec(.generate(on: .p256))
    let root = try CertificateDraft(subject: ["O": "TapRig", "CN": "Root"], role: .authority()).selfSigned(
      with: rootKey)
    let middle = try CertificateDraft(subject: ["CN": "Middle"], role: .authority(pathLength: 0))
      .signed(for: middleKey.publicKey, by: root, with: rootKey)
    let draft = CertificateDraft(
      subject: ["CN": "Lëaf"], role: .leaf(usage: [.keyAgreement]), extensions: ["1.2.3": [5, 0]])
    let leaf = try Certificate(pemOrDER: draft.signed(for: leafKey.publicKey, by: middle, with: middleKey).pem())
    let day = Date(timeIntervalSince1970: 1_800_000_000)

    try leaf.verify(against: root, through: [middle], at: day)
    #expect([leaf.subject, middle.issuer] == ["CN=Lëaf", "CN=Root,O=TapRig"])
    #expect(leaf.extensionValue(oid: "1.2.3") == [5, 0])
    #expect(leaf.extensionValue(oid: "1.2.4") == nil)
    #expect(middle.publicKey.rsa?.modulus.count == 256 && middle.publicKey.ec == nil)
    #expect(throws: CryptoError.self) { try leaf.verify(against: root, at: day) }
    #expect(throws: CryptoError.self) {
      try leaf.verify(against: root, through: [middle], at: day.addingTimeInterval(1e9))
    }
    #expect(throws: CryptoError.self) { try draft.signed(for: leafKey.publicKey, by: root, with: middleKey) }
    let underLeaf = try CertificateDraft(subject: ["CN": "x"]).signed(for: rootKey.publicKey, by: leaf, with: leafKey)
    #expect(throws: CryptoError.self) { try underLeaf.verify(against: root, through: [middle, leaf], at: day) }
  }
}
