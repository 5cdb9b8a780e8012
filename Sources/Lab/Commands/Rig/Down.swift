import RigPOSIX
import RigTransport

extension Command {
  static let down = Command("down", summary: "Stop the rig, leaving no process or socket.", examples: ["taprig down"]) {
    _ in
    let directory = try RigDirectory.local()
    guard !directory.processes.isEmpty else { throw directory.notRunning }
    // The supervisor goes first, or it would start the others again.
    if let pid = directory.pid(of: RigDirectory.Service.supervisor.rawValue) {
      OtherProcess(pid: pid)?.stop(within: .seconds(10))
    }
    for process in directory.processes { OtherProcess(pid: process.pid)?.stop(within: .seconds(5)) }
    if directory.processes.isEmpty { Files.remove(directory.run) }
    return .success
  }
}
