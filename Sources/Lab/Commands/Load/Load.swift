import RigBuiltinApplets
import RigConfig
import RigLoad
import RigPOSIX
import RigTransport

extension Command {
  static let load = Command(
    "load", usage: "--device NAME --script echo|pay|FILE --readers N [--rate TAPS_A_SECOND] --seconds S [--json]",
    summary: "Drive many simulated readers at once, and report rate and latency.",
    details: """
      Each reader has a device of its own, and keeps one command in flight. `echo` sends 40-byte commands in one long tap,
      and `pay` and a file repeat whole taps. The exit status is 1 if there was any error.
      """,
    options: [
      Option("device", "NAME", help: "A device, or a group made with `count`"),
      Option("script", "SCRIPT", help: "`echo` (the default), `pay`, or a file of commands as for `taprig apdu`"),
      Option("readers", "N", help: "How many readers (default: 1)"),
      Option("rate", "TAPS_A_SECOND", help: "Start taps at this rate, and not as fast as they finish"),
      Option("seconds", "S", help: "How long to run (default: 10)"), .json,
    ],
    examples: [
      "taprig load --device echo --script echo --readers 64 --seconds 5",
      "taprig load --device crowd --script pay --readers 100 --json",
    ]
  ) { arguments in
    let name = try arguments.required("device")
    let readers = try arguments.integer("readers", in: 1...DeviceTable.maximumCount) ?? 1
    let seconds = try arguments.number("seconds", in: 0.001...31_536_000) ?? 10
    let rate = try arguments.number("rate", in: 0.001...10_000_000)
    let directory = try RigDirectory.current()
    let config = try directory.runningConfig(catalogue: AppletLibrary.builtIn)
    let devices = try config.devices.devices(named: name)
    guard readers <= devices.count else {
      throw CommandError.usage("\(readers) readers need as many devices, and '\(name)' has \(devices.count)")
    }

    let script: any LoadScript =
      switch try arguments.text("script") ?? "echo" {
      case "echo": try EchoScript(for: devices[0], isEndless: rate == nil)
      case "pay": try paymentLoadScript(in: directory, config: config)
      case let file: try FileScript(APDUScript(file: file))
      }
    let plan = LoadPlan(devices: devices, readers: readers, tapsPerSecond: rate, duration: .seconds(seconds))
    let report = try LoadGenerator.run(plan, script: script, in: directory)
    if arguments.wantsJSON { try Console.printJSON(report) } else { Console.print(report.text) }
    return report.errors == 0 ? .success : .failed
  }
}
