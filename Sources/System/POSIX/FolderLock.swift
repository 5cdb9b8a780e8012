import Glibc

/// A lock on a folder itself, so it needs nothing written. It ends with the value, or with the process.
package final class FolderLock: Sendable {
  private let folder: Descriptor

  /// Nil when somebody else holds it in a way that excludes this.
  package init?(path: String, isShared: Bool) throws(SystemError) {
    folder = try Descriptor(path: path, flags: O_RDONLY | O_DIRECTORY)
    guard flock(folder.number, (isShared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0 else { return }
    guard errno == EWOULDBLOCK else { throw SystemError("lock \(path)") }
    return nil
  }
}
