import FoundationEssentials
import RigISO7816
import RigPOSIX
import RigSettings
import RigTrace

/// What a value must be: one text, one of a list, or `{contains: text}`. Letter case does not matter.
struct Expectation {
  private let choices: [String]
  private let isPartial: Bool
  private let line: Int?

  init(_ setting: Setting) throws {
    line = setting.node.line
    if case .map = setting.node.content {
      (choices, isPartial) = ([try setting.settings()["contains"]?.text() ?? ""], true)
    } else {
      (choices, isPartial) = (try setting.list().map { try $0.text() }, false)
    }
  }

  /// One for each key that has a value.
  static func table(_ setting: Setting?) throws -> [(key: String, value: Expectation)] {
    try (setting?.settings().all ?? []).filter { !$0.node.isEmpty }.map { ($0.name, try Expectation($0)) }
  }

  func check(_ actual: String?, of subject: String) throws(Mismatch) {
    let text = actual?.lowercased()
    if choices.contains(where: {
      isPartial ? $0.isEmpty || text?.contains($0.lowercased()) == true : text == $0.lowercased()
    }) {
      return
    }
    let expected = (isPartial ? "something with " : "") + choices.joined(separator: " or ")
    throw Mismatch(subject, expected: expected, actual: actual ?? "nothing", line: line)
  }

  static func checkTime(_ taken: Duration, within limit: Duration?, of subject: String) throws(Mismatch) {
    guard let limit, taken > limit else { return }
    throw Mismatch(
      subject, expected: "at most \(limit / .milliseconds(1)) ms",
      actual: "\((taken / .microseconds(1)).rounded() / 1000) ms")
  }
}

/// What a response must be. With nothing said, its status word must be `9000`.
struct ResponseExpectation {
  private let statuses: [String]
  private let data: String?
  private let objects: [(tag: TLVTag, pattern: String)]
  let limit: Duration?
  private let line: Int?

  init(_ setting: Setting?, line: Int?) throws {
    self.line = setting?.node.line ?? line
    let settings = try setting?.settings(orValueOf: "status")
    statuses =
      try settings?["status"]?.list().map { status in
        let pattern = try status.hexPattern()
        guard pattern.count == 4 else { throw status.error("must be a status word, such as 9000 or 61??") }
        return pattern
      } ?? [StatusWord.success.description]
    (data, limit) = (try settings?["data"]?.hexPattern(), try settings?["within"]?.duration())
    objects = try (settings?["tlv"]?.settings().all ?? []).map { object in
      var bytes = ((try? [UInt8](hex: object.name)) ?? [])[...]
      guard let tag = try? TLVTag(consuming: &bytes), bytes.isEmpty else {
        throw object.error("is not a tag, such as 9F36")
      }
      return (tag, try object.hexPattern())
    }
  }

  func check(_ response: [UInt8], of subject: String) throws(Mismatch) {
    func require(_ bytes: some Sequence<UInt8>, _ patterns: [String], _ part: String) throws(Mismatch) {
      let hex = bytes.hex
      guard !patterns.contains(where: { $0.count == hex.count && zip($0, hex).allSatisfy { $0 == "?" || $0 == $1 } })
      else { return }
      throw Mismatch(
        "\(part) of \(subject)", expected: patterns.joined(separator: " or "), actual: hex.isEmpty ? "nothing" : hex,
        line: line)
    }
    try require(response.suffix(2), statuses, "the status word")
    if let data { try require(response.dropLast(2), [data], "the data") }
    let found = (try? TLV.list(response.dropLast(2)).flattened()) ?? []
    for (tag, pattern) in objects { try require(found[tag: tag]?.value ?? [], [pattern], "tag \(tag)") }
  }
}

/// What a program printed as JSON.
enum JSONValue: Decodable {
  case scalar(String)
  case container([String: JSONValue])
  case null

  init(from decoder: any Decoder) throws {
    let value = try decoder.singleValueContainer()
    if value.decodeNil() {
      self = .null
    } else if let text = (try? value.decode(String.self)) ?? (try? value.decode(Bool.self))?.description
      ?? (try? value.decode(Decimal.self))?.description
    {
      self = .scalar(text)
    } else if let items = try? value.decode([JSONValue].self) {
      self = .container(Dictionary(uniqueKeysWithValues: items.enumerated().map { ("\($0)", $1) }))
    } else {
      self = .container(try value.decode([String: JSONValue].self))
    }
  }

  /// All of the output if that is JSON, or else its last line that is.
  init?(output: String) {
    let candidates = [output[...]] + output.split(whereSeparator: \.isNewline).reversed()
    guard
      let value = candidates.lazy.compactMap({ try? JSONDecoder().decode(JSONValue.self, from: Data($0.utf8)) }).first
    else { return nil }
    self = value
  }

  /// Dots lead into objects and lists: `issuer.code`, `processes.0.role`.
  subscript(path: String) -> String? {
    if case .scalar(let text) = value(at: path.split(separator: ".")) { text } else { nil }
  }

  private var members: [String: JSONValue] { if case .container(let members) = self { members } else { [:] } }

  /// Keys match as those of a file do, unless one matches exactly.
  private func value(at path: some Sequence<Substring>) -> JSONValue {
    path.reduce(self) { value, key in
      let (members, wanted) = (value.members, Settings.canonical(String(key)))
      return members[String(key)] ?? members.keys.filter { Settings.canonical($0) == wanted }.min().flatMap {
        members[$0]
      } ?? .null
    }
  }

  /// The key that the last of a path is likely to be a misspelling of.
  private func meant(by path: String) -> String? {
    let keys = path.split(separator: ".")
    guard case .null = value(at: keys), let last = keys.last.map(String.init) else { return nil }
    return last.closest(among: value(at: keys.dropLast()).members.keys).flatMap { $0 == last ? nil : $0 }
  }

  static func check(_ output: String, against table: [(key: String, value: Expectation)]) throws(Mismatch) {
    guard !table.isEmpty else { return }
    guard let json = JSONValue(output: output) else {
      throw Mismatch("the output", expected: "JSON", actual: output.excerpt)
    }
    for (key, expectation) in table {
      do { try expectation.check(json[key], of: key) } catch {
        let why = json.meant(by: key).map { "did you mean '\($0)'?" } ?? (key == "reason" ? nil : json["reason"])
        let reason = why.map { " (\($0))" } ?? ""
        throw Mismatch(error.subject, expected: error.expected, actual: error.actual + reason, line: error.line)
      }
    }
  }
}

extension String {
  /// The end of some output, on one line.
  var excerpt: String {
    let text = String(suffix(400)).split(whereSeparator: \.isWhitespace).joined(separator: " ")
    return text.isEmpty ? "nothing" : text
  }
}
