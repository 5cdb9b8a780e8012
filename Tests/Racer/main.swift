import CoreNFC
import SecureElementCredential

// An app that presents whenever it can, for Tests/EndToEnd/test_race.py. Readers get its name as their answer.
// It prints the monotonic time of each attempt's start and outcome, and of each ending.

let name = Data(ProcessInfo.processInfo.environment["TAPRIG_APP", default: ""].utf8)

func record(_ event: String) throws {
  try FileHandle.standardOutput.write(contentsOf: Data("\(event) \(DispatchTime.now().uptimeNanoseconds)\n".utf8))
}

func hold(_ start: () async throws -> Void, until end: () async throws -> Void) async throws {
  try record("asked")
  do { try await start() } catch { return try record("refused") }
  try record("granted")
  try await Task.sleep(for: .milliseconds(.random(in: 0...40)))
  try await end()
  try record("ended")
}

func emulateCard() async throws {
  let session = try await CardSession()
  defer { session.invalidate() }
  Task.detached { [events = session.eventStream, name] in
    for try await case .received(let command) in events { try? await command.respond(response: name + [0x90, 0x00]) }
  }
  try await hold {
    try await session.startEmulation()
  } until: {
    await session.stopEmulation(status: .success)
  }
}

func presentCredential(_ bundle: UUID) async throws {
  let session = try await CredentialSession.startSession()
  let installed = try await session.listCredentials().first
  let credential =
    if let installed { installed } else {
      try await session.provisionCredential(configurationUUID: bundle, name: "race")
    }
  try await session.enterWiredMode(using: credential)
  _ = try await session.transceive(Data([0x80, 0x20, 0x02, 0x00, UInt8(name.count)]) + name)
  if Bool.random() { _ = try? await session.acquirePresentmentAssertion() }
  let scene = await UIWindowScene.current
  try await hold {
    try await session.performCardEmulationTransactionWithCurrentCredential(over: scene)
  } until: {
    try await Bool.random() ? session.endCardEmulation() : session.invalidate()
  }
}

guard let bundle = UUID(uuidString: CommandLine.arguments[1]) else { exit(2) }
while true {
  try? await Bool.random() ? emulateCard() : presentCredential(bundle)
  try await Task.sleep(for: .milliseconds(.random(in: 5...60)))
}
