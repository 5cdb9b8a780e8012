/// Lets only a few tests have a rig at once. Leases and deadlines are real time, and forty rigs starve one another.
package actor Turns {
  private var free: Int
  private var waiting: [CheckedContinuation<Void, Never>] = []

  package init(atOnce: Int) { free = atOnce }

  package nonisolated func take(_ body: () async throws -> Void) async throws {
    await enter()
    defer { Task { await leave() } }
    try await body()
  }

  private func enter() async {
    if free > 0 { free -= 1 } else { await withCheckedContinuation { waiting.append($0) } }
  }

  private func leave() {
    if waiting.isEmpty { free += 1 } else { waiting.removeFirst().resume() }
  }
}
