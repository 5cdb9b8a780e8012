import RigConfig
import RigWire

/// The faults in force. The oldest that matches a command is the one that hits it.
struct FaultTable {
  private struct Entry {
    var status: FaultStatus
    /// Nil stands for any digit.
    let digits: [UInt8?]
    var matches = 0
    var random: UInt64
  }

  static let maximumCount = 1000

  private var entries: [Entry] = []
  private var lastID = 0
  private(set) var isArmed = false

  var statuses: [FaultStatus] { entries.map(\.status) }

  mutating func add(_ fault: Fault) throws(Failure) -> FaultStatus {
    if entries.count >= Self.maximumCount { entries.removeAll(where: \.status.isUsedUp) }
    guard entries.count < Self.maximumCount else {
      throw Failure(.refused, "a rig holds at most \(Self.maximumCount) faults")
    }
    lastID += 1
    let digits = (fault.pattern ?? "").map { $0.hexDigitValue.map(UInt8.init) }
    entries.append(Entry(status: FaultStatus(id: lastID, fault: fault), digits: digits, random: fault.seed))
    rearm()
    return entries[entries.count - 1].status
  }

  mutating func clear(_ id: Int?) throws(Failure) {
    if let id, !entries.contains(where: { $0.status.id == id }) { throw Failure(.invalid, "there is no fault \(id)") }
    entries.removeAll { id == nil || $0.status.id == id }
    rearm()
  }

  /// The effect on this command, with a number for any choice that it has to make.
  mutating func strike(_ command: ArraySlice<UInt8>, step: Int, device: Device, antenna: String) -> (
    effect: Fault.Effect, draw: UInt64
  )? {
    for index in entries.indices where !entries[index].status.isUsedUp {
      let fault = entries[index].status.fault
      guard fault.step ?? step == step, fault.antenna ?? antenna == antenna,
        Self.matches(command, entries[index].digits),
        fault.device.map({ $0 == device.entry.name || $0 == device.name }) ?? true
      else { continue }
      entries[index].matches += 1
      guard entries[index].matches > fault.skip, Double(Self.draw(&entries[index].random) >> 11) < fault.chance * 0x1p53
      else { continue }
      entries[index].status.hits += 1
      rearm()
      return (fault.effect, Self.draw(&entries[index].random))
    }
    return nil
  }

  private mutating func rearm() { isArmed = entries.contains { !$0.status.isUsedUp } }

  private static func matches(_ command: ArraySlice<UInt8>, _ digits: [UInt8?]) -> Bool {
    digits.count <= command.count * 2
      && digits.enumerated().allSatisfy { index, digit in
        let byte = command[command.startIndex + index / 2]
        return digit == nil || digit == (index.isMultiple(of: 2) ? byte >> 4 : byte & 0x0F)
      }
  }

  /// SplitMix64, so that a seed gives the same faults in every release.
  private static func draw(_ state: inout UInt64) -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    var mixed = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
    mixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
    return mixed ^ mixed >> 31
  }
}
