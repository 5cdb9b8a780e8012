// swift-tools-version: 6.0
import PackageDescription

/// On iOS the system has modules of these names, so TapRig's are linked on Linux only.
func tapRig(_ product: String) -> Target.Dependency {
  .product(name: product, package: "TapRig", condition: .when(platforms: [.linux]))
}

let package = Package(
  name: "ExampleApps",
  platforms: [.iOS("18.1")],
  products: [
    .library(name: "TransitPass", targets: ["TransitPass"]),
    .library(name: "LoyaltyCard", targets: ["LoyaltyCard"]),
  ],
  // In a copy of this package, give TapRig's git URL here.
  dependencies: [.package(name: "TapRig", path: "../../..")],
  targets: [
    // The NFC code, which an iOS app would use as it is.
    .target(name: "TransitPass", dependencies: [tapRig("SecureElementCredential")]),
    .target(name: "LoyaltyCard", dependencies: [tapRig("CoreNFC")]),
    // These take the place of the apps' views on Linux.
    .executableTarget(name: "transit", dependencies: ["TransitPass"]),
    .executableTarget(name: "loyalty", dependencies: ["LoyaltyCard"]),
    .testTarget(name: "ExampleAppsTests", dependencies: ["TransitPass", "LoyaltyCard", tapRig("TapRigTesting")]),
  ]
)
