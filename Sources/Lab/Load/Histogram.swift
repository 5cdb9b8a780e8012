/// Counts nanoseconds in buckets that are under 0.4% wide, so memory stays fixed however long a run lasts.
package struct Histogram {
  private static let fractionBits = 8

  package private(set) var count = 0
  private var largest: Int64 = 0
  private var buckets = [Int](repeating: 0, count: (64 - fractionBits) << fractionBits)

  package init() {}

  package mutating func record(_ nanoseconds: Int64) {
    let value = max(0, nanoseconds)
    let shift = max(0, 63 - Self.fractionBits - value.leadingZeroBitCount)
    buckets[shift << Self.fractionBits + Int(value >> shift)] += 1
    count += 1
    largest = max(largest, value)
  }

  /// The top of the bucket that holds this share of the values. Zero when there are none.
  package func nanoseconds(atQuantile quantile: Double) -> Int64 {
    var wanted = max(1, Int((Double(count) * quantile).rounded(.up)))
    for (index, bucket) in buckets.enumerated() {
      wanted -= bucket
      guard wanted <= 0 else { continue }
      let shift = max(0, index >> Self.fractionBits - 1)
      return min(largest, Int64(index - shift << Self.fractionBits) << shift | (1 << shift - 1))
    }
    return 0
  }
}
