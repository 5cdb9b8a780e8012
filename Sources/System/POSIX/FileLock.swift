import CRigPOSIX
import Glibc

/// An exclusive lock on a file. It ends with the value, or with the process however that dies.
package final class FileLock: Sendable {
  private let file: Descriptor

  /// Takes the lock and writes `owner` into the file. Nil when somebody else holds it.
  package init?(path: String, owner: String = "\(getpid())", waiting: Bool = false) throws(SystemError) {
    file = try Descriptor(path: path, flags: O_RDWR | O_CREAT)
    var request = Self.wholeFile
    while fcntl(file.number, waiting ? Self.setLockWaiting : Self.setLock, &request) != 0 {
      if errno == EAGAIN || errno == EACCES { return nil }
      guard errno == EINTR else { throw SystemError("lock \(path)") }
    }
    // The name only improves messages, so a full disk does not stop the lock.
    _ = ftruncate(file.number, 0)
    try? file.write(Array(owner.utf8))
  }

  /// What the holder wrote, or nil when the lock is free. Asking never takes the lock.
  package static func owner(of path: String) -> String? {
    var request = wholeFile
    guard let file = try? Descriptor(path: path, flags: O_RDONLY), fcntl(file.number, getLock, &request) == 0,
      request.l_type != F_UNLCK
    else { return nil }
    return String(decoding: (try? file.read(upTo: 4096)) ?? [], as: UTF8.self)
  }

  // F_OFD_GETLK, F_OFD_SETLK and F_OFD_SETLKW: these locks belong to the open file, not to the process.
  private static let (getLock, setLock, setLockWaiting): (Int32, Int32, Int32) = (36, 37, 38)

  private static var wholeFile: flock {
    var request = flock()
    request.l_type = Int16(F_WRLCK)
    return request
  }
}
