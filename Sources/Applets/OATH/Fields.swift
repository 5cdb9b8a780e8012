import AppletKit

extension Tag {
  static let name: Tag = 0x71
  static let listEntry: Tag = 0x72
  static let key: Tag = 0x73
  static let challenge: Tag = 0x74
  static let response: Tag = 0x75
  static let truncatedResponse: Tag = 0x76
  static let hotpWithheld: Tag = 0x77
  static let properties: Tag = 0x78
  static let version: Tag = 0x79
  static let counter: Tag = 0x7A
  static let algorithm: Tag = 0x7B
  static let touchWithheld: Tag = 0x7C
}

/// A command's data. It is BER-TLV, except that the properties byte has no length before it.
struct Fields {
  private var objects: [TLV] = []

  init(_ data: [UInt8]) throws {
    var rest = data[...]
    while !rest.isEmpty {
      if rest.starts(with: Tag.properties.bytes), rest.count >= 2 {
        objects.append(TLV(.properties, rest.prefix(2).dropFirst()))
        rest.removeFirst(2)
      } else {
        objects.append(try TLV(consuming: &rest))
      }
    }
  }

  subscript(tag: Tag) -> [UInt8]? { objects[tag: tag]?.value }

  func all(_ tag: Tag) -> [[UInt8]] { objects.filter { $0.tag == tag }.map(\.value) }

  func required(_ tag: Tag) throws(StatusWord) -> [UInt8] {
    guard let value = self[tag] else { throw .wrongData }
    return value
  }
}
