import AppTestSupport
import Synchronization
import TapRigCommandQueue
import Testing

/// A card that answers when the test says so.
private final class HeldCard: CardConnection {
  let commands = Log<String>()
  private let waiters = Log<CheckedContinuation<ResponseAPDU, any Error>>()

  func transmit(_ command: CommandAPDU) async throws -> ResponseAPDU {
    try await withCheckedThrowingContinuation { waiter in
      commands.append(command.bytes.hex)
      waiters.append(waiter)
    }
  }

  func answer(_ responses: String...) async throws {
    for hex in responses {
      let response = try #require(ResponseAPDU(parsing: [UInt8](hex: hex)[...]))
      try await waiters.next().resume(returning: response)
    }
  }
}

private struct EndlessCard: CardConnection {
  let piece: Int

  func transmit(_ command: CommandAPDU) -> ResponseAPDU {
    ResponseAPDU(Array(repeating: 0, count: piece), status: .moreData(256))
  }
}

/// Its sleepers wake when the test rings.
private final class AlarmClock: Clock {
  let sleepers = Log<(length: Duration, bell: AsyncStream<Never>.Continuation)>()
  let now = ContinuousClock.now
  let minimumResolution = Duration.zero

  func sleep(until deadline: ContinuousClock.Instant, tolerance: Duration?) async throws {
    let (stream, bell) = AsyncStream<Never>.makeStream()
    sleepers.append((deadline - now, bell))
    for await _ in stream {}
    try Task.checkCancellation()
  }

  /// Returns how long the next sleeper wanted to wait.
  func ring() async throws -> Duration {
    let sleeper = try await sleepers.next()
    sleeper.bell.finish()
    return sleeper.length
  }
}

@Suite struct CommandQueueTests {
  private let card = HeldCard()
  private let clock = AlarmClock()
  private let outcomes = Log<String>()

  private func makeQueue(extended: Bool = false) -> CommandQueue {
    CommandQueue(over: card, timeout: .seconds(3), usesExtendedLength: extended, clock: clock)
  }

  private func start(_ command: CommandAPDU, on queue: CommandQueue, timeout: Duration? = nil) {
    queue.send(command, timeout: timeout) { [outcomes] result in
      do { outcomes.append(try result.get().bytes.hex) } catch {
        outcomes.append(error is CancellationError ? "cancelled" : "\(error)")
      }
    }
  }

  private func plain(_ instruction: UInt8) -> CommandAPDU { CommandAPDU(cla: 0, ins: instruction) }

  @Test func commandsGoInOrderAndNoneComesBetweenThePiecesOfAnother() async throws {
    let queue = makeQueue()
    start(CommandAPDU(cla: 0x81, ins: 1), on: queue)
    start(plain(2), on: queue)
    try await card.answer("AA6100", "BB6102", "CCDD6282", "6C03", "0102039000")
    #expect(try await [outcomes.next(), outcomes.next()] == ["AABBCCDD6282", "0102039000"])
    #expect(card.commands.values == ["81010000", "01C0000000", "01C0000002", "00020000", "0002000003"])
  }

  @Test func longDataIsChainedOrExtended() async throws {
    let command = CommandAPDU(cla: 0, ins: 0xDB, data: Array(repeating: 7, count: 500), expectedLength: 1000)
    func sevens(_ count: Int) -> String { String(repeating: "07", count: count) }
    let link = "10DB0000F6\(sevens(246))"
    start(command, on: makeQueue())
    try await card.answer("9000", "9000", "9000")
    #expect(try await outcomes.next() == "9000")
    start(command, on: makeQueue())
    try await card.answer("6982")
    #expect(try await outcomes.next() == "6982")
    start(command, on: makeQueue(extended: true))
    try await card.answer("9000")
    #expect(card.commands.values == [link, link, "00DB000008\(sevens(8))00", link, "00DB00000001F4\(sevens(500))03E8"])
  }

  @Test func aLateAnswerIsNeverTakenForTheNextCommands() async throws {
    let queue = makeQueue()
    start(plain(1), on: queue, timeout: .seconds(1))
    start(plain(2), on: queue)
    start(plain(3), on: queue)
    _ = try await card.commands.next()
    #expect(try await [clock.ring(), clock.ring()] == [.seconds(1), .seconds(3)])
    let timedOut = CommandQueueError.timedOut.description
    #expect(try await [outcomes.next(), outcomes.next()] == [timedOut, timedOut])
    try await card.answer("016100", "039000")
    #expect(try await outcomes.next() == "039000")
    #expect(card.commands.values == ["00010000", "00030000"])
  }

  @Test func cancellingAllLeavesTheQueueUsable() async throws {
    let queue = makeQueue()
    for instruction: UInt8 in 1...3 { start(plain(instruction), on: queue) }
    _ = try await card.commands.next()
    queue.cancelAll()
    start(plain(4), on: queue)
    try await card.answer("019000", "049000")
    for expected in ["cancelled", "cancelled", "cancelled", "049000"] { #expect(try await outcomes.next() == expected) }
    #expect(card.commands.values == ["00010000", "00040000"])
  }

  @Test func cancellingATaskCancelsItsCommandAlone() async throws {
    let queue = makeQueue()
    let task = Task { try await queue.send(CommandAPDU(cla: 0, ins: 1)) }
    _ = try await card.commands.next()
    start(plain(2), on: queue)
    task.cancel()
    await #expect(throws: CancellationError.self) { try await task.value }
    try await card.answer("019000", "029000")
    #expect(try await outcomes.next() == "029000")
  }

  @Test(arguments: [0, 256]) func anEndlessAnswerIsRefused(piece: Int) async throws {
    await #expect(throws: CommandQueueError.responseTooLong) {
      try await CommandQueue(over: EndlessCard(piece: piece), clock: clock).send(plain(1))
    }
  }

  @Test func anErrorIsCaughtByItsCause() async throws {
    do {
      _ = try await makeQueue().send(CommandAPDU(cla: 0, ins: 1, expectedLength: 0))
      Issue.record("it was sent")
    } catch CommandQueueError.timedOut {
      Issue.record("it was taken for another error")
    } catch CommandQueueError.invalidCommand {}
  }

  @Test func impossibleLengthsAreNeverSent() async throws {
    let commands = [
      CommandAPDU(cla: 0, ins: 1, expectedLength: 0),
      CommandAPDU(cla: 0, ins: 1, data: Array(repeating: 0, count: 65_536)),
    ]
    for command in commands {
      await #expect(throws: CommandQueueError.invalidCommand) { try await makeQueue(extended: true).send(command) }
    }
    #expect(card.commands.values.isEmpty)
  }

  @Test func threeKilobytesGoToATagAndBackInShortCommands() async throws {
    try await withReader(phone: "reading: {longest_command: 252},") { rig in
      try await rig.hold("echo")
      let connection = try await TagConnection(waitingWith: "Hold it near")
      let queue = CommandQueue(over: connection)
      let command = CommandAPDU(cla: 0x80, ins: 0xEE, data: (0..<3000).map { UInt8($0 % 251) }, expectedLength: 256)
      #expect(try await queue.send(command) == ResponseAPDU(command.data))
      try await rig.withdraw(device: "echo")
      #expect(await code { _ = try await queue.send(command) } == 100)
      await connection.close(errorMessage: "Gone")
      try await rig.logs("RD-16", "Gone")
    }
  }
}
