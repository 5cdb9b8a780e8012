import RigWire

package enum Guarantee: String, Sendable {
  case g1 = "G1"
  case g2 = "G2"
  case g3 = "G3"
  case g4 = "G4"
  case g5 = "G5"
  case g6 = "G6"
  case g7 = "G7"
}

/// A guarantee that did not hold.
package struct Breach: Error, CustomStringConvertible {
  package let guarantee: Guarantee
  package let seed: UInt64
  let step: Int
  let reason: String

  package var description: String { "\(guarantee.rawValue) was breached at step \(step) of seed \(seed): \(reason)" }
}

/// What happened in one run or several.
package struct Tally: Sendable {
  /// How often each interesting thing happened, so that a run which did nothing cannot pass.
  package internal(set) var events: [String: Int] = [:]
  /// Of every record that was sent, in order. Two runs with the same one took the same course.
  package private(set) var fingerprint: UInt64 = 0

  package init() {}

  package mutating func add(_ other: Tally) {
    events.merge(other.events, uniquingKeysWith: +)
    fingerprint &+= other.fingerprint
  }

  mutating func note(_ record: Record) {
    let header = record.header
    mix(UInt64(header.kind.rawValue) << 32 | UInt64(header.sequence))
    mix(header.tap.rawValue << 32 | UInt64(record.payload.count))
    mix(header.epoch.rawValue)
  }

  /// A step of FNV-1a.
  private mutating func mix(_ word: UInt64) { fingerprint = (fingerprint ^ word) &* 0x100_0000_01B3 }
}
