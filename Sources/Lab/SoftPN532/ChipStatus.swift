/// The byte that leads a chip's reply to a command that uses the field.
package struct ChipStatus: Equatable, Sendable {
  let byte: UInt8

  /// Only the error code is kept: libnfc aborts on bit `80`, and bit `40` says that more data follows.
  package init(_ code: UInt8) { byte = code & 0x3F }

  package static let success = Self(0x00)
  package static let noAnswer = Self(0x01)
  package static let badFormat = Self(0x13)
  package static let invalidState = Self(0x25)
  package static let released = Self(0x29)

  static let moreData: UInt8 = 0x40
}

/// The commands that the chip knows, by their names in its manual.
enum ChipCommand: UInt8 {
  case diagnose = 0x00
  case getFirmwareVersion = 0x02
  case readRegister = 0x06
  case writeRegister = 0x08
  case setSerialBaudRate = 0x10
  case setParameters = 0x12
  case samConfiguration = 0x14
  case powerDown = 0x16
  case rfConfiguration = 0x32
  case inDataExchange = 0x40
  case inCommunicateThru = 0x42
  case inDeselect = 0x44
  case inListPassiveTarget = 0x4A
  case inRelease = 0x52
  case inAutoPoll = 0x60
  case tgGetData = 0x86
  case tgInitAsTarget = 0x8C
  case tgSetData = 0x8E
  case tgSetMetaData = 0x94
}
