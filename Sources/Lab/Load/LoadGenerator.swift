import RigPOSIX
import RigTransport
import RigWire
import RigZeroMQ

package enum LoadGenerator {
  private static let connectionLimit = Duration.seconds(5)

  /// Runs on the calling thread, which must be the process's only one so far. Ctrl-C ends the run early, with a report.
  package static func run(_ plan: LoadPlan, script: any LoadScript, in directory: RigDirectory) throws -> LoadReport {
    let loop = try PollLoop()
    let stop = DescriptorWatch(try StopSignals().descriptor, on: loop)
    let switchboard = Switchboard(in: directory, on: loop)
    try switchboard.connect(to: .frontend, saying: Hello(.reader))
    var machine = LoadMachine(plan, script: script)
    let giveUp = Instant.now + connectionLimit
    while true {
      let now = Instant.now
      if stop.takeReadiness() {
        loop.remove(stop)
        machine.stop(now: now)
      }
      let next = switchboard.turn(&machine, now: now)
      if machine.isFinished { return machine.report }
      guard machine.start != nil || now < giveUp else { throw Failure(.unavailable, "the frontend is not answering") }
      loop.wait(until: machine.start == nil ? min(next, giveUp) : next)
    }
  }
}
