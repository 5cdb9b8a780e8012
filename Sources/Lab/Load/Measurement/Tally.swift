import RigPOSIX

/// A run's measurements. Events go into `window`, which is closed about once a second into the total and the timeline.
package struct Tally {
  /// Past this, neighbouring samples are joined, so that a run of any length has a report of bounded size.
  private static let mostSamples = 2000
  /// A last window that is shorter would give a wild rate, so it joins the one before.
  private static let shortestSample = 0.25

  var window = Counts()
  private(set) var total = Counts()
  private(set) var timeline: [LoadReport.Sample] = []
  /// Seconds from the start to the end of the last closed window.
  private(set) var seconds = 0.0
  private var secondsInSample = 1.0

  package init() {}

  /// - Parameter offered: How many taps an open loop should have started in the window.
  @discardableResult package mutating func closeWindow(at end: Double, offered: Double? = nil) -> Counts {
    let closed = window
    window = closed.emptied
    total.add(closed)
    let sample = LoadReport.Sample(closed, from: seconds, to: max(seconds, end), offered: offered)
    seconds = max(seconds, end)
    if let last = timeline.last, last.seconds < secondsInSample * 0.75 || sample.seconds < Self.shortestSample {
      timeline[timeline.count - 1] = last.joined(with: sample)
    } else {
      timeline.append(sample)
    }
    if timeline.count == Self.mostSamples {
      timeline = stride(from: 0, to: timeline.count, by: 2).map { timeline[$0].joined(with: timeline[$0 + 1]) }
      secondsInSample *= 2
    }
    return closed
  }
}

/// A state machine that a `LoadGenerator` can drive and report on.
package protocol MeasuredMachine {
  var tally: Tally { get set }
  /// Nil until the rig has answered.
  var start: Instant? { get }
  /// When the last of its work was done. Nil while it runs.
  var finish: Instant? { get }
  /// Why the run cannot go on.
  var failure: (any Error)? { get }

  /// How many taps should have started in that time. Nil when they start as fast as they finish.
  func offeredTaps(from: Instant, to: Instant) -> Double?

  /// Starts no more taps. A second call gives up on those in flight.
  mutating func stop(now: Instant)

  /// Adds what only this kind of run knows.
  func describe(in report: inout LoadReport)
}

extension Instant {
  func seconds(since earlier: Instant) -> Double { Double(rawValue &- earlier.rawValue) / 1e9 }

  func adding(seconds: Double) -> Instant { seconds < 4e9 ? adding(nanoseconds: Int64(seconds * 1e9)) : .never }
}
