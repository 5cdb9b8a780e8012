import RigSettings

package struct ProvisioningConfig: Equatable, Sendable {
  init(_ phone: Settings, apps: [AppConfig]) throws {}
}
