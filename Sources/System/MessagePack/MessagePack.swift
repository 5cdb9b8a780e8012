/// A MessagePack value. Map keys need not be text.
package indirect enum MessagePack: Hashable, Sendable {
  case null
  case bool(Bool)
  case integer(Int)
  case float(Double)
  case text(String)
  case array([MessagePack])
  case map([MessagePack: MessagePack])

  package subscript(key: String) -> MessagePack? { map?[.text(key)] }

  package var text: String? { if case .text(let text) = self { text } else { nil } }
  package var integer: Int? { if case .integer(let integer) = self { integer } else { nil } }
  package var array: [MessagePack]? { if case .array(let array) = self { array } else { nil } }
  package var map: [MessagePack: MessagePack]? { if case .map(let map) = self { map } else { nil } }
  package var number: Double? { if case .float(let float) = self { float } else { integer.map(Double.init) } }
}

extension MessagePack: ExpressibleByStringLiteral, ExpressibleByDictionaryLiteral {
  package init(stringLiteral text: String) { self = .text(text) }
  package init(dictionaryLiteral pairs: (MessagePack, MessagePack)...) { self = .map(Dictionary(pairs) { $1 }) }
}
