/// Counts nanoseconds in buckets that are under 0.4% wide, so memory stays fixed however long a run lasts.
package struct Histogram: Sendable {
  private static var fractionBits: Int { 8 }

  package private(set) var count = 0
  private(set) var sum = 0.0
  private(set) var largest: Int64 = 0
  private var buckets: [Int] = []

  package init() {}

  package mutating func record(_ nanoseconds: Int64) {
    let value = max(0, nanoseconds)
    let shift = max(0, 63 - Self.fractionBits - value.leadingZeroBitCount)
    let index = shift << Self.fractionBits + Int(value >> shift)
    if index >= buckets.count { grow(to: (shift + 2) << Self.fractionBits) }
    buckets[index] += 1
    count += 1
    sum += Double(value)
    largest = max(largest, value)
  }

  package mutating func add(_ other: Histogram) {
    guard other.count > 0 else { return }
    grow(to: other.buckets.count)
    for index in other.buckets.indices { buckets[index] += other.buckets[index] }
    (count, sum, largest) = (count + other.count, sum + other.sum, max(largest, other.largest))
  }

  /// The top of the bucket that holds this share of the values. Zero when there are none.
  package func nanoseconds(atQuantile quantile: Double) -> Int64 { nanoseconds(atQuantiles: [quantile])[0] }

  /// The quantiles must be in ascending order.
  func nanoseconds(atQuantiles quantiles: [Double]) -> [Int64] {
    var (index, seen) = (0, 0)
    return quantiles.map { quantile in
      guard count > 0 else { return 0 }
      // A product such as 100 × 0.07 comes out a hair above the whole number.
      let rank = min(count, max(1, Int((Double(count) * quantile - 1e-6).rounded(.up))))
      while seen < rank { (seen, index) = (seen + buckets[index], index + 1) }
      return top(of: index - 1)
    }
  }

  /// The buckets that hold anything, the lowest first.
  var occupied: [(nanoseconds: Int64, count: Int)] {
    buckets.indices.filter { buckets[$0] > 0 }.map { (top(of: $0), buckets[$0]) }
  }

  private func top(of index: Int) -> Int64 {
    let shift = max(0, index >> Self.fractionBits - 1)
    return min(largest, Int64(index - shift << Self.fractionBits) << shift | (1 << shift - 1))
  }

  private mutating func grow(to length: Int) { buckets += repeatElement(0, count: max(0, length - buckets.count)) }
}

extension Sequence<Histogram> {
  var merged: Histogram { reduce(into: Histogram()) { $0.add($1) } }
}
