/// Lets only a few tests have a rig at once. Forty of them together starve one another of the processor.
actor Turns {
  private static let shared = Turns()

  private var free = 2
  private var waiting: [CheckedContinuation<Void, Never>] = []

  static func take(_ body: () async throws -> Void) async throws {
    await shared.enter()
    defer { Task { await shared.leave() } }
    try await body()
  }

  private func enter() async {
    if free > 0 { free -= 1 } else { await withCheckedContinuation { waiting.append($0) } }
  }

  private func leave() {
    if waiting.isEmpty { free += 1 } else { waiting.removeFirst().resume() }
  }
}
