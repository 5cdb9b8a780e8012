import CRigMessagePack

extension MessagePack {
  /// Reads exactly one value, nested up to msgpack-c's 32 levels. Binary, extension types and integers that do not fit
  /// are read as `null`.
  package init?(bytes: [UInt8]) {
    var unpacked = msgpack_unpacked()
    defer { msgpack_unpacked_destroy(&unpacked) }
    let value: MessagePack? = bytes.withUnsafeBytes { buffer in
      var offset = 0
      let result = msgpack_unpack_next(
        &unpacked, buffer.assumingMemoryBound(to: CChar.self).baseAddress, buffer.count, &offset)
      return result == MSGPACK_UNPACK_SUCCESS && offset == buffer.count ? MessagePack(unpacked.data) : nil
    }
    guard let value else { return nil }
    self = value
  }

  package var bytes: [UInt8] {
    let buffer = UnsafeMutablePointer<msgpack_sbuffer>.allocate(capacity: 1)
    msgpack_sbuffer_init(buffer)
    defer {
      msgpack_sbuffer_destroy(buffer)
      buffer.deallocate()
    }
    var packer = msgpack_packer(data: buffer, callback: msgpack_sbuffer_write)
    write(to: &packer)
    return Array(UnsafeRawBufferPointer(start: buffer.pointee.data, count: buffer.pointee.size))
  }

  private init(_ object: msgpack_object) {
    let via = object.via
    switch object.type {
    case MSGPACK_OBJECT_BOOLEAN: self = .bool(via.boolean)
    case MSGPACK_OBJECT_POSITIVE_INTEGER: self = Int(exactly: via.u64).map(Self.integer) ?? .null
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: self = Int(exactly: via.i64).map(Self.integer) ?? .null
    case MSGPACK_OBJECT_FLOAT32, MSGPACK_OBJECT_FLOAT64: self = .float(via.f64)
    case MSGPACK_OBJECT_STR:
      self = .text(
        String(decoding: UnsafeRawBufferPointer(start: via.str.ptr, count: Int(via.str.size)), as: UTF8.self))
    case MSGPACK_OBJECT_ARRAY:
      self = .array(UnsafeBufferPointer(start: via.array.ptr, count: Int(via.array.size)).map { MessagePack($0) })
    case MSGPACK_OBJECT_MAP:
      let pairs = UnsafeBufferPointer(start: via.map.ptr, count: Int(via.map.size))
      self = .map(Dictionary(pairs.map { (MessagePack($0.key), MessagePack($0.val)) }) { $1 })
    default: self = .null
    }
  }

  private func write(to packer: inout msgpack_packer) {
    switch self {
    case .null: msgpack_pack_nil(&packer)
    case .bool(let value): _ = value ? msgpack_pack_true(&packer) : msgpack_pack_false(&packer)
    case .integer(let value): msgpack_pack_int64(&packer, Int64(value))
    case .float(let value): msgpack_pack_double(&packer, value)
    case .text(let text): msgpack_pack_str_with_body(&packer, text, text.utf8.count)
    case .array(let items):
      msgpack_pack_array(&packer, items.count)
      for item in items { item.write(to: &packer) }
    case .map(let map):
      msgpack_pack_map(&packer, map.count)
      for (key, value) in map {
        key.write(to: &packer)
        value.write(to: &packer)
      }
    }
  }
}
