import RigISO7816
import RigPOSIX
import RigSettings

/// Commands to send, in one or more taps.
package struct APDUScript: Sendable {
  package static let maximumFileSize = 16 << 20

  package private(set) var taps: [[[UInt8]]] = [[]]

  package init(commands: [String]) throws(SettingsError) {
    for text in commands { try append(text, file: nil, line: nil) }
  }

  /// Reads a command on each line, as hex. `#` and `//` start comments, `\` continues a line, `reset` starts a new tap,
  /// and `exit` ends the script.
  package init(file: String) throws {
    let text = String(decoding: try Files.read(file, limit: Self.maximumFileSize), as: UTF8.self).trimmingPrefix(
      "\u{FEFF}")
    var carried = ""
    for (index, whole) in text.split(omittingEmptySubsequences: false, whereSeparator: \.isNewline).enumerated() {
      let code = whole.prefix { $0 != "#" }.split(separator: "//", maxSplits: 1, omittingEmptySubsequences: false)[0]
      carried += code.split(whereSeparator: \.isWhitespace).joined(separator: " ")
      if carried.hasSuffix("\\") {
        carried.removeLast()
        continue
      }
      let line = exchange(&carried, with: "")
      if line.lowercased() == "exit" { break }
      if line.lowercased() == "reset" {
        taps.append([])
      } else if !line.isEmpty {
        try append(line, file: file, line: index + 1)
      }
    }
    guard carried.isEmpty else {
      throw SettingsError(file: file, line: nil, reason: "the last line is continued, and nothing follows")
    }
    taps.removeAll(where: \.isEmpty)
    guard !taps.isEmpty else { throw SettingsError(file: file, line: nil, reason: "there is no command in it") }
  }

  private mutating func append(_ text: String, file: String?, line: Int?) throws(SettingsError) {
    func refusal(_ reason: String) -> SettingsError {
      SettingsError(
        file: file, line: line, reason: "'\(text.prefix(40))\(text.count > 40 ? "…" : "")' is not a command: \(reason)")
    }
    let command: [UInt8]
    do { command = try [UInt8](hex: text) } catch { throw refusal(error.description) }
    guard (1...CommandLayout.maximumLength).contains(command.count) else {
      throw refusal("a command has 1 to \(CommandLayout.maximumLength) bytes")
    }
    taps[taps.count - 1].append(command)
  }
}
