import Glibc

/// Where one thread waits for another's word. It needs no descriptor, and an opening is kept until it is used.
package final class ThreadGate: @unchecked Sendable {
  private let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
  private let condition = UnsafeMutablePointer<pthread_cond_t>.allocate(capacity: 1)
  private var isOpen = false

  package init() {
    var attributes = pthread_condattr_t()
    pthread_condattr_init(&attributes)
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC)
    pthread_cond_init(condition, &attributes)
    pthread_mutex_init(mutex, nil)
  }

  deinit {
    pthread_cond_destroy(condition)
    condition.deallocate()
    mutex.deallocate()
  }

  /// Lets one `wait` through, now or later.
  package func open() {
    pthread_mutex_lock(mutex)
    isOpen = true
    pthread_cond_signal(condition)
    pthread_mutex_unlock(mutex)
  }

  /// False when the deadline came first.
  @discardableResult package func wait(until deadline: Instant = .never) -> Bool {
    let (seconds, nanoseconds) = deadline.rawValue.quotientAndRemainder(dividingBy: 1_000_000_000)
    var time = timespec(tv_sec: Int(clamping: seconds), tv_nsec: Int(nanoseconds))
    pthread_mutex_lock(mutex)
    defer { pthread_mutex_unlock(mutex) }
    while !isOpen, pthread_cond_timedwait(condition, mutex, &time) == 0 {}
    return exchange(&isOpen, with: false)
  }
}
