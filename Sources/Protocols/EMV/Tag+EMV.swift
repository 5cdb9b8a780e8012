import RigISO7816

/// Values by tag, as a card or a terminal holds them during a tap.
package typealias DataObjects = [Tag: [UInt8]]

extension Tag {
  // Templates
  package static let directoryEntry: Tag = 0x61, fci: Tag = 0x6F, record: Tag = 0x70, responseFormat2: Tag = 0x77
  package static let responseFormat1: Tag = 0x80, commandTemplate: Tag = 0x83, fciProprietary: Tag = 0xA5
  package static let fciDiscretionary: Tag = 0xBF0C

  // Selection
  package static let aid: Tag = 0x4F, label: Tag = 0x50, fileName: Tag = 0x84, priority: Tag = 0x87
  package static let directorySFI: Tag = 0x88, kernel: Tag = 0x9F2A, pdol: Tag = 0x9F38, language: Tag = 0x5F2D
  package static let codeTable: Tag = 0x9F11, preferredName: Tag = 0x9F12, logEntry: Tag = 0x9F4D
  package static let capabilitiesInformation: Tag = 0x9F5D

  // The card's static data
  package static let track2: Tag = 0x57, pan: Tag = 0x5A, cardholder: Tag = 0x5F20, expiry: Tag = 0x5F24
  package static let effectiveDate: Tag = 0x5F25, issuerCountry: Tag = 0x5F28, panSequence: Tag = 0x5F34
  package static let aip: Tag = 0x82, afl: Tag = 0x94, cdol1: Tag = 0x8C, cdol2: Tag = 0x8D, cvmList: Tag = 0x8E
  package static let usageControl: Tag = 0x9F07, cardVersion: Tag = 0x9F08, cardCurrency: Tag = 0x9F42
  package static let defaultActionCode: Tag = 0x9F0D, denialActionCode: Tag = 0x9F0E, onlineActionCode: Tag = 0x9F0F
  package static let logFormat: Tag = 0x9F4F, formFactor: Tag = 0x9F6E

  // Offline authentication
  package static let caIndex: Tag = 0x8F, issuerCertificate: Tag = 0x90, issuerRemainder: Tag = 0x92
  package static let issuerExponent: Tag = 0x9F32, cardCertificate: Tag = 0x9F46, cardExponent: Tag = 0x9F47
  package static let cardRemainder: Tag = 0x9F48, signedTagList: Tag = 0x9F4A, dynamicSignature: Tag = 0x9F4B
  package static let cardAuthenticationData: Tag = 0x9F69

  // The card's data for one tap
  package static let iad: Tag = 0x9F10, lastOnlineATC: Tag = 0x9F13, cryptogram: Tag = 0x9F26, cid: Tag = 0x9F27
  package static let atc: Tag = 0x9F36, ctq: Tag = 0x9F6C, cardholderInteraction: Tag = 0xDF4B

  // The terminal's data
  package static let amount: Tag = 0x9F02, otherAmount: Tag = 0x9F03, terminalCountry: Tag = 0x9F1A, tvr: Tag = 0x95
  package static let currency: Tag = 0x5F2A, currencyExponent: Tag = 0x5F36, date: Tag = 0x9A, time: Tag = 0x9F21
  package static let transactionType: Tag = 0x9C, unpredictableNumber: Tag = 0x9F37, ttq: Tag = 0x9F66
  package static let terminalType: Tag = 0x9F35, terminalCapabilities: Tag = 0x9F33, cvmResults: Tag = 0x9F34
  package static let terminalVersion: Tag = 0x9F09
}

extension Tag {
  /// Reads one whole tag, written as hex.
  package init?(hex text: String) {
    guard var bytes = try? [UInt8](hex: text)[...], bytes.first != 0, let tag = try? Tag(consuming: &bytes),
      bytes.isEmpty
    else { return nil }
    self = tag
  }
}
