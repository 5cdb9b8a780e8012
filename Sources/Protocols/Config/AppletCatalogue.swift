import RigISO7816
import RigSettings
import RigWire

/// The applet types that a config may use. It keeps the config, and so the router, from knowing any applet.
package protocol AppletCatalogue {
  var typeNames: [String] { get }

  /// Keys that an entry of this type takes from a sibling entry when it lacks them.
  func sharedKeys(of type: String) -> [String]

  /// Checks an applet's own settings, and says how the applet wants to be installed.
  func describe(_ type: String, settings: Settings, aid: AID?) throws -> AppletDescription
}

package struct AppletDescription {
  package var instance: InstanceSpec
  package var deadline: Duration?
  /// Its entries in directories, each with the directory applet's type.
  package var listings: [(directory: String, entry: [UInt8])] = []

  package init(instance: InstanceSpec) { self.instance = instance }
}
