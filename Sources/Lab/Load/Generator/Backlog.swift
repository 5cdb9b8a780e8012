import RigPOSIX

/// How long a tap that is due may wait for a reader.
///
/// A short queue is a stall, which must show in the latency. A queue that stands is more load than the rig can take,
/// and waiting would only make every tap late.
struct Backlog {
  private static let longestStall = Duration.seconds(2).nanoseconds
  private static let waitUnderOverload = Duration.milliseconds(100).nanoseconds

  /// Readers that come free together can empty the queue for a moment, which is not the end of an overload.
  private static let calmAfterOverload = Duration.seconds(1)

  private let fixedWait: Int64?
  private var since: Instant?
  private var overloadEnds = Instant.zero

  init(longestWait: Duration?) { fixedWait = longestWait?.nanoseconds }

  var isStanding: Bool { since != nil }

  mutating func clear() { since = nil }

  mutating func noteRefusal(now: Instant) { overloadEnds = now + Self.calmAfterOverload }

  /// The tap that was due then cannot start. Returns when it is to be refused.
  mutating func hold(_ due: Instant) -> Instant {
    let since = since ?? due
    self.since = since
    if let fixedWait { return due.adding(nanoseconds: fixedWait + 1) }
    return max(endOfPatience(since), due.adding(nanoseconds: Self.waitUnderOverload + 1))
  }

  /// Taps that were due before this are refused.
  func cutoff(now: Instant) -> Instant {
    guard let since else { return .zero }
    if let fixedWait { return now.adding(nanoseconds: -fixedWait) }
    return now < endOfPatience(since) ? .zero : now.adding(nanoseconds: -Self.waitUnderOverload)
  }

  private func endOfPatience(_ since: Instant) -> Instant {
    since < overloadEnds ? since : since.adding(nanoseconds: Self.longestStall)
  }
}
