import Foundation
import RigPOSIX
@_exported import TapRigTesting

/// A folder of app bundles for one test, removed with the value.
package final class AppBundles: Sendable {
  package static let probeAID = "F050524F4245"
  package static let hostedAID = "F0484F53544544"

  package static var allEntitlements: [String: Any] {
    [
      "com.apple.developer.secure-element-credential": true,
      "com.apple.developer.secure-element-credential.default-contactless-app": true,
      "com.apple.developer.nfc.hce": true,
      "com.apple.developer.nfc.hce.default-contactless-app": true,
      "com.apple.developer.nfc.hce.iso7816.select-identifier-prefixes": [hostedAID],
    ]
  }

  /// In the build folder, because a run that is killed removes nothing.
  private let folder = URL(filePath: "\(Files.directory(of: CurrentProcess.path))/test-bundles/\(UUID().uuidString)")

  package init() {}

  deinit { try? FileManager.default.removeItem(at: folder) }

  /// Writes a bundle, and returns its path.
  @discardableResult package func make(
    _ id: String, entitlements: [String: Any] = allEntitlements, info: [String: Any] = [:],
    format: PropertyListSerialization.PropertyListFormat = .xml
  ) throws -> String {
    let bundle = folder.appending(path: id)
    try FileManager.default.createDirectory(at: bundle, withIntermediateDirectories: true)
    let files = [
      "Info.plist": info.merging(["CFBundleIdentifier": id]) { given, _ in given }, "App.entitlements": entitlements,
    ]
    for (name, values) in files {
      try PropertyListSerialization.data(fromPropertyList: values, format: format, options: 0).write(
        to: bundle.appending(path: name))
    }
    return bundle.path
  }
}
