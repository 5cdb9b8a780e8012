/// Looks for the highest rate that passes: it doubles until a trial fails, and then halves the gap.
package struct RateSearch {
  private static let precision = 1.05
  private static let lowestRate = 1.0

  /// The rate to try, or nil once the search is over.
  package private(set) var next: Double?
  package private(set) var highestPassed: Double?
  private var lowestFailed: Double?

  package init(from rate: Double) { next = rate }

  package mutating func record(passed: Bool) {
    guard let rate = next else { return }
    if passed { highestPassed = rate } else { lowestFailed = rate }
    switch (highestPassed, lowestFailed) {
    case (let low?, let high?):
      let middle = (low * high).squareRoot()
      next = high / low > Self.precision ? middle.rounded(places: middle < 100 ? 6 : 0) : nil
    case (_, nil): next = rate < LoadPlan.highestRate ? min(LoadPlan.highestRate, rate * 2) : nil
    case (nil, _): next = rate > Self.lowestRate ? max(Self.lowestRate, rate / 4) : nil
    }
  }
}
