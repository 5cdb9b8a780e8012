import CRigPOSIX
import FoundationEssentials
import Glibc

/// A program that this process started.
package struct ChildProcess: Sendable {
  package enum Ending: Equatable, CustomStringConvertible {
    case exited(Int32)
    case killed(signal: Int32)

    package var description: String {
      switch self {
      case .exited(let status): "exited with status \(status)"
      case .killed(let signal): "was killed by signal \(signal)"
      }
    }
  }

  package let pid: Int32
  /// Readable once the process has ended.
  package let ended: Descriptor

  /// - Parameters:
  ///   - arguments: The program's path, then its arguments.
  ///   - output: Takes standard output and error, in place of this process's own.
  ///   - isDaemon: Whether it outlives the calling thread. Otherwise the kernel kills it when that thread ends.
  package init(
    _ arguments: [String], environment additions: [String: String] = [:], output: Descriptor? = nil,
    isDaemon: Bool = false
  ) throws(SystemError) {
    let variables = ProcessInfo.processInfo.environment.merging(additions) { $1 }.map { "\($0)=\($1)" }
    pid = withCStrings(arguments) { arguments in
      withCStrings(variables) { rig_spawn(arguments, $0, output?.number ?? -1, isDaemon ? 1 : 0) }
    }
    guard pid > 0 else { throw SystemError("run \(arguments[0])") }
    ended = try Descriptor(rig_pidfd_open(pid), "watch \(arguments[0])")
  }

  package func signal(_ number: Int32) { kill(pid, number) }

  package func hasEnded(within timeout: Duration) -> Bool { ended.becomesReadable(within: timeout) }

  /// Waits for the end, and frees the process's entry.
  @discardableResult package func wait() -> Ending {
    var status: Int32 = 0
    while waitpid(pid, &status, 0) < 0, errno == EINTR {}
    return status & 0x7F == 0 ? .exited(status >> 8 & 0xFF) : .killed(signal: status & 0x7F)
  }
}

/// A process that this one did not start.
package struct OtherProcess {
  private let pid: Int32
  private let ended: Descriptor

  /// Nil when it has already gone.
  package init?(pid: Int32) {
    guard pid > 0, let ended = try? Descriptor(rig_pidfd_open(pid), "watch a process") else { return nil }
    (self.pid, self.ended) = (pid, ended)
  }

  /// Asks it to stop, and kills it if it has not by the time given.
  package func stop(within timeout: Duration) {
    kill(pid, SIGTERM)
    kill(pid, SIGCONT)
    guard !ended.becomesReadable(within: timeout) else { return }
    kill(pid, SIGKILL)
    _ = ended.becomesReadable(within: timeout)
  }
}

package enum CurrentProcess {
  /// The running executable, with links resolved.
  package static var path: String {
    (try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe")) ?? ""
  }

  package static func variable(_ name: String) -> String? {
    ProcessInfo.processInfo.environment[name].flatMap { $0.isEmpty ? nil : $0 }
  }

  /// Becomes another program, found on `PATH`. Returns only by throwing.
  package static func replace(with arguments: [String], environment: [String: String]) throws(SystemError) -> Never {
    for (name, value) in environment { setenv(name, value, 1) }
    let code = withCStrings(arguments) { list in
      execvp(arguments[0], list)
      return errno
    }
    throw SystemError("run \(arguments[0])", code: code)
  }

  /// Fills closed standard descriptors, since libnfc fails on a port that lands there, and allows many connections.
  package static func prepareDescriptors() {
    for number: Int32 in 0...2 where fcntl(number, F_GETFD) < 0 { _ = open("/dev/null", O_RDWR) }
    var limit = rlimit()
    getrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limit)
    limit.rlim_cur = limit.rlim_max
    setrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limit)
  }
}

private func withCStrings<Result>(_ strings: [String], _ body: ([UnsafeMutablePointer<CChar>?]) -> Result) -> Result {
  let pointers = strings.map { strdup($0) }
  defer { for pointer in pointers { free(pointer) } }
  return body(pointers + [nil])
}
