import AppletKit
import RigWire

/// Answers with the command's own number and a stored counter. It pays whenever it is asked to, so that only the
/// router stands between a reader and a second cryptogram.
struct CounterApplet: Applet {
  static let typeName = "counter"
  static let aid: AID = "F0434F554E54"
  static let (count, pay): (UInt8, UInt8) = (0x01, 0x02)

  let installation = Installation(aid: aid, deadline: .milliseconds(400))

  init(settings: Settings) {}

  func select(_ command: CommandAPDU, in context: AppletContext) -> ResponseAPDU { .success }

  func process(_ command: CommandAPDU, in context: AppletContext) throws -> ResponseAPDU {
    let counter = (UInt32(bigEndianBytes: try context.storage.read("counter") ?? []) + 1).bigEndianBytes
    context.storage.write(counter, to: "counter")
    if command.ins == Self.pay { context.recordPayment() }
    return ResponseAPDU(command.data + counter + context.credential.utf8)
  }
}

/// A disk that keeps only what was committed, and is sometimes full.
final class FallibleStore: StateStore {
  struct DiskFull: Error {}

  var failsNextCommit = false
  private var durable: [StateScope: [String: [UInt8]]] = [:]
  private var working: [StateScope: [String: [UInt8]]] = [:]
  private var isDirty = false

  func read(_ key: String, in scope: StateScope) -> [UInt8]? { working[scope]?[key] }

  func keys(in scope: StateScope) -> [String] { Array(working[scope, default: [:]].keys) }

  func stage(_ writes: [StateWrite]) {
    for write in writes { working[write.scope, default: [:]][write.key] = write.value }
    isDirty = true
  }

  func erase(credential: String, on device: String) {
    working = working.filter { $0.key.device != device || $0.key.credential != credential }
    isDirty = true
  }

  func commit() throws {
    guard exchange(&isDirty, with: false) else { return }
    if exchange(&failsNextCommit, with: false) { throw DiskFull() }
    durable = working
  }

  func rollBack() { (working, isDirty) = (durable, false) }
}
