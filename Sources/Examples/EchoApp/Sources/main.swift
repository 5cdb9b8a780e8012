import CoreNFC

// The echo applet as an app, for measuring a `CardSession`. It runs until it is killed.

func answer(_ command: Data) -> Data {
  let isEcho = command.count > 5 && command.starts(with: [0x80, 0xEE])
  return (isEcho ? command.dropFirst(5).prefix(Int(command[command.startIndex + 4])) : Data()) + [0x90, 0x00]
}

/// Off the main actor, which would add a thread hop to each command.
@concurrent func emulate() async throws {
  while true {
    let session = try await CardSession()
    try await session.startEmulation()
    try FileHandle.standardOutput.write(contentsOf: Data("ready\n".utf8))
    for try await case .received(let command) in session.eventStream {
      try? await command.respond(response: answer(command.payload))
    }
  }
}

try await emulate()
