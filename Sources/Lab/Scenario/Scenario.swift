import RigPOSIX
import RigSettings
import RigYAML

/// A scenario file, checked whole: every step of every case is read before any runs.
package struct Scenario {
  package struct Case {
    package let name: String
    let variables: [String: String]
    let steps: [Step]
  }

  package static let maximumCases = 10_000
  private static let currentVersion = 1

  package let name: String
  package let file: String
  package let cases: [Case]
  let directory: String
  let variables: [String: String]
  /// Run once, before the first case. What it starts lasts until the last case ends.
  let setup: [Step]

  /// - Parameters:
  ///   - provided: Variables that every scenario has.
  ///   - overrides: They replace the file's own values.
  package init(_ settings: Settings, provided: [String: String] = [:], overrides: [String: String] = [:]) throws {
    (file, directory) = (settings.origin.file ?? "scenario", settings.origin.directory)
    if let version = settings["version"], try version.integer(in: 1...Int.max) > Self.currentVersion {
      throw version.error("is from a later TapRig: this one reads version \(Self.currentVersion)")
    }
    let name = try settings["name"]?.text() ?? String(file.split(separator: "/").last ?? "")
    let shared = provided.merging(try Self.variables(in: settings["variables"])) { $1 }.merging(overrides) { $1 }
    let (steps, origin) = (try settings.required("steps").node, settings.origin)
    (self.name, variables) = (name, shared)
    setup = try settings["setup"].map { try Step.list($0.node, with: shared, origin: origin) } ?? []

    let rows = settings["cases"]?.list()
    if let rows, !(1...Self.maximumCases).contains(rows.count) {
      throw settings.error("'cases' must have 1 to \(Self.maximumCases) entries")
    }
    cases = try (rows?.map(Self.variables) ?? [["name": name]]).enumerated().map { index, row in
      let variables = shared.merging(row) { $1 }
      return Case(
        name: row["name"] ?? "case \(index + 1)", variables: variables,
        steps: try Step.list(steps, with: variables, origin: origin))
    }
    try settings.refuseUnknownKeys()
  }

  private static func variables(in setting: Setting?) throws -> [String: String] {
    let values = try setting?.settings().all ?? []
    return Dictionary(
      uniqueKeysWithValues: try values.map { ($0.name, $0.node.content == .empty ? "" : try $0.text()) })
  }
}

extension YAMLNode {
  /// Puts values in place of `${name}`, in scalars only, so that a value never becomes structure.
  ///
  /// A shell command is left as it is. The shell gets the variables in its environment, where they stay text.
  func substituting(_ variables: [String: String], origin: Settings.Origin, isShell: Bool = false) throws(SettingsError)
    -> YAMLNode
  {
    switch content {
    case .empty: return self
    case .list(let items):
      return YAMLNode(
        .list(try items.map { item throws(SettingsError) in try item.substituting(variables, origin: origin) }),
        line: line)
    case .map(let entries):
      let isProgram = isShell || entries.contains { ["run", "start", "launch"].contains($0.key.lowercased()) }
      let replaced = try entries.map { entry throws(SettingsError) in
        let isShell = isProgram && ["run", "start", "launch", "command"].contains(entry.key.lowercased())
        return Entry(key: entry.key, value: try entry.value.substituting(variables, origin: origin, isShell: isShell))
      }
      return YAMLNode(.map(replaced), line: line)
    case .text(let text):
      guard !isShell else { return self }
      var (result, rest) = ("", text[...])
      while let start = rest.firstRange(of: "${"), let end = rest[start.upperBound...].firstIndex(of: "}") {
        let name = String(rest[start.upperBound..<end])
        guard let value = variables[name] else {
          throw SettingsError(
            file: origin.file, line: line,
            reason: "no variable is named '\(name)'; \(name.hint(among: variables.keys.sorted()))")
        }
        result += rest[..<start.lowerBound] + value
        rest = rest[end...].dropFirst()
      }
      // An empty variable leaves its key out, so that a case can do without it.
      return YAMLNode(result.isEmpty && rest.isEmpty && !text.isEmpty ? .empty : .text(result + rest), line: line)
    }
  }
}
