import RigISO7816

/// What a command is called in a report. Its data is never shown, since that may be a PIN.
package enum CommandName {
  private static let interindustry: [UInt8: String] = [
    0x20: "VERIFY", 0xA4: "SELECT", 0xB0: "READ BINARY", 0xB2: "READ RECORD", 0xC0: "GET RESPONSE", 0xCA: "GET DATA",
    0xCB: "GET DATA", 0xD6: "UPDATE BINARY",
  ]
  private static let proprietary: [UInt8: String] = [
    0xA8: "GET PROCESSING OPTIONS", 0xAE: "GENERATE AC", 0xCA: "GET DATA", 0xEE: "ECHO",
  ]

  package static func of(_ command: [UInt8]) -> String {
    guard command.count >= 4, let name = (command[0] < 0x80 ? interindustry : proprietary)[command[1]] else {
      return command.prefix(command.count >= 4 ? 2 : 1).hex
    }
    return name
  }
}
