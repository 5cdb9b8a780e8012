import Glibc
import RigPOSIX
import RigWire
import RigZeroMQ

/// One running copy of the worker under test, and what the stand-in router knows of it.
final class Candidate {
  private let process: ChildProcess
  private let watch: DescriptorWatch
  private var knownEnding: ChildProcess.Ending?

  var routingID: [UInt8]?
  var inbox: [Record] = []
  /// Empty until its hello has been accepted.
  var types: [String] = []
  var isWelcome = false
  var lastInstance: UInt32 = 0
  var lastTap = Candidate.beforeFirstTap

  /// Past 32 bits, as a router's numbers may be.
  static let beforeFirstTap = TapID(0x0102_0304_0000_0000)

  init(_ command: [String], environment: [String: String], output: Descriptor, on loop: PollLoop) throws {
    process = try ChildProcess(command, environment: environment, output: output)
    watch = DescriptorWatch(process.ended, on: loop)
  }

  deinit {
    // Its whole group, since the command may be a script around the real worker.
    if knownEnding == nil {
      killGroup()
      process.wait()
    }
  }

  func terminate() { if knownEnding == nil { process.signal(SIGTERM) } }

  /// How it ended, or nil while it runs.
  func ending(on loop: PollLoop) -> ChildProcess.Ending? {
    if knownEnding == nil, watch.takeReadiness() {
      loop.remove(watch)
      killGroup()
      knownEnding = process.wait()
    }
    return knownEnding
  }

  private func killGroup() {
    kill(-process.pid, SIGKILL)
    process.signal(SIGKILL)
  }
}
