import CRigPCSC

/// A failed PC/SC call, worded for a person.
package struct PCSCError: Error, CustomStringConvertible {
  private let code: UInt32
  package let description: String

  /// The card was removed, reset or stopped answering, and the reader is still there.
  package var isCardGone: Bool {
    // SCARD_E_NO_SMARTCARD, SCARD_E_NOT_TRANSACTED, and SCARD_W_UNRESPONSIVE_CARD to SCARD_W_REMOVED_CARD.
    code == 0x8010_000C || code == 0x8010_0016 || (0x8010_0066...0x8010_0069).contains(code)
  }

  var isTimeout: Bool { code == 0x8010_000A }
  var isNoReaders: Bool { code == 0x8010_002E }

  static func unknownReader(_ description: String) -> Self { Self(code: 0x8010_0009, description: description) }

  /// `action` continues "cannot".
  static func check(_ result: Int, _ action: @autoclosure () -> String) throws(PCSCError) {
    guard result != 0 else { return }
    let code = UInt32(truncatingIfNeeded: result)
    let reason =
      code == 0x8010_001D
      ? "pcscd is not running" : String(String(cString: pcsc_stringify_error(result)).prefix { $0 != "." })
    throw PCSCError(code: code, description: "cannot \(action()): \(reason)")
  }
}
