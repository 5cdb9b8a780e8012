import RigAntenna
import RigPCSC
import RigPOSIX

/// A PC/SC reader as a terminal's reader.
package final class PCSCReader: CardReader {
  /// vpcd drops the card on a longer command, and takes one byte for its own control messages.
  private static let commandLengths = 4...65_535

  /// The reader's full name.
  package let name: String
  private let context: PCSCContext
  private var card: PCSCCard?
  /// The slot as it was when the last tap began.
  private var slot: PCSCContext.Slot?

  /// `name` is the reader's name, or a part of it that no other reader has, in any letter case.
  package init(name: String) throws {
    context = try PCSCContext()
    self.name = try Self.choose(name, among: context.readerNames())
  }

  package static func choose(_ part: String, among names: [String]) throws(ReaderError) -> String {
    if names.contains(part) { return part }
    let wanted = part.lowercased()
    let matches = names.map { ($0, $0.lowercased()) }.filter { _, name in
      name.indices.contains { name[$0...].hasPrefix(wanted) }
    }.map(\.0)
    if matches.count == 1 { return matches[0] }
    func list(_ names: [String]) -> String { names.map { "'\($0)'" }.joined(separator: ", ") }
    guard matches.isEmpty else { throw ReaderError("'\(part)' matches several PC/SC readers: \(list(matches))") }
    throw ReaderError("no PC/SC reader matches '\(part)'; pcscd has \(names.isEmpty ? "none" : list(names))")
  }

  package func connect(timeout: Duration) throws -> Bool {
    let deadline = Instant.now + timeout
    card = nil
    var unanswered: PCSCContext.Slot?
    while let found = try context.wait(
      on: name, until: deadline, for: { $0.hasCard && $0.changeCount != unanswered?.changeCount })
    {
      do {
        (card, slot) = (try PCSCCard(in: name, context: context), found)
        return true
      } catch {
        guard error.isCardGone else { throw error }
        unanswered = found  // It has left, and pcscd has yet to notice.
      }
    }
    return false
  }

  package func transceive(_ command: [UInt8]) throws -> [UInt8] {
    guard Self.commandLengths.contains(command.count) else {
      throw ReaderError.commandLength(command.count, allowed: Self.commandLengths)
    }
    do {
      // vpcd reports a removal during a command as success with no bytes.
      if let response = try card?.transmit(command), !response.isEmpty { return response }
    } catch {
      guard error.isCardGone else { throw error }
    }
    card = nil
    throw TapLost("the device left the reader")
  }

  package func disconnect() { card = nil }

  package func waitForRemoval(timeout: Duration) throws -> Bool {
    let count = slot?.changeCount
    return try context.wait(on: name, until: .now + timeout) {
      !$0.hasCard || $0.changeCount != count ?? $0.changeCount
    }
      != nil
  }
}
