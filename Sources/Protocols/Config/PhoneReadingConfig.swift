import RigSettings

package struct ReadingConfig: Equatable, Sendable {
  init(_ phone: Settings, apps: [AppConfig]) throws {}
}
