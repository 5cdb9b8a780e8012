import Glibc
import RigPOSIX
import Synchronization

/// An event loop on one thread, which is also the executor of the actors that live on it.
///
/// Each turn waits until something is ready and then calls `LoopActor.turn`.
package final class PollLoop: SerialExecutor, @unchecked Sendable {
  // Touched only on the loop's thread.
  private var items: [pollfd] = []
  private var sources: [(any PollSource)?] = []

  private let thread = pthread_self()
  private let wakeup: Wakeup
  private let jobs = Mutex<[UnownedJob]>([])

  /// Make it on the thread that will run it, and keep it alive longer than its actors.
  package init() throws(SystemError) {
    wakeup = try Wakeup()
    items = [pollfd(fd: wakeup.descriptor.number, events: Int16(POLLIN), revents: 0)]
    sources = [nil]
  }

  package func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    let isFirst = jobs.withLock { jobs in
      jobs.append(job)
      return jobs.count == 1
    }
    if isFirst { wake() }
  }

  package func checkIsolated() { precondition(pthread_equal(thread, pthread_self()) != 0, "off the poll thread") }

  /// Causes a turn. Any thread may call it.
  package func wake() { wakeup.signal() }

  package func add(_ source: any PollSource) {
    items.append(pollfd(fd: source.pollDescriptor, events: source.pollEvents, revents: 0))
    sources.append(source)
  }

  package func remove(_ source: any PollSource) {
    guard let index = sources.firstIndex(where: { $0 === source }) else { return }
    items.remove(at: index)
    sources.remove(at: index)
  }

  /// Sleeps until a source is ready, `wake` is called or the deadline comes. Then runs the jobs that wait.
  package func wait(until deadline: Instant) {
    var timeout: Int32 = -1
    if deadline != .never {
      let nanoseconds = max(0, deadline.rawValue &- Instant.now.rawValue)
      timeout = Int32(clamping: nanoseconds / 1_000_000 + (nanoseconds > 0 ? 1 : 0))
    }
    for case let source? in sources where source.isReadyWithoutWaiting() { timeout = 0 }
    guard poll(&items, nfds_t(items.count), timeout) > 0 else { return }
    for index in items.indices where items[index].revents != 0 { sources[index]?.markReady() }
    guard items[0].revents != 0 else { return }
    wakeup.clear()  // Before taking the jobs, or a wake-up could be lost.
    for job in jobs.withLock({ exchange(&$0, with: []) }) { job.runSynchronously(on: asUnownedSerialExecutor()) }
  }

  /// Turns the actor until it returns nil.
  package func run(_ actor: some LoopActor) {
    // Entered once for the whole run, since each entry allocates. Other jobs run only between turns.
    actor.assumeIsolated { actor in
      while let deadline = actor.turn(now: .now) { wait(until: deadline) }
    }
  }
}

/// An actor whose executor is a `PollLoop`.
package protocol LoopActor: Actor {
  /// Handles all that is ready. Returns when it next needs a turn (`.never` for no time), or nil to stop.
  func turn(now: Instant) -> Instant?
}

/// Something that a `PollLoop` waits on.
package protocol PollSource: AnyObject {
  var pollDescriptor: Int32 { get }
  var pollEvents: Int16 { get }
  /// Whether there is work that the descriptor will not announce.
  func isReadyWithoutWaiting() -> Bool
  func markReady()
}

/// A plain descriptor in a poll loop. Remove it from the loop when done with it.
package final class DescriptorWatch: PollSource {
  package enum Interest { case reading, writing }

  package let descriptor: Descriptor
  package let pollEvents: Int16
  private var isReady = false

  package init(_ descriptor: Descriptor, for interest: Interest = .reading, on loop: PollLoop) {
    self.descriptor = descriptor
    pollEvents = Int16(interest == .reading ? POLLIN : POLLOUT)
    loop.add(self)
  }

  /// Whether the loop found it ready, closed or failed since this was last asked.
  package func takeReadiness() -> Bool { exchange(&isReady, with: false) }

  package var pollDescriptor: Int32 { descriptor.number }
  package func isReadyWithoutWaiting() -> Bool { false }
  package func markReady() { isReady = true }
}
