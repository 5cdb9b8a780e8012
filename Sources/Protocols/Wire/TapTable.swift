/// A key that can scramble itself in a few instructions.
@usableFromInline package protocol TapKey: Equatable {
  var word: UInt64 { get }
}

extension TapID: TapKey {
  @inlinable package var word: UInt64 { rawValue }
}

extension PeerTap: TapKey {
  @inlinable package var word: UInt64 { tap.rawValue &+ peer.rawValue &* 0xD6E8_FEB8_6659_FD93 }
}

/// Finds a tap's record. Each APDU needs six look-ups, and `Dictionary`'s SipHash made them a fifth of all the work.
///
/// It probes linearly, and is never more than half full.
@usableFromInline package struct TapTable<Key: TapKey, Value> {
  @usableFromInline var slots = ContiguousArray<(key: Key, value: Value)?>(repeating: nil, count: 16)
  @usableFromInline var used = 0

  @inlinable package init() {}

  @inlinable package var count: Int { used }
  @inlinable package var isEmpty: Bool { used == 0 }
  /// In no useful order.
  @inlinable package var values: [Value] { slots.compactMap { $0?.value } }

  @inlinable package subscript(key: Key) -> Value? {
    get { slots[slot(of: key)]?.value }
    set {
      guard let newValue else {
        _ = removeValue(forKey: key)
        return
      }
      let index = slot(of: key)
      if slots[index] == nil { used += 1 }
      slots[index] = (key, newValue)
      guard used * 2 > slots.count else { return }
      let larger = ContiguousArray<(key: Key, value: Value)?>(repeating: nil, count: slots.count * 2)
      for case let entry? in exchange(&slots, with: larger) { slots[slot(of: entry.key)] = entry }
    }
  }

  @inlinable package mutating func removeValue(forKey key: Key) -> Value? {
    var hole = slot(of: key)
    guard let removed = slots[hole].take() else { return nil }
    used -= 1
    // Entries that were pushed past the hole move back into it, so that no search stops short of them.
    let mask = slots.count - 1
    var next = (hole + 1) & mask
    while let key = slots[next]?.key {
      if (next - home(of: key)) & mask >= (next - hole) & mask {
        slots.swapAt(hole, next)
        hole = next
      }
      next = (next + 1) & mask
    }
    return removed.value
  }

  @inlinable func home(of key: Key) -> Int {
    let word = key.word
    return Int(truncatingIfNeeded: ((word ^ word >> 32) &* 0x9E37_79B9_7F4A_7C15) >> 33) & (slots.count - 1)
  }

  /// Where the key is, or where it would go.
  @inlinable func slot(of key: Key) -> Int {
    var index = home(of: key)
    while let found = slots[index]?.key, found != key { index = (index + 1) & (slots.count - 1) }
    return index
  }
}
