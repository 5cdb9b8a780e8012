import Glibc
import RigPOSIX
import RigZeroMQ

/// Gathers every process's output into one file of bounded size. The file before it is kept as `.1`.
final class RigLog {
  private static let maximumSize = 16 << 20

  /// What the processes write to. It never blocks them: a line that finds it full is lost.
  let input: Descriptor
  /// The last error that a process exited with.
  private(set) var lastComplaint: String?

  private let path: String
  private let echoes: Bool
  private let output: DescriptorWatch
  private var file: Descriptor?
  private var size = 0

  init(path: String, echoes: Bool, on loop: PollLoop) throws {
    (self.path, self.echoes) = (path, echoes)
    let pipe = try Descriptor.pipe()
    input = pipe.input
    output = DescriptorWatch(pipe.output, on: loop)
    try open()
  }

  /// A way in that waits while the log is full, as an integrator's program expects of its output.
  func patientInput() throws -> Descriptor { try Descriptor(path: "/proc/self/fd/\(input.number)", flags: O_WRONLY) }

  func collect(force: Bool = false) {
    guard output.takeReadiness() || force, let bytes = try? output.descriptor.read(upTo: 1 << 20), !bytes.isEmpty else {
      return
    }
    if size + bytes.count > Self.maximumSize {
      rename(path, "\(path).1")
      try? open()
    }
    // A full disk must not stop the rig.
    try? file?.write(bytes)
    size += bytes.count
    for line in String(decoding: bytes, as: UTF8.self).split(separator: "\n") {
      if line.hasPrefix("taprig-") {
        lastComplaint = String(line)
      } else if echoes {
        Console.printError(String(line))
      }
    }
  }

  private func open() throws {
    let file = try Descriptor(path: path, flags: O_WRONLY | O_CREAT | O_APPEND)
    (self.file, size) = (file, Int(clamping: lseek(file.number, 0, SEEK_END)))
  }
}
