import CRigCBOR

extension CBOR {
  /// CTAP2's canonical form: the shortest heads, and map keys ordered by major type, then length, then bytes.
  package var encoded: [UInt8] {
    switch self {
    case .integer(let value) where value < 0: return head { cbor_encode_negint(UInt64(~value), $0, $1) }
    case .integer(let value): return head { cbor_encode_uint(UInt64(value), $0, $1) }
    case .bytes(let bytes): return head { cbor_encode_bytestring_start(bytes.count, $0, $1) } + bytes
    case .text(let text): return head { cbor_encode_string_start(text.utf8.count, $0, $1) } + text.utf8
    case .array(let items): return head { cbor_encode_array_start(items.count, $0, $1) } + items.flatMap(\.encoded)
    case .bool(let value): return head { cbor_encode_bool(value, $0, $1) }
    case .null: return head { cbor_encode_null($0, $1) }
    case .map(let map):
      // A shortest head holds the type and the length, so plain byte order is the canonical order.
      let entries = map.map { $0.key.encoded + $0.value.encoded }.sorted { $0.lexicographicallyPrecedes($1) }
      return head { cbor_encode_map_start(map.count, $0, $1) } + entries.joined()
    }
  }

  private func head(_ encode: (UnsafeMutablePointer<UInt8>, Int) -> Int) -> [UInt8] {
    let longestHead = 9
    var buffer = [UInt8](repeating: 0, count: longestHead)
    let length = encode(&buffer, longestHead)
    return Array(buffer.prefix(length))
  }
}
