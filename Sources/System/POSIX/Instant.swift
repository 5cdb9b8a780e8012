import Glibc

/// A reading of the monotonic clock. All processes of one machine agree on it.
@usableFromInline package struct Instant: Hashable, Comparable, Sendable, Codable, RawRepresentable {
  /// Nanoseconds.
  @usableFromInline package let rawValue: Int64

  @inlinable package init(rawValue: Int64) { self.rawValue = rawValue }

  @inlinable package static var zero: Instant { Instant(rawValue: 0) }
  @inlinable package static var never: Instant { Instant(rawValue: .max) }

  package static var now: Instant {
    var time = timespec()
    clock_gettime(CLOCK_MONOTONIC, &time)
    return Instant(rawValue: Int64(time.tv_sec) * 1_000_000_000 + Int64(time.tv_nsec))
  }

  @inlinable package static func == (left: Self, right: Self) -> Bool { left.rawValue == right.rawValue }
  @inlinable package static func < (left: Self, right: Self) -> Bool { left.rawValue < right.rawValue }
  @inlinable package static func - (left: Self, right: Self) -> Duration {
    .nanoseconds(left.rawValue &- right.rawValue)
  }
  @inlinable package static func + (left: Self, right: Duration) -> Self { left.adding(nanoseconds: right.nanoseconds) }

  /// For the hot path, where dividing a `Duration` would cost more than the rest of the work.
  @inlinable package func adding(nanoseconds: Int64) -> Self {
    let (sum, overflowed) = rawValue.addingReportingOverflow(nanoseconds)
    return overflowed ? .never : Instant(rawValue: sum)
  }
}

extension Duration {
  @inlinable package var nanoseconds: Int64 { Int64(clamping: attoseconds / 1_000_000_000) }
  @inlinable package var milliseconds: Int64 { nanoseconds / 1_000_000 }
}
