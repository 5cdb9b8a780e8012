import CRigYAML

package struct YAMLError: Error {
  package let line: Int
  package let reason: String
}

extension YAMLNode {
  package static let maximumDepth = 64
  /// Counted with every alias expanded.
  package static let maximumValues = 5_000_000

  /// Reads one document. libyaml takes care of line endings and byte-order marks.
  package static func parse(_ bytes: [UInt8]) throws(YAMLError) -> YAMLNode {
    if bytes.isEmpty { return YAMLNode(.empty, line: 1) }
    return try bytes.withUnsafeBufferPointer { input throws(YAMLError) in try Parser(input).document() }
  }
}

private final class Parser {
  private enum Kind {
    case scalar(String, isPlain: Bool)
    case alias(String)
    case listStart, mapStart, close, documentStart, end
  }
  private struct Event {
    let kind: Kind
    var anchor: String?
    let line: Int
  }

  private let parser = UnsafeMutablePointer<yaml_parser_t>.allocate(capacity: 1)
  private let input: UnsafeBufferPointer<UInt8>
  private var anchors: [String: (node: YAMLNode, values: Int, height: Int)] = [:]
  private var valueCount = 0
  private var deepest = 0

  init(_ input: UnsafeBufferPointer<UInt8>) {
    self.input = input
    yaml_parser_initialize(parser)
    yaml_parser_set_input_string(parser, input.baseAddress, input.count)
  }

  deinit {
    yaml_parser_delete(parser)
    parser.deallocate()
  }

  func document() throws(YAMLError) -> YAMLNode {
    var root = YAMLNode(.empty, line: 1)
    while case .documentStart = try next().kind {
      let node = try node(from: next(), depth: 1)
      if node.content == .empty { continue }
      guard root.content == .empty else {
        throw YAMLError(line: node.line ?? 1, reason: "a second YAML document starts here, and only one is read")
      }
      root = node
    }
    return root
  }

  private func node(from event: Event, depth: Int) throws(YAMLError) -> YAMLNode {
    let (valuesBefore, deepestBefore) = (valueCount, deepest)
    deepest = depth
    try count(1, depth: depth, line: event.line)
    let content: YAMLNode.Content
    switch event.kind {
    case .scalar(let text, let isPlain):
      // Long text counts for more, or aliases of it would expand without bound.
      try count(text.utf8.count / 64, depth: depth, line: event.line)
      content = isPlain && ["", "~", "null"].contains(text) ? .empty : .text(text)
    case .alias(let name):
      guard let target = anchors[name] else { throw YAMLError(line: event.line, reason: "no anchor is named \(name)") }
      try count(target.values, depth: depth + target.height, line: event.line)
      content = target.node.content
    case .listStart:
      var items: [YAMLNode] = []
      while let item = try nextInside() { items.append(try node(from: item, depth: depth + 1)) }
      content = .list(items)
    case .mapStart:
      content = .map(try entries(depth: depth + 1))
    case .close, .documentStart, .end:
      throw YAMLError(line: event.line, reason: "a value is missing")
    }
    let node = YAMLNode(content, line: event.line)
    if let anchor = event.anchor { anchors[anchor] = (node, valueCount - valuesBefore, deepest - depth) }
    deepest = max(deepest, deepestBefore)
    return node
  }

  private func entries(depth: Int) throws(YAMLError) -> [YAMLNode.Entry] {
    var own: [YAMLNode.Entry] = []
    var merged: [YAMLNode.Entry] = []
    var keys: Set<String> = []
    while let event = try nextInside() {
      guard case .scalar(let key, _) = event.kind else {
        throw YAMLError(line: event.line, reason: "a key must be text")
      }
      guard keys.insert(key).inserted else { throw YAMLError(line: event.line, reason: "'\(key)' is given twice") }
      let value = try node(from: next(), depth: depth)
      guard key == "<<" else {
        own.append(.init(key: key, value: YAMLNode(value.content, line: event.line)))
        continue
      }
      let sources = if case .list(let items) = value.content { items } else { [value] }
      for source in sources {
        guard case .map(let entries) = source.content else {
          throw YAMLError(line: event.line, reason: "'<<' merges only keys and values")
        }
        merged += entries
      }
    }
    return own + merged.filter { keys.insert($0.key).inserted }
  }

  private func count(_ values: Int, depth: Int, line: Int) throws(YAMLError) {
    valueCount += values
    deepest = max(deepest, depth)
    guard depth <= YAMLNode.maximumDepth else {
      throw YAMLError(line: line, reason: "values are nested more than \(YAMLNode.maximumDepth) deep")
    }
    guard valueCount <= YAMLNode.maximumValues else {
      throw YAMLError(line: line, reason: "the file holds more than \(YAMLNode.maximumValues) values, counting aliases")
    }
  }

  private func nextInside() throws(YAMLError) -> Event? {
    let event = try next()
    if case .close = event.kind { return nil }
    return event
  }

  private func next() throws(YAMLError) -> Event {
    var event = yaml_event_t()
    guard yaml_parser_parse(parser, &event) == 1 else { throw failure }
    defer { yaml_event_delete(&event) }
    let line = event.start_mark.line + 1
    func name(_ text: UnsafeMutablePointer<yaml_char_t>?) -> String? { text.map { String(cString: $0) } }
    switch event.type {
    case YAML_SCALAR_EVENT:
      let scalar = event.data.scalar
      let text = String(decoding: UnsafeBufferPointer(start: scalar.value, count: scalar.length), as: UTF8.self)
      let kind = Kind.scalar(text, isPlain: scalar.style == YAML_PLAIN_SCALAR_STYLE)
      return Event(kind: kind, anchor: name(scalar.anchor), line: line)
    case YAML_ALIAS_EVENT: return Event(kind: .alias(name(event.data.alias.anchor) ?? ""), line: line)
    case YAML_SEQUENCE_START_EVENT:
      return Event(kind: .listStart, anchor: name(event.data.sequence_start.anchor), line: line)
    case YAML_MAPPING_START_EVENT:
      return Event(kind: .mapStart, anchor: name(event.data.mapping_start.anchor), line: line)
    case YAML_SEQUENCE_END_EVENT, YAML_MAPPING_END_EVENT: return Event(kind: .close, line: line)
    case YAML_DOCUMENT_START_EVENT: return Event(kind: .documentStart, line: line)
    case YAML_STREAM_START_EVENT, YAML_DOCUMENT_END_EVENT: return try next()
    default: return Event(kind: .end, line: line)
    }
  }

  private var failure: YAMLError {
    let state = parser.pointee
    let problem = state.problem.map { String(cString: $0) } ?? "out of memory"
    guard state.error != YAML_READER_ERROR else {
      let line = input.prefix(state.problem_offset).count { $0 == UInt8(ascii: "\n") } + 1
      return YAMLError(line: line, reason: "this is not UTF-8 text (\(problem))")
    }
    let context = state.context.map { " \(String(cString: $0)) that starts on line \(state.context_mark.line + 1)" }
    return YAMLError(line: state.problem_mark.line + 1, reason: "this is not valid YAML: \(problem)\(context ?? "")")
  }
}
