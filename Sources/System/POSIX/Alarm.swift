import CRigPOSIX
import Glibc

/// A descriptor that becomes readable at an instant. A poll loop's own deadlines are in whole milliseconds.
package struct Alarm {
  package let descriptor: Descriptor
  private var setting = Instant.never

  package init() throws(SystemError) {
    descriptor = try Descriptor(timerfd_create(CLOCK_MONOTONIC, O_CLOEXEC | O_NONBLOCK), "create a timer")
  }

  /// It stays readable from then until it is set to another instant.
  package mutating func set(to instant: Instant) {
    guard exchange(&setting, with: instant) != instant else { return }
    let nanoseconds = instant == .never ? 0 : max(1, instant.rawValue)
    var timer = itimerspec()
    timer.it_value = timespec(
      tv_sec: Int(clamping: nanoseconds / 1_000_000_000), tv_nsec: Int(nanoseconds % 1_000_000_000))
    _ = timerfd_settime(descriptor.number, TIMER_ABSTIME, &timer, nil)
  }
}
