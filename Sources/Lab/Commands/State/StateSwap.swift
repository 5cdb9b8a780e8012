import Glibc
import RigPOSIX
import RigService
import RigTransport

/// Replaces a stopped rig's state in one step. The new state is built beside the old, which is then kept.
struct StateSwap {
  let current: StateFolder
  /// Holds what the last swap replaced.
  let previous: String
  private let draft: StateFolder
  private let directory: RigDirectory

  init(in directory: RigDirectory) {
    self.directory = directory
    current = StateFolder(path: Files.resolved(directory.state))
    (previous, draft) = ("\(current.path).previous", StateFolder(path: current.path + Files.draftSuffix))
  }

  /// A backup there would be copied into itself, or removed by the next swap.
  func refuseAsBackup(_ path: String) throws {
    for folder in [current.path, previous, draft.path] where "\(Files.resolved(path))/".hasPrefix("\(folder)/") {
      throw CommandError.usage("a backup cannot be in \(folder), which is the rig's own")
    }
  }

  /// - Parameter fill: Given an empty folder. If it throws, nothing has changed.
  func perform<Value>(_ fill: (StateFolder) throws -> Value) throws -> Value {
    Files.treatSizeLimitAsFullDisk()
    try Files.makeDirectory(directory.path)
    guard Files.isOwnedByThisUser(directory.path) else {
      throw CommandError.usage(
        "\(directory.path) is another user's, who could not open the new state; run this as them")
    }
    let lock = try FolderLock(path: directory.path, isShared: false)
    defer { withExtendedLifetime(lock) {} }
    guard !directory.mayBeRunning else {
      throw CommandError.usage("a rig is running in \(directory.path); stop it first with `taprig down`")
    }
    guard lock != nil else { throw CommandError.usage("another `taprig` is using the state in \(directory.path)") }
    try Files.makeDirectory(current.path)
    try refuseIfInUse()

    Files.remove(draft.path)
    guard mkdir(draft.path, 0o700) == 0 else { throw SystemError("create \(draft.path)") }
    defer { Files.remove(draft.path) }
    let value = try fill(draft)
    try refuseIfInUse()
    Files.remove(previous)
    guard rename(draft.path, previous) == 0 else { throw SystemError("replace \(previous)") }
    try Files.swap(current.path, previous)
    return value
  }

  /// Such a program would go on writing to the state that was replaced.
  private func refuseIfInUse() throws {
    guard let name = try Files.tree(current.path).first(where: { FileLock.isHeld(current.file($0)) }) else { return }
    throw CommandError.usage(
      "\(current.file(name)) is in use, as by `taprig issuer serve` or an outside worker; stop that program first")
  }
}
