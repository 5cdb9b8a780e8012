import AppTestSupport
import CoreNFC
import Glibc
import RigPOSIX
import RigTransport
import RigWire
import SecureElementCredential
import Testing

typealias Code = CredentialSession.ErrorCode
typealias Habit = TestRig.Habit

let one = "org.example.one"
let two = "org.example.two"
let selectProbe = "00A4040006\(AppBundles.probeAID)"
let selectSibling = "00A4040006F050524F4246"
let selectHosted = "00A4040007\(AppBundles.hostedAID)"
let probeAID = bytes(AppBundles.probeAID)
var scene: UIWindowScene { get async { await UIWindowScene.current } }
private let turns = Turns(atOnce: 2 * ProcessInfo.processInfo.activeProcessorCount)

/// What the tests' registry offers.
enum Product: UInt8 {
  case probes = 1
  case slow, failing, huge, unknown

  var uuid: UUID { UUID(uuid: (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, rawValue)) }
}

func bytes(_ hex: String) -> Data {
  let digits = hex.compactMap(\.hexDigitValue)
  return Data(stride(from: 0, to: digits.count, by: 2).map { UInt8(digits[$0] << 4 | digits[$0 + 1]) })
}

func hex(_ data: Data) -> String { data.map { String(format: "%02X", $0) }.joined() }

/// Runs `body` as the app `one`, on a phone that also has `two` and a Wallet card.
func withPhone(
  _ keys: String = "user: approves", rig rigKeys: String = "", entitlements: [String: Any] = AppBundles.allEntitlements,
  format: PropertyListSerialization.PropertyListFormat = .xml, _ body: (TestRig) async throws -> Void
) async throws {
  let bundles = AppBundles()
  defer { withExtendedLifetime(bundles) {} }
  let first = try bundles.make(one, entitlements: entitlements, format: format)
  let yaml = """
    clock: manual
    durability: process
    \(rigKeys)
    devices:
      - {name: phone, kind: phone, wallet: [{name: card, type: echo}], \(keys),
         apps: [{bundle: \(first)}, {bundle: \(try bundles.make(two))}]}
    registry:
      - {uuid: \(Product.probes.uuid), applets: [{type: probe}, {type: probe, aid: F050524F4246}]}
      - {uuid: \(Product.slow.uuid), installation_time: 5s, applets: [{type: probe}]}
      - {uuid: \(Product.failing.uuid), fails_to_install: true, applets: [{type: probe}]}
      - {uuid: \(Product.huge.uuid), size: 16000000, applets: [{type: echo}]}
    """
  try await turns.take { try await TestRig.run(yaml: yaml, app: one, body) }
}

/// The same, with a session that has one installed credential.
func withCredential(
  _ keys: String = "user: approves", _ body: (TestRig, CredentialSession, Credential) async throws -> Void
) async throws {
  try await withPhone(keys) { rig in
    let session = try await CredentialSession.startSession()
    try await body(rig, session, try await session.install())
    withExtendedLifetime(session) {}
  }
}

func eventually(at source: SourceLocation = #_sourceLocation, _ condition: () async throws -> Bool) async throws {
  let deadline = ContinuousClock.now + .seconds(30)
  while (try? await condition()) != true {
    try #require(ContinuousClock.now < deadline, "the condition never held", sourceLocation: source)
    try await Task.sleep(for: .milliseconds(5))
  }
}

func fails<Failure: Error & Equatable>(
  _ error: Failure, at source: SourceLocation = #_sourceLocation, _ body: () async throws -> some Any
) async {
  await #expect(throws: error, sourceLocation: source) { _ = try await body() }
}

extension CredentialSession {
  nonisolated func provision(_ product: Product = .probes) async throws -> Credential {
    try await provisionCredential(configurationUUID: product.uuid, name: "Pass")
  }

  nonisolated func install(_ product: Product = .probes) async throws -> Credential {
    let identifier = try await provision(product).identifier
    return try #require(try await listCredentials().first { $0.identifier == identifier })
  }

  @discardableResult nonisolated func send(_ command: String) async throws -> String {
    hex(try await transceive(bytes(command)))
  }

  nonisolated func emulate(_ credential: Credential) async throws {
    try await performTransaction(using: credential, over: scene)
  }

  nonisolated func handOver() async throws {
    try await performCardEmulationTransactionWithCurrentCredential(over: scene)
  }

  /// Ends the session, and returns all of its events in short.
  nonisolated func history() async throws -> [String] {
    try await invalidate()
    var names: [String] = []
    for await event in await eventStream {
      switch event {
      case .sessionInvalidated(let reason): names.append("ended \(reason)")
      case .credentialFinishedInstalling: names.append("installed")
      case .fieldStateChanged(let info): names.append("\(info)")
      case .connectivityEvent(let event): names.append("\(hex(event.instanceApplicationIdentifier)) \(hex(event.data))")
      default: names.append("\(event)")
      }
    }
    return names
  }
}

extension CardSession {
  static func emulating() async throws -> CardSession {
    let session = try await CardSession()
    try await session.startEmulation()
    return session
  }

  func nextCommand() async throws -> APDU {
    for try await case .received(let command) in eventStream { return command }
    throw Error.invalidated
  }

  /// Ends the session, and returns its unread events in short.
  func history() async throws -> [String] {
    invalidate()
    var names: [String] = []
    for try await event in eventStream {
      if case .sessionInvalidated(let reason) = event {
        names.append("ended \(reason)")
      } else {
        names.append("\(event)")
      }
    }
    return names
  }
}

extension TestRig {
  func advance(_ seconds: Int) async throws { try await clock.advance(.seconds(seconds)) }

  /// Expects `hasFired` to be false a millisecond before the limit, and true at it.
  func expectLimit(_ seconds: Int, at source: SourceLocation = #_sourceLocation, _ hasFired: () async throws -> Bool)
    async throws
  {
    try await clock.advance(.seconds(seconds) - .milliseconds(1))
    #expect(try await !hasFired(), "it fired early", sourceLocation: source)
    try await clock.advance(.milliseconds(1))
    #expect(try await hasFired(), "it did not fire", sourceLocation: source)
  }

  func noted(_ kind: Entry.Kind, _ rule: String) async throws -> [String] {
    try await transcript().filter { $0.kind == kind && $0.rule == rule }.map(\.text)
  }

  @discardableResult func signal(_ process: String, _ number: Int32) throws -> Int32 {
    let pid = try #require(directory.pid(of: process))
    try #require(pid > 0 && kill(pid, number) == 0)
    return pid
  }

  /// Kills one of this rig's processes, and waits until the rig is whole again.
  func crash(_ process: String, then: () throws -> Void = {}) async throws {
    let pid = try signal(process, SIGKILL)
    try then()
    try await eventually {
      let status = try await ask(SupervisorRequest.status, of: .supervisor, for: SupervisorStatus.self)
      return status.isReady && status.pids[process].map { $0 != pid } == true
    }
    try await eventually { try await ask(ArbiterRequest.status, for: ArbiterStatus.self).isLinked }
  }
}
