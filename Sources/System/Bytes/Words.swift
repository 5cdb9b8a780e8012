/// Whole little-endian words in and out of byte arrays, since a byte at a time is too slow for the hot path.
extension [UInt8] {
  @inlinable package func word(at offset: Int) -> UInt64 {
    precondition(offset >= 0 && offset <= count - 8)
    return withUnsafeBytes { UInt64(littleEndian: $0.loadUnaligned(fromByteOffset: offset, as: UInt64.self)) }
  }

  @inlinable package mutating func appendWords(_ first: UInt64, _ second: UInt64, _ third: UInt64, _ fourth: UInt64) {
    let words = (first.littleEndian, second.littleEndian, third.littleEndian, fourth.littleEndian)
    Swift.withUnsafeBytes(of: words) { append(contentsOf: $0) }
  }
}
