import Glibc

/// A lock between processes that is cheap to take and release often. A process that dies releases it.
package struct TurnLock {
  private let file: Descriptor
  private var isHeld = false

  package init(path: String) throws(SystemError) {
    file = try Descriptor(path: path, flags: O_RDWR | O_CREAT)
    FileLock.markInUse(file)
  }

  /// Waits for it, unless this value already has it.
  package mutating func take() throws(SystemError) {
    while !isHeld {
      isHeld = flock(file.number, LOCK_EX) == 0
      guard isHeld || errno == EINTR else { throw SystemError("take a lock") }
    }
  }

  package mutating func release() {
    if exchange(&isHeld, with: false) { flock(file.number, LOCK_UN) }
  }
}
