import RigPOSIX
import RigSettings
import RigWire

/// How a reader came through one tear.
package struct TearResult: Encodable {
  package let step: Int
  /// `before` the card got the command, or `after` it had stored the command's writes.
  package let when: String
  /// What the reader made of the torn tap, and of the next.
  package let torn: String
  package let next: String
  package let recovered: Bool
}

extension Step {
  /// Runs the steps once to count the tap's commands. Then, for each side of each command, it tears the tap there and
  /// runs the steps twice: the first time their expectations may fail, and the second time they must hold.
  static func tearSweep(_ settings: Settings) throws -> Action {
    let (device, steps) = (try settings.required("device").text(), try list(settings.required("steps")))
    return { stage in
      func attempt() throws -> Mismatch? {
        stage.observed = "no verdict"
        defer { stage.withdrawAll() }
        do { try stage.perform(steps) } catch let failure as StepFailure { return failure.mismatch }
        return nil
      }
      let start = Instant.now
      try stage.perform(steps)
      stage.withdrawAll()
      stage.tapsSeenUntil = start
      guard let commands = try stage.lastTap(of: device)?.commands, commands > 0 else {
        throw Mismatch("the steps", expected: "a tap of \(device)", actual: "none")
      }
      var results: [TearResult] = []
      for step in 1...commands {
        for (effect, when) in [(Fault.Effect.tearBefore, "before"), (.tearAfter, "after")] {
          var fault = Fault(effect)
          (fault.device, fault.step, fault.times) = (device, step, 1)
          let id = try stage.add(fault)
          _ = try attempt()
          let torn = try stage.hits(of: id) > 0 ? stage.observed : "never reached that command"
          stage.clearFault(id)
          let failure = try attempt()
          let next = failure.map { "\($0.subject): \($0.actual)" } ?? stage.observed
          results.append(TearResult(step: step, when: when, torn: torn, next: next, recovered: failure == nil))
        }
      }
      stage.tears += results
      let failed = results.filter { !$0.recovered }.map { "\($0.when) command \($0.step)" }
      guard failed.isEmpty else {
        throw Mismatch("recovery", expected: "after every tear", actual: "none after \(failed.joined(separator: ", "))")
      }
    }
  }
}
