import FoundationEssentials
import RigSettings
import RigWire

/// The applet bundles that an app can install with `provisionCredential`.
package struct Registry: Sendable {
  package struct Bundle: Sendable {
    /// How much of the secure element it takes, in bytes.
    package let size: Int
    package let installationTime: Duration
    package let failsToInstall: Bool
    package let instances: [InstanceSpec]
  }

  private var bundles: [UUID: Bundle] = [:]

  package subscript(uuid: UUID) -> Bundle? { bundles[uuid] }

  init(_ list: [Setting], reader: CredentialReader) throws {
    for item in list {
      let settings = try item.settings()
      let setting = try settings.required("uuid")
      guard let uuid = UUID(uuidString: try setting.text()) else {
        throw setting.error("must be a UUID, such as 6B29FC40-CA47-1067-B31D-00DD010662DA")
      }
      guard bundles[uuid] == nil else { throw setting.error("is already in the registry") }
      let instances = try reader.credential(named: "", from: settings.required("applets").list()).instances
      guard !instances.isEmpty else { throw settings.error("a registry entry needs at least one applet") }
      bundles[uuid] = Bundle(
        size: try settings["size"]?.integer(in: 0...1 << 30) ?? 16_384,
        installationTime: try settings["installation_time"]?.duration() ?? .zero,
        failsToInstall: try settings["fails_to_install"]?.bool() ?? false, instances: instances)
    }
  }
}
