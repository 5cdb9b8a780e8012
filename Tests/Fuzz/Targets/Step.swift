import RigISO7816

/// One of the things that an input does in turn to a target that has state.
struct Step<Action: RawRepresentable<UInt8> & CaseIterable> {
  /// Steps are parted by a mark and not by lengths, so that a byte put into one leaves the others whole.
  private static var mark: [UInt8] { [0xF5, 0x7E, 0xB9] }
  private static var maximumCount: Int { 64 }

  let action: Action
  let argument: [UInt8]

  init(_ action: Action, _ argument: [UInt8] = []) { (self.action, self.argument) = (action, argument) }

  init(_ action: Action, hex: String) throws { self.init(action, try [UInt8](hex: hex)) }

  static func list(in input: some Collection<UInt8>) -> [Step] {
    let (bytes, mark, actions) = (Array(input), mark, Array(Action.allCases))
    var steps: [Step] = []
    var start = 0
    while start < bytes.count, steps.count < maximumCount {
      var end = start + 1
      while end < bytes.count, bytes[end] != mark[0] || !bytes[end...].starts(with: mark) { end += 1 }
      steps.append(Step(actions[Int(bytes[start]) % actions.count], Array(bytes[start + 1..<end])))
      start = end + mark.count
    }
    return steps
  }

  static func input(_ steps: [Step]) -> [UInt8] {
    Array(steps.map { [$0.action.rawValue] + $0.argument }.joined(separator: mark))
  }
}

extension [UInt8] {
  /// Zero past the end, so that no argument is too short.
  subscript(orZero index: Int) -> UInt8 { index < count ? self[index] : 0 }

  func pieces(of size: Int) -> [[UInt8]] {
    stride(from: 0, to: count, by: size).map { Array(self[$0...].prefix(size)) }
  }
}

func inputs(hex texts: String...) throws -> [[UInt8]] { try texts.map { try [UInt8](hex: $0) } }
