package struct LoadReport: Encodable, Sendable {
  /// In microseconds.
  package struct Latency: Encodable, Sendable {
    package let p50: Double
    package let p99: Double
    package let p999: Double
    package let max: Double

    init(_ histogram: Histogram) {
      func microseconds(_ quantile: Double) -> Double { Double(histogram.nanoseconds(atQuantile: quantile) / 100) / 10 }
      (p50, p99, p999, max) = (microseconds(0.5), microseconds(0.99), microseconds(0.999), microseconds(1))
    }

    var text: String { "p50 \(p50), p99 \(p99), p99.9 \(p999), max \(max) µs" }
  }

  package let seconds: Double
  package let readers: Int
  package let apdus: Int
  package let taps: Int
  package let apdusPerSecond: Double
  package let tapsPerSecond: Double
  package let latencyUs: Latency
  /// From when a tap should have started, so that a stall is not hidden.
  package let tapLatencyUs: Latency
  package let errors: Int
  package let errorsByCause: [String: Int]

  init(elapsed: Duration, readers: Int, commands: Histogram, taps: Histogram, errorsByCause: [String: Int]) {
    let seconds = Swift.max(elapsed / .seconds(1), 1e-9)
    (self.seconds, self.readers, apdus, self.taps) = (
      (seconds * 1000).rounded() / 1000, readers, commands.count, taps.count
    )
    apdusPerSecond = (Double(commands.count) / seconds * 10).rounded() / 10
    tapsPerSecond = (Double(taps.count) / seconds * 10).rounded() / 10
    (latencyUs, tapLatencyUs) = (Latency(commands), Latency(taps))
    (errors, self.errorsByCause) = (errorsByCause.values.reduce(0, +), errorsByCause)
  }

  package var text: String {
    let lines = [
      "\(readers) readers for \(seconds) s", "APDUs:  \(apdus) (\(apdusPerSecond) a second); \(latencyUs.text)",
      "Taps:   \(taps) (\(tapsPerSecond) a second); \(tapLatencyUs.text)", "Errors: \(errors)",
    ]
    return (lines + errorsByCause.sorted { $0.value > $1.value }.map { "  \($0.value)  \($0.key)" }).joined(
      separator: "\n")
  }
}
