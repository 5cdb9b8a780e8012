import RigPOSIX
import RigTrace
import RigTransport
import RigWire

package struct CaseResult {
  package let scenario: String
  package let file: String
  package let name: String
  package let time: Duration
  package let failure: StepFailure?
  /// The end of the case's trace, kept only if it failed.
  package let trace: [String]
  package let tears: [TearResult]

  /// Where it failed, and how.
  package var report: [String] {
    guard let failure else { return [] }
    let lines = [
      "\(file)\(failure.line.map { ", line \($0)" } ?? ""): \(failure.step): \(failure.mismatch.subject)",
      "  expected: \(failure.mismatch.expected)", "  actual:   \(failure.mismatch.actual)",
    ]
    return lines.map(\.printable) + (trace.isEmpty ? [] : ["trace:"] + trace.map { "  \($0)" })
  }
}

extension Scenario {
  private static let keptTraceEvents = 40

  /// Runs every case, also after one has failed, and reports each as it ends.
  package func run(in directory: RigDirectory, signals: StopSignals, report: (CaseResult) -> Void) throws {
    let listener = try TraceListener(in: directory, device: nil, isMasked: true)
    try listener.start()
    var trace: [TraceLine] = []
    let stage = Stage(in: directory, folder: self.directory, signals: signals)
    stage.whileWaiting = { trace = (trace + listener.drain()).suffix(Self.keptTraceEvents) }
    defer { stage.takeDown() }

    func perform(_ steps: [Step], named name: String, with variables: [String: String]) throws -> CaseResult {
      stage.whileWaiting()
      (trace, stage.variables) = ([], variables)
      let start = Instant.now
      var failure: StepFailure?
      do { try stage.perform(steps) } catch let error as StepFailure { failure = error }
      stage.whileWaiting()
      // The outline of each response's objects would bury the exchange.
      let lines = failure == nil ? [] : trace.flatMap { $0.lines.prefix(2) }
      return CaseResult(
        scenario: self.name, file: file, name: name, time: .now - start, failure: failure, trace: lines,
        tears: stage.tears)
    }

    let setup = try perform(setup, named: "setup", with: variables)
    guard setup.failure == nil else { return report(setup) }
    stage.endSetup()
    for each in cases {
      report(try perform(each.steps, named: each.name, with: each.variables))
      stage.reset()
    }
  }
}
