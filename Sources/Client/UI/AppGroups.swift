import RigAppLink
import RigPOSIX
import RigTransport
import RigWire
import Synchronization

/// Which of an app's bundles the running code belongs to.
package struct RunningBundle: Sendable {
  /// What a process is taken for where no task says otherwise.
  private final class Default: Sendable {
    let caller = Mutex(PassCaller.app)
  }

  /// Set while Wallet calls an extension.
  @TaskLocal package static var bound: RunningBundle?

  package static var current: RunningBundle {
    let link = AppLink.current
    return bound ?? RunningBundle(link: link, caller: link.attachment(Default.init).caller.withLock { $0 })
  }

  package let link: AppLink
  package let caller: PassCaller

  package init(link: AppLink, caller: PassCaller) { (self.link, self.caller) = (link, caller) }

  package var directory: RigDirectory {
    get throws { try link.place.directory.map(RigDirectory.init(path:)) ?? .current() }
  }

  package func becomeDefault() { link.attachment(Default.init).caller.withLock { $0 = caller } }
}

extension FileManager {
  /// Foundation on Linux lacks this. The folder is shared by a group's members on one phone, and lasts until the rig
  /// stops. It is nil unless the caller's entitlements list the group.
  public func containerURL(forSecurityApplicationGroupIdentifier group: String) -> URL? {
    let bundle = RunningBundle.current
    let request = AppRequest.wallet(request: .container(group: group, caller: bundle.caller))
    guard let path = try? "\(bundle.directory.run)/\(bundle.link.callAndWait(request, for: String.self))",
      (try? Files.makeDirectory(path)) != nil
    else { return nil }
    return URL(filePath: path, directoryHint: .isDirectory)
  }
}
