import RigISO7816

/// Names for commands and status words, as ISO 7816-4, EMV and GlobalPlatform use them. An applet may mean another thing.
package enum Meanings {
  private static let interindustry: [UInt8: String] = [
    0x20: "VERIFY", 0x24: "CHANGE REFERENCE DATA", 0x2C: "RESET RETRY COUNTER", 0x47: "GENERATE KEY PAIR",
    0x70: "MANAGE CHANNEL",
    0x84: "GET CHALLENGE", 0x87: "GENERAL AUTHENTICATE", 0x88: "INTERNAL AUTHENTICATE", 0xA4: "SELECT",
    0xB0: "READ BINARY",
    0xB2: "READ RECORD", 0xC0: "GET RESPONSE", 0xCA: "GET DATA", 0xCB: "GET DATA", 0xD6: "UPDATE BINARY",
    0xDB: "PUT DATA",
  ]
  private static let proprietary: [UInt8: String] = [
    0x50: "INITIALIZE UPDATE", 0x82: "EXTERNAL AUTHENTICATE", 0xA8: "GET PROCESSING OPTIONS", 0xAE: "GENERATE AC",
    0xC0: "GET RESPONSE", 0xCA: "GET DATA", 0xD8: "PUT KEY", 0xE2: "STORE DATA", 0xEA: "EXCHANGE RELAY RESISTANCE DATA",
    0xF2: "GET STATUS",
  ]
  private static let statuses: [StatusWord: String] = [
    .success: "success", .selectedFileDeactivated: "blocked", .wrongLength: "wrong length",
    .channelNotSupported: "no such channel",
    .securityStatusNotSatisfied: "not authenticated", .authenticationBlocked: "authentication blocked",
    .referenceDataNotUsable: "data not usable", .conditionsNotSatisfied: "conditions not satisfied",
    .commandNotAllowed: "not allowed",
    .wrongData: "wrong data", .functionNotSupported: "function not supported", .fileNotFound: "not found",
    .recordNotFound: "no such record", .notEnoughMemory: "no room", .incorrectParameters: "wrong P1 or P2",
    .referencedDataNotFound: "no such data", .wrongParameters: "wrong parameters",
    .instructionNotSupported: "unknown instruction",
    .classNotSupported: "unknown class", .noDiagnosis: "no diagnosis",
  ]

  package static func name(ofCommand bytes: [UInt8]) -> String? {
    guard let layout = CommandLayout(bytes[...]) else { return nil }
    if layout.isSelectByName { return "SELECT \(application(Array(bytes[layout.data])))" }
    return (layout.cla.isInterindustry ? interindustry : proprietary)[layout.ins]
  }

  package static func name(of status: StatusWord) -> String? {
    if status.sw1 == 0x61 { return "more data waits" }
    return status.sw1 == 0x63 && status.sw2 >= 0xC0 ? "\(status.sw2 & 0x0F) tries left" : statuses[status]
  }

  /// A directory's name is text, and any other is hex.
  static func application(_ name: [UInt8]) -> String {
    name.dropFirst().starts(with: "PAY.".utf8) && name.allSatisfy { (0x20...0x7E).contains($0) }
      ? String(decoding: name, as: UTF8.self) : name.hex
  }
}
