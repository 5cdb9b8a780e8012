/// What is valid YAML, but means something other than its writer meant.
enum TypingSlip {
  private static let curlyQuotes = "“”„‘’‚".unicodeScalars
  private static let falseSpaces = "\u{A0}\u{2007}\u{202F}\u{200B}\u{3000}\u{FEFF}".unicodeScalars
  private static let quotesAdvice = "write straight quotes in place of the curly ones"
  private static let spaceAdvice = "write a plain space in place of the non-breaking or invisible one"
  private static let knownTags = Set(
    ["str", "int", "float", "bool", "null", "seq", "map"].map { "tag:yaml.org,2002:\($0)" })

  /// The likely cause of a syntax error.
  static func advice(onLine line: String) -> String? {
    let scalars = line.unicodeScalars
    if line.prefix(while: \.isWhitespace).contains("\t") { return "indent with spaces, not tabs" }
    if scalars.contains(where: falseSpaces.contains) { return spaceAdvice }
    if scalars.contains(where: curlyQuotes.contains) { return quotesAdvice }
    if line.contains("${") { return "inside { } or [ ], put quotes around a ${variable}" }
    return line.contains("\\") ? "a backslash needs single quotes, not double ones" : nil
  }

  /// Refuses a tag, which would be dropped, and lookalikes of YAML's own marks, which would become part of a value.
  static func check(_ event: YAMLEvents.Event) throws(YAMLError) {
    if let tag = event.tag, !knownTags.contains(tag) {
      throw YAMLError(
        line: event.line,
        reason: "the tag \(quoted(tag)) has no meaning here; put quotes around text that starts with !")
    }
    // Only text that is not ASCII has more bytes than UTF-16 units.
    guard let text = event.plainText, text.utf8.count != text.utf16.count else { return }
    let scalars = text.unicodeScalars
    if scalars.prefix(1).contains(where: curlyQuotes.contains) {
      throw YAMLError(line: event.line, reason: "\(quoted(text)) is not in quotes; \(quotesAdvice)")
    }
    let isAtEdge = (Array(scalars.prefix(1)) + scalars.suffix(1)).contains(where: falseSpaces.contains)
    let isBesideMark = zip(scalars, scalars.dropFirst()).contains { left, right in
      (left == ":" || left == "-") && falseSpaces.contains(right) || right == "#" && falseSpaces.contains(left)
    }
    if isAtEdge || isBesideMark { throw YAMLError(line: event.line, reason: "in \(quoted(text)), \(spaceAdvice)") }
  }

  /// Inside braces a comma ends a value, and what follows it becomes a key with no colon.
  static func check(
    key: YAMLEvents.Event, value: YAMLEvents.Event, after previous: YAMLEvents.Event?
  ) throws(YAMLError) {
    guard value.span.isEmpty, let name = key.plainText else { return }
    if let number = previous?.number(cutFrom: key) { throw cut(number, line: key.line) }
    guard value.span.lowerBound - key.span.upperBound <= 1 else { return }
    let advice =
      name.contains(":") ? "put a space after its colon" : "inside { }, put quotes around text that has a comma"
    throw YAMLError(line: key.line, reason: "\(quoted(name)) has no value; \(advice)")
  }

  /// `[12,34]` may be two items, but not in a list whose other commas have a space after them.
  struct ListCommas {
    private var previous: YAMLEvents.Event?
    private var cutNumber: YAMLError?
    private var hasSpacedComma = false

    mutating func check(_ item: YAMLEvents.Event) throws(YAMLError) {
      defer { previous = item }
      guard let previous, case .scalar = previous.kind else { return }
      if let number = previous.number(cutFrom: item) { cutNumber = TypingSlip.cut(number, line: item.line) }
      if item.span.lowerBound > previous.span.upperBound + 1 { hasSpacedComma = true }
      if let cutNumber, hasSpacedComma { throw cutNumber }
    }
  }

  private static func cut(_ number: String, line: Int) -> YAMLError {
    YAMLError(line: line, reason: "inside { } or [ ], the comma cuts \(quoted(number)) in two; put quotes around it")
  }

  private static func quoted(_ text: String) -> String { "'\(text.prefix(80))'" }
}

extension YAMLEvents.Event {
  /// Both scalars, if only a comma stands between a digit of each.
  fileprivate func number(cutFrom next: Self) -> String? {
    guard next.span.lowerBound == span.upperBound + 1, let left = plainText, let right = next.plainText,
      left.last?.isNumber == true, right.first?.isNumber == true
    else { return nil }
    return "\(left),\(right)"
  }
}
