import RigAppLink

/// What the reader sessions have in common.
open class NFCReaderSession: NSObject {
  /// Whether the phone has NFC.
  open class var readingAvailable: Bool { AppLink.current.abilities.hasNFC }

  override init() {}
}
