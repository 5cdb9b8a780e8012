import CRigPOSIX
import Glibc

/// SIGINT, SIGTERM and SIGHUP, as a descriptor that a poll loop can wait on.
package struct StopSignals: Sendable {
  package let descriptor: Descriptor

  /// Make it before any other thread starts: threads inherit the blocked signals.
  package init() throws(SystemError) {
    var signals = sigset_t()
    sigemptyset(&signals)
    for number in [SIGINT, SIGTERM, SIGHUP] { sigaddset(&signals, number) }
    pthread_sigmask(SIG_BLOCK, &signals, nil)
    signal(SIGPIPE, SIG_IGN)
    descriptor = try Descriptor(signalfd(-1, &signals, Int32(SFD_CLOEXEC | SFD_NONBLOCK)), "watch for signals")
  }

  /// Takes a waiting signal, if there is one.
  @discardableResult package func take() -> Bool {
    (try? descriptor.read(upTo: MemoryLayout<signalfd_siginfo>.size)) != nil
  }
}

/// Lets any thread wake a poll loop.
package struct Wakeup: Sendable {
  package let descriptor: Descriptor

  package init() throws(SystemError) {
    descriptor = try Descriptor(eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK)), "create an event descriptor")
  }

  package func signal() { eventfd_write(descriptor.number, 1) }

  package func clear() {
    var count: eventfd_t = 0
    eventfd_read(descriptor.number, &count)
  }
}
