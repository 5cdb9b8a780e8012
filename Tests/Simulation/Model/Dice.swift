import FoundationEssentials

/// SplitMix64. Every choice in a run comes from one of these, so its seed replays it.
final class Dice {
  private var state: UInt64

  init(seed: UInt64) { state = seed }

  func below(_ limit: Int) -> Int {
    state &+= 0x9E37_79B9_7F4A_7C15
    var mixed = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
    mixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
    return Int((mixed ^ mixed >> 31) % UInt64(limit))
  }

  func oneIn(_ count: Int) -> Bool { below(count) == 0 }

  func pick<Item>(_ items: [Item]) -> Item { items[below(items.count)] }

  func identifier() -> UUID {
    let digits = String(100_000_000_000 + below(899_999_999_999))
    return UUID(uuidString: "00000000-0000-4000-8000-\(digits)") ?? UUID()
  }
}
