import RigLoad
import RigPOSIX
import Testing

private func times(_ stages: [Profile.Stage], _ spacing: Arrivals.Spacing) -> [Double] {
  var arrivals = Arrivals(Profile(stages), spacing: spacing, seed: 3, from: at(0))
  var times: [Double] = []
  while arrivals.next != .never {
    times.append((arrivals.next - at(0)) / .seconds(1))
    arrivals.advance()
  }
  return times
}

@Test func rampsAndPausesHaveAsManyArrivalsAsTheirArea() {
  let stages = [
    Profile.Stage(seconds: 2, from: 0, to: 100), Profile.Stage(seconds: 1, from: 0),
    Profile.Stage(seconds: 2, from: 100, to: 0),
  ]
  let times = times(stages, .constant)
  let counts = (0..<5).map { second in times.count { Int($0) == second } }
  #expect(counts == [25, 75, 0, 75, 25])
  #expect(times == times.sorted())
}

@Test func poissonGapsAreExponential() {
  let times = times([Profile.Stage(seconds: 20, from: 1000)], .poisson)
  #expect(abs(times.count - 20_000) < 450)
  let longGaps = zip(times, times.dropFirst()).count { $1 - $0 > 0.001 }
  #expect(abs(Double(longGaps) / Double(times.count) - 0.3679) < 0.012)
}

@Test(arguments: [
  ("rate: fast", "line 1: 'rate' must be a number from 0 to 10000000, not 'fast'"),
  ("rate: nan", "'rate' must be a number"), ("rate: 0", "never above 0"), ("duration: 30", "a time with its unit"),
  ("torn: 5", "a share such as 2%"), ("torn: 1", "a share such as 2%"), ("think: [3s, 1s]", "the least and the most"),
  ("raeders: 4", "did you mean 'readers'"), ("version: 2", "must be 1"), ("readers: 1001", "'echo' has 1000"),
  ("arrivals: poisson", "only to a run with a rate"), ("thresholds: [p99<5]", "a time with its unit"),
  ("rate: 5\nstages: [{duration: 1s, rate: 5}]", "cannot go with 'stages'"),
  ("stages: [{duration: 1s, rate: 5}, {duration: 1s, readers: 5}]", "every stage has"),
])
func aBadPlanIsRefusedByName(yaml: String, complaint: String) {
  let error = #expect(throws: (any Error).self) { try draft(yaml).plan(for: devices()) }
  #expect(error.map { "\($0)" }?.contains(complaint) == true)
}

@Test(arguments: [
  ("[]", "1 to 200 entries"), ("[{device: ehco, script: echo}]", "did you mean 'echo'"),
  ("[{device: echo, script: echo}, {device: echo-3, script: echo}]", "share a device"),
  ("[{device: echo, script: echo}, {device: echo, script: echo}]", "already a scenario named 'echo'"),
  ("[{device: echo, script: ndef}]", "has no ndef applet"),
  ("[{device: echo, script: echo, amount: 3}]", "not a key here"),
  ("[{device: phones, script: echo, card: visa}]", "no Wallet card named 'visa'"),
])
func aBadMixIsRefusedByName(mix: String, complaint: String) {
  let error = #expect(throws: (any Error).self) { try draft("", mix: mix).plan(for: devices()) }
  #expect(error.map { "\($0)" }?.contains(complaint) == true)
}

/// 100 taps of two commands, at 100 µs a command, and 10 more that fail.
private func sampleReport() throws -> LoadReport {
  var bench = try Bench(draft("rate: 110\nduration: 1s"))
  let echo = bench.answer
  var failures = 10
  bench.answer = { command in
    failures -= 1
    return failures >= 0 ? [0x6F, 0x00] : echo(command)
  }
  return bench.run()
}

@Test(arguments: [
  ("p99<5ms", true), ("P99.9 <= 100 us", true), ("p99<100us", false), ("tap.p50>=0.2ms", true),
  ("echo.max<150µs", false),
  ("errors==10", true), ("errors<9%", false), ("error_rate<0.1", true), ("rate>=100/s", true),
  ("apdus-per-second>210", false), ("issuer.p99<1s", false),
])
func thresholdsAreReadAsPeopleWriteThem(text: String, isMet: Bool) throws {
  var report = try sampleReport()
  report.judge(by: [try Threshold(text)])
  #expect(report.thresholds.map(\.met) == [isMet])
  #expect(report.passed == (isMet && text.hasPrefix("error")))
}

@Test(arguments: [
  "p99", "p99<", "p99<5", "p98<5ms", "<5ms", "errors<-1", "error_rate<5", "rate>inf", "tap.errors<1", "ehco.p99<1s",
])
func anUnclearThresholdIsRefused(text: String) {
  #expect(throws: (any Error).self) { try Threshold(text).check(scenarios: ["echo"]) }
}

@Test(arguments: [0.5, 3, 100, 4321, 2e7]) func theSearchEndsJustUnderTheLimit(limit: Double) {
  var search = RateSearch(from: 100)
  var trials = 0
  while let rate = search.next, trials < 100 {
    search.record(passed: rate <= limit)
    trials += 1
  }
  let reachable = min(limit, LoadPlan.highestRate)
  #expect(trials <= 20)
  #expect(search.highestPassed.map { $0 <= reachable && $0 >= reachable / 1.05 } ?? (limit < 1))
}
