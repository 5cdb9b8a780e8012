import RigSimulation
import Testing

/// `.build/debug/taprig-simulate SEED 1 10000` replays a seed that fails here.
@Suite(.serialized) struct SimulationTests {
  @Test("G1 to G7 hold through a million random steps") func noBreach() throws {
    let lab = try Lab()
    var totals: [String: Int] = [:]
    for seed: UInt64 in 0..<100 {
      totals.merge(try Simulation(lab, seed: seed).run(steps: 10_000), uniquingKeysWith: +)
    }
    let events = [
      "faults", "presentments", "endings", "payments", "counters", "commands to phones", "commands to apps",
      "wired commands",
    ]
    for event in events { #expect(totals[event, default: 0] >= 100, "too few \(event) for the run to mean much") }
  }

  @Test("G3 is breached when an epoch check is taken away", arguments: Simulation.Sabotage.allCases)
  func breachIsFound(sabotage: Simulation.Sabotage) throws {
    let lab = try Lab()
    let breach = #expect(throws: Breach.self) {
      for seed: UInt64 in 0..<100 {
        _ = try Simulation(lab, seed: seed, sabotage: sabotage).run(steps: 10_000)
      }
    }
    #expect(["G1", "G3"].contains(breach?.guarantee))
  }

  @Test func aSeedReplaysItsRun() throws {
    let lab = try Lab()
    #expect(try Simulation(lab, seed: 7).run(steps: 3000) == Simulation(lab, seed: 7).run(steps: 3000))
  }
}
