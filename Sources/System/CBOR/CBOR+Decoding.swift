import CRigCBOR

/// Why bytes could not be read as one CBOR value.
package enum CBORError: Error, Equatable {
  case tooLong, malformed, unsupportedKind, nestedTooDeeply, repeatedKey, trailingBytes
}

extension CBOR {
  package static let maximumDepth = 16
  package static let maximumLength = 65_536

  package init(decoding bytes: ArraySlice<UInt8>) throws(CBORError) {
    guard bytes.count <= Self.maximumLength else { throw .tooLong }
    var rest = bytes
    try self.init(consuming: &rest, depth: 1)
    guard rest.isEmpty else { throw .trailingBytes }
  }

  // libcbor's tree decoder allocates whatever a length claims, so the tree is built here from its tokens.
  private init(consuming bytes: inout ArraySlice<UInt8>, depth: Int) throws(CBORError) {
    guard depth <= Self.maximumDepth else { throw .nestedTooDeeply }
    let whole = bytes
    let token = try Token(consuming: &bytes)
    func contents(_ length: Int) throws(CBORError) -> [UInt8] {
      let consumed = whole.dropLast(bytes.count)
      guard length < consumed.count else { throw .malformed }
      return Array(consumed.suffix(length))
    }
    switch token {
    case .unsupported: throw .unsupportedKind
    case .scalar(let value): self = value
    case .bytes(let length): self = .bytes(try contents(length))
    case .text(let length):
      guard let text = String(validating: try contents(length), as: UTF8.self) else { throw .malformed }
      self = .text(text)
    case .array(let count):
      var items: [CBOR] = []
      for _ in 0..<count { items.append(try CBOR(consuming: &bytes, depth: depth + 1)) }
      self = .array(items)
    case .map(let count):
      var map: [CBOR: CBOR] = [:]
      for _ in 0..<count {
        let key = try CBOR(consuming: &bytes, depth: depth + 1)
        let value = try CBOR(consuming: &bytes, depth: depth + 1)
        guard map.updateValue(value, forKey: key) == nil else { throw .repeatedKey }
      }
      self = .map(map)
    }
  }
}

/// One step of libcbor's streaming decoder.
private enum Token {
  case scalar(CBOR)
  case bytes(length: Int)
  case text(length: Int)
  case array(count: Int)
  case map(count: Int)
  case unsupported

  init(consuming bytes: inout ArraySlice<UInt8>) throws(CBORError) {
    guard !bytes.isEmpty else { throw .malformed }
    var token = Token.unsupported
    var callbacks = Self.callbacks
    let result = withUnsafeMutablePointer(to: &token) { token in
      bytes.withUnsafeBufferPointer { cbor_stream_decode($0.baseAddress, $0.count, &callbacks, token) }
    }
    guard result.status == CBOR_DECODER_FINISHED, (1...bytes.count).contains(result.read) else { throw .malformed }
    bytes.removeFirst(result.read)
    self = token
  }

  private static var callbacks: cbor_callbacks {
    var callbacks = cbor_empty_callbacks
    callbacks.uint8 = { Token.unsigned(UInt64($1)).report(to: $0) }
    callbacks.uint16 = { Token.unsigned(UInt64($1)).report(to: $0) }
    callbacks.uint32 = { Token.unsigned(UInt64($1)).report(to: $0) }
    callbacks.uint64 = { Token.unsigned($1).report(to: $0) }
    callbacks.negint8 = { Token.negative(UInt64($1)).report(to: $0) }
    callbacks.negint16 = { Token.negative(UInt64($1)).report(to: $0) }
    callbacks.negint32 = { Token.negative(UInt64($1)).report(to: $0) }
    callbacks.negint64 = { Token.negative($1).report(to: $0) }
    callbacks.byte_string = { Token.bytes(length: Token.size(UInt64(truncatingIfNeeded: $2))).report(to: $0) }
    callbacks.string = { Token.text(length: Token.size(UInt64(truncatingIfNeeded: $2))).report(to: $0) }
    callbacks.array_start = { Token.array(count: Token.size(UInt64(truncatingIfNeeded: $1))).report(to: $0) }
    callbacks.map_start = { Token.map(count: Token.size(UInt64(truncatingIfNeeded: $1))).report(to: $0) }
    callbacks.boolean = { Token.scalar(.bool($1)).report(to: $0) }
    callbacks.null = { Token.scalar(.null).report(to: $0) }
    return callbacks
  }

  private static func size(_ value: UInt64) -> Int { Int(clamping: value) }

  private static func unsigned(_ value: UInt64) -> Token {
    Int64(exactly: value).map { .scalar(.integer($0)) } ?? .unsupported
  }

  private static func negative(_ complement: UInt64) -> Token {
    Int64(exactly: complement).map { .scalar(.integer(~$0)) } ?? .unsupported
  }

  private func report(to context: UnsafeMutableRawPointer?) {
    context?.assumingMemoryBound(to: Token.self).pointee = self
  }
}
