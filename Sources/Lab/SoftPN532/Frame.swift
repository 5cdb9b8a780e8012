import RigISO7816

/// The frames of a PN532's serial line.
package enum Frame: Equatable {
  /// From the host it cancels the pending command. From the chip it confirms one.
  case acknowledgement
  /// The direction byte, a code, and parameters or data.
  case body([UInt8])

  static let syntaxError = Frame.body([0x7F])

  package var bytes: [UInt8] {
    guard case .body(let body) = self else { return [0x00, 0x00, 0xFF, 0x00, 0xFF, 0x00] }
    // nfcpy mistakes a length of FF for the mark of an extended frame, so 255 bytes go in one.
    let isExtended = body.count >= 255
    let length = UInt16(truncatingIfNeeded: body.count).bigEndianBytes.suffix(isExtended ? 2 : 1)
    var bytes: [UInt8] = isExtended ? [0x00, 0x00, 0xFF, 0xFF, 0xFF] : [0x00, 0x00, 0xFF]
    bytes += length
    bytes.append(length.checksum)
    bytes += body
    bytes += [body.checksum, 0x00]
    return bytes
  }
}

/// Finds frames in what a host writes. Wake-up bytes, padding and damaged frames are passed over.
package struct FrameParser {
  private static let maximumBodyLength = 265

  private var buffer: [UInt8] = []

  package init() {}

  package mutating func append(_ bytes: [UInt8]) { buffer += bytes }

  package mutating func next() -> Frame? {
    while let start = buffer.indices.dropLast().first(where: { buffer[$0] == 0x00 && buffer[$0 + 1] == 0xFF }) {
      buffer.removeFirst(start)
      guard buffer.count >= 4 else { return nil }
      if buffer[2] == 0x00, buffer[3] == 0xFF {
        buffer.removeFirst(4)
        return .acknowledgement
      }
      let length = buffer[2] == 0xFF && buffer[3] == 0xFF ? 4..<6 : 2..<3
      let bodyStart = length.upperBound + 1
      guard buffer.count >= bodyStart else { return nil }
      let count = Int(bigEndianBytes: buffer[length])
      if buffer[length].checksum == buffer[length.upperBound], count <= Self.maximumBodyLength {
        guard buffer.count > bodyStart + count else { return nil }
        let body = Array(buffer[bodyStart..<bodyStart + count])
        if body.checksum == buffer[bodyStart + count] {
          buffer.removeFirst(bodyStart + count + 1)
          return .body(body)
        }
      }
      buffer.removeFirst(2)
    }
    buffer = buffer.last == 0x00 ? [0x00] : []
    return nil
  }
}

extension Sequence<UInt8> {
  /// The byte that brings the sum to zero.
  fileprivate var checksum: UInt8 { 0 &- reduce(0, &+) }
}
