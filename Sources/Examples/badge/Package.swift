// swift-tools-version: 6.0
import PackageDescription

let package = Package(
  name: "badge",
  products: [.executable(name: "badge", targets: ["BadgeWorker"])],
  dependencies: [.package(name: "TapRig", path: "../../..")],
  targets: [.executableTarget(name: "BadgeWorker", dependencies: [.product(name: "AppletKit", package: "TapRig")])]
)
