/// The card's half of ISO 14443-4, for a reader that sends the blocks itself.
package struct BlockProtocol {
  package enum Outcome: Equatable {
    case block([UInt8])
    /// A whole command has arrived. Answer with `begin(response:)`, or `askForTime` meanwhile.
    case command([UInt8])
    /// The reader waits this many frame waiting times for the response.
    case waiting(frames: Int)
    case deselected([UInt8])
    case silence
  }

  /// What the ATS promises.
  static let frameWaitingTime = Duration.milliseconds(155)
  /// The longest extended APDU.
  static let longestMessage = 65_544

  private static let frameSizes = [16, 24, 32, 40, 48, 64, 96, 128, 256]
  private static let (chaining, hasCID, hasNAD): (UInt8, UInt8, UInt8) = (0x10, 0x08, 0x04)
  private static let extensionFrames: UInt8 = 7

  private let frameSize: Int
  private var number: UInt8 = 1
  /// The card identifier of the reader's last block, if it had one.
  private var cid: [UInt8] = []
  private var incoming: [UInt8] = []
  private var outgoing: ArraySlice<UInt8> = []
  private var lastBlock: [UInt8]?
  private var isAnswerOwed = false

  package init(ratsParameter: UInt8) { frameSize = Self.frameSizes[min(8, Int(ratsParameter >> 4))] }

  package mutating func receive(_ block: [UInt8]) -> Outcome {
    guard let pcb = block.first, pcb & Self.hasNAD == 0 else { return .silence }
    cid = pcb & Self.hasCID == 0 ? [] : Array(block.dropFirst().prefix(1))
    let data = block.dropFirst(1 + cid.count)
    let isCurrent = pcb & 1 == number
    switch pcb & ~(Self.hasCID | 1) {
    case 0x02, 0x12:  // I-block
      guard incoming.count <= Self.longestMessage else { return .silence }
      number ^= 1
      incoming += data
      outgoing = []
      if pcb & Self.chaining != 0 { return .block(send(0xA2 | number)) }
      (isAnswerOwed, lastBlock) = (true, nil)
      return .command(exchange(&incoming, with: []))
    case 0xA2 where !isCurrent:  // R(ACK)
      guard !outgoing.isEmpty else { return .silence }
      number ^= 1
      return .block(nextPart())
    case 0xB2 where !isCurrent: return .block(make(0xA2 | number))  // R(NAK)
    case 0xA2, 0xB2:
      if isAnswerOwed { return .waiting(frames: 1) }
      return .block(lastBlock ?? make(0xA2 | number))
    case 0xF2: return isAnswerOwed ? .waiting(frames: Int(Self.extensionFrames)) : .silence  // S(WTX)
    case 0xC2: return .deselected(make(0xC2))  // S(DESELECT)
    default: return .silence
    }
  }

  /// The response's first block.
  package mutating func begin(response: [UInt8]) -> [UInt8] {
    (outgoing, isAnswerOwed) = (response[...], false)
    return nextPart()
  }

  package func askForTime() -> [UInt8] { make(0xF2, [Self.extensionFrames]) }

  private mutating func nextPart() -> [UInt8] {
    let part = outgoing.prefix(frameSize - 3 - cid.count)  // A frame also holds the PCB and two bytes of CRC.
    outgoing = outgoing.dropFirst(part.count)
    return send((outgoing.isEmpty ? 0x02 : 0x12) | number, part)
  }

  private mutating func send(_ pcb: UInt8, _ data: ArraySlice<UInt8> = []) -> [UInt8] {
    let block = make(pcb, data)
    lastBlock = block
    return block
  }

  private func make(_ pcb: UInt8, _ data: ArraySlice<UInt8> = []) -> [UInt8] {
    var block = [cid.isEmpty ? pcb : pcb | Self.hasCID]
    block += cid
    block += data
    return block
  }
}
