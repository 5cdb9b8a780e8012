import FoundationEssentials
import Glibc
import RigISO7816
import RigPOSIX

/// Writes exchanges as Wireshark's "exported PDU" packets, which name their dissector and so need no settings there.
package struct PcapWriter {
  private static let exportedPDU: UInt32 = 252
  private static let (dissectorTag, directionTag): (UInt16, UInt16) = (12, 35)

  private let file: Descriptor

  package init(path: String) throws(SystemError) {
    file = try Descriptor(path: path, flags: O_WRONLY | O_CREAT | O_TRUNC)
    let (magic, version, snapshotLength): (UInt32, UInt32, UInt32) = (0xA1B2_C3D4, 0x0002_0004, 0x0004_0000)
    try file.write([magic, version, 0, 0, snapshotLength, Self.exportedPDU].flatMap(\.bigEndianBytes))
  }

  package func write(_ lines: [TraceLine]) throws(SystemError) {
    var bytes: [UInt8] = []
    for line in lines {
      guard let command = line.command else { continue }
      bytes += Self.packet(command.unmaskedBytes, direction: 0, at: line.date)
      guard let response = line.response else { continue }
      bytes += Self.packet(
        response.unmaskedBytes, direction: 1, at: line.date + Double(line.microseconds?.total ?? 0) / 1e6)
    }
    try file.write(bytes)
  }

  private static func packet(_ apdu: [UInt8], direction: UInt32, at date: Date) -> [UInt8] {
    func option(_ tag: UInt16, _ value: [UInt8]) -> [UInt8] {
      tag.bigEndianBytes + UInt16(value.count).bigEndianBytes + value
    }
    let body = [
      option(dissectorTag, Array("iso7816\0".utf8)), option(directionTag, direction.bigEndianBytes), option(0, []),
      apdu,
    ].flatMap(\.self)
    let microseconds = Int64(date.timeIntervalSince1970 * 1e6)
    let header = [microseconds / 1_000_000, microseconds % 1_000_000, Int64(body.count), Int64(body.count)]
    return header.flatMap { UInt32(truncatingIfNeeded: $0).bigEndianBytes } + body
  }
}
