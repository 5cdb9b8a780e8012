import FoundationEssentials
import RigConfig
import RigPOSIX
import RigSettings

extension RigDirectory {
  /// The config that the rig in this directory was started with.
  package func runningConfig(catalogue: any AppletCatalogue) throws -> RigConfig {
    guard !processes.isEmpty, Files.exists(configSnapshot) else { throw notRunning }
    let snapshot = try Files.read(configSnapshot, limit: 3 * Settings.maximumFileSize)
    return try RigConfig(JSONDecoder().decode(ConfigSource.self, from: Data(snapshot)), catalogue: catalogue)
  }
}
