import Foundation

/// A member's points, and the commands by which a till reads and raises them.
public struct Account: Sendable {
  public let member: String
  public private(set) var points: UInt16 = 0

  public init(member: String) { self.member = member }

  /// `80 CA 00 00` gives the member's number. `80 10 00 00 01 N` adds N points, and gives the balance.
  mutating func answer(_ command: Data) -> Data {
    let bytes = Array(command)
    let success: [UInt8] = [0x90, 0x00]
    if bytes.starts(with: [0x00, 0xA4, 0x04]) { return Data(success) }
    if bytes.starts(with: [0x80, 0xCA, 0x00, 0x00]) { return Data(member.utf8) + success }
    guard bytes.starts(with: [0x80, 0x10, 0x00, 0x00, 0x01]), bytes.count > 5 else { return Data([0x6D, 0x00]) }
    points = UInt16(clamping: Int(points) + Int(bytes[5]))
    return Data([UInt8(points >> 8), UInt8(points & 0xFF)]) + success
  }
}
