import Foundation

/// What a gate reads from the pass: one NDEF text record.
public struct Ticket: Sendable {
  private let text: String

  /// Nil for a text of more than 200 bytes, which would not fit one command.
  public init?(_ text: String) {
    guard text.utf8.count <= 200 else { return nil }
    self.text = text
  }

  /// Selects the NDEF file, and replaces its contents in one write.
  var commands: [Data] {
    let payload = Data("\u{02}en\(text)".utf8)
    let record = Data([0xD1, 0x01, UInt8(payload.count), 0x54]) + payload
    let file = Data([0x00, UInt8(record.count)]) + record
    return [
      Data([0x00, 0xA4, 0x00, 0x0C, 0x02, 0xE1, 0x04]), Data([0x00, 0xD6, 0x00, 0x00, UInt8(file.count)]) + file,
    ]
  }
}
