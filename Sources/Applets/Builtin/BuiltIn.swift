import AppletKit
import RigConfig
import RigEMVApplet
import RigEchoApplet
import RigFIDOApplet
import RigManagementApplet
import RigNDEFApplet
import RigOATHApplet
import RigPIVApplet
import RigProbeApplet
import RigScriptApplet
import RigSecurityDomainApplet

extension AppletLibrary {
  package static let builtIn = AppletLibrary(
    paymentApplets + [
      EchoApplet.self, NDEFApplet.self, FIDOApplet.self, OATHApplet.self, PIVApplet.self, SecurityDomainApplet.self,
      ManagementApplet.self, ScriptApplet.self, ProbeApplet.self,
    ])
}

extension ConfigSource {
  /// Config/rig.yaml, which is compiled in.
  package static let builtIn = ConfigSource(
    file: "the built-in config", directory: "/", contents: PackageResources.rig_yaml)
}
