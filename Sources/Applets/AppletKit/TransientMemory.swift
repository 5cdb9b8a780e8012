/// When transient memory is wiped.
@nonexhaustive public enum MemoryClearing: Sendable {
  /// When the instance is deselected. Each logical channel has its own.
  case onDeselect
  /// When a card leaves the field, or a phone's grant ends. It survives the hand-over from wired mode to emulation.
  case onReset
}

/// State that is never stored, such as a verified PIN or a transaction in progress.
public protocol TransientMemory: AnyObject {
  static var clearing: MemoryClearing { get }
  /// Makes the empty memory, at its first use after each wipe.
  init()
}

extension TransientMemory {
  /// Unless a type says otherwise, it is wiped on deselection.
  public static var clearing: MemoryClearing { .onDeselect }
}

/// Holds at most one value of each type.
final class MemoryBank {
  private var values: [(type: ObjectIdentifier, value: Any)] = []

  var isEmpty: Bool { values.isEmpty }

  func value<Value>(orMake make: () throws -> Value) rethrows -> Value {
    let type = ObjectIdentifier(Value.self)
    if let entry = values.first(where: { $0.type == type }), let value = entry.value as? Value { return value }
    let value = try make()
    values.append((type, value))
    return value
  }
}

/// What a worker keeps for an instance from one selection to the next.
package final class InstanceMemory {
  private(set) var untilReset = MemoryBank()
  let cache = MemoryBank()

  package init() {}

  package var isEmpty: Bool { untilReset.isEmpty && cache.isEmpty }

  package func reset() {
    if !untilReset.isEmpty { untilReset = MemoryBank() }
  }
}
