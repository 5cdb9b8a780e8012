import AppletKit

/// A door badge. It answers a reader's challenge with its number, a rising counter, and a MAC over all three.
struct Badge: Applet {
  static let typeName = "badge"
  let installation = Installation(aid: "F04241444745")
  private let firstNumber: UInt32
  private let siteKey: BlockCipher
  private let needsUser: Bool

  init(settings: Settings) throws {
    firstNumber = UInt32(try settings.required("number").integer(in: 1...999_999_999))
    siteKey = try .aes(key: settings.required("site_key").hex(count: 16...16))
    needsUser = try settings["needs_user"]?.bool() ?? false
  }

  /// INTERNAL AUTHENTICATE, with a challenge of 16 bytes.
  func process(_ command: CommandAPDU, in context: AppletContext) throws -> ResponseAPDU {
    guard command.cla == 0x00, command.ins == 0x88 else { throw StatusWord.instructionNotSupported }
    guard command.data.count == 16 else { throw StatusWord.wrongLength }
    guard !needsUser || context.authorization == .userAuthenticated else { throw StatusWord.securityStatusNotSatisfied }

    let used = UInt32(bigEndianBytes: try context.storage.read("counter") ?? [])
    guard used < .max else { throw StatusWord.conditionsNotSatisfied }
    let counter = (used + 1).bigEndianBytes
    context.storage.write(counter, to: "counter")

    let number = (firstNumber + UInt32(context.device.indexInGroup)).bigEndianBytes
    let mac = try BlockCipher.aes(key: siteKey.cmac(number)).cmac(command.data + number + counter)
    let proof = TLV(0x7C) {
      TLV(0x80, number)
      TLV(0x81, counter)
      TLV(0x82, mac)
    }
    return ResponseAPDU(proof.encoded)
  }
}
