import FoundationEssentials
import RigSettings

/// An Info.plist or an entitlements file, XML or binary.
package struct PropertyList: Equatable, Sendable {
  package indirect enum Value: Equatable, Sendable, Decodable {
    case text(String)
    case bool(Bool)
    case list([Value])
    case dictionary([String: Value])
    /// A number, a date or data, which no rule reads.
    case other

    package init(from decoder: any Decoder) throws {
      let container = try decoder.singleValueContainer()
      if decoder.codingPath.count > PropertyList.maximumDepth {
        self = .other
      } else if let text = try? container.decode(String.self) {
        self = .text(text)
      } else if let bool = try? container.decode(Bool.self) {
        self = .bool(bool)
      } else if let list = try? container.decode([Value].self) {
        self = .list(list)
      } else {
        self = (try? container.decode([String: Value].self)).map(Value.dictionary) ?? .other
      }
    }

    package var text: String? { if case .text(let text) = self { text } else { nil } }

    package subscript(key: String) -> Value? { if case .dictionary(let values) = self { values[key] } else { nil } }
  }

  /// Deeper values are not looked at.
  static let maximumDepth = 6

  package let path: String
  private let values: [String: Value]

  package init(path: String, values: [String: Value]) { (self.path, self.values) = (path, values) }

  package init(path: String) throws {
    let contents = try AppBundleFiles.read(path)
    do { self.init(path: path, values: try PropertyListDecoder().decode([String: Value].self, from: contents)) } catch {
      var detail = "its top level is not a dictionary"
      if case DecodingError.dataCorrupted(let context) = error {
        detail = context.underlyingError.map { "\($0)" } ?? context.debugDescription
      }
      throw SettingsError(file: path, line: nil, reason: "this is not a property list: \(detail)")
    }
  }

  package subscript(key: String) -> Value? { values[key] }

  /// False when the key is absent.
  package func flag(_ key: String) throws(SettingsError) -> Bool {
    guard let value = values[key] else { return false }
    guard case .bool(let flag) = value else { throw error(key, "must be <true/> or <false/>") }
    return flag
  }

  package func texts(_ key: String) throws(SettingsError) -> [String]? {
    guard let value = values[key] else { return nil }
    guard case .list(let items) = value, items.allSatisfy({ $0.text != nil }) else {
      throw error(key, "must be an array of strings")
    }
    return items.compactMap(\.text)
  }

  package func error(_ key: String, _ problem: String) -> SettingsError {
    SettingsError(file: path, line: nil, reason: "\(key) \(problem)")
  }
}
