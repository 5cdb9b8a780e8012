import RigPOSIX

extension LoadGenerator {
  /// A trial whose typical tap waited longer for a reader, in microseconds, was falling behind.
  private static let longestTypicalWait = 20_000.0

  /// Runs the plan at one rate after another. Returns the report of the highest that met the thresholds, or else of the
  /// last that was tried.
  package func findMaximum(
    of plan: LoadPlan, within thresholds: [Threshold], onTrial: (LoadReport.Trial) -> Void
  ) throws -> LoadReport {
    var search = RateSearch(from: plan.rate ?? 1)
    var trials: [LoadReport.Trial] = []
    var best: LoadReport?
    while true {
      var trial = plan
      let rate = search.next ?? 1
      trial.pace = .open(Profile([Profile.Stage(seconds: plan.seconds, from: rate)]))
      var report = try run(trial)
      report.judge(by: thresholds)
      report.passed = report.passed && report.waitUs?.p50 ?? 0 <= Self.longestTypicalWait && !wasInterrupted
      if !wasInterrupted {
        trials.append(LoadReport.Trial(rate: rate, report))
        onTrial(LoadReport.Trial(rate: rate, report))
        search.record(passed: report.passed)
      }
      if report.passed { best = report }
      guard search.next == nil || wasInterrupted else { continue }
      report = best ?? report
      (report.search, report.interrupted) = (.init(maxRate: search.highestPassed, trials: trials), wasInterrupted)
      return report
    }
  }
}
