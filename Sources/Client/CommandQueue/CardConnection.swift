@_exported import CoreNFC
@_exported import RigISO7816

/// Carries one command at a time to a card.
public protocol CardConnection: Sendable {
  /// Sends the command as it is, and gives the card's answer as it is.
  func transmit(_ command: CommandAPDU) async throws -> ResponseAPDU
}

/// Why a queue or a wired connection gave no answer. Over a tag, the radio's errors are `NFCReaderError`.
public enum CommandQueueError: Error, Equatable, LocalizedError, CustomStringConvertible {
  /// The command may still complete on the card.
  case timedOut
  /// It has over 65535 bytes of data for one extended command, or an `expectedLength` outside 1 to 65536.
  case invalidCommand
  /// The card offered more than 1 MiB, or more than 8192 pieces.
  case responseTooLong
  /// The card left the wired reader, or its answer had no status word.
  case cardLost
  /// There is no reader or no card to connect to. The text says which.
  case unavailable(String)

  public var description: String {
    switch self {
    case .timedOut: "the card did not answer in time"
    case .invalidCommand: "the command's lengths are out of range"
    case .responseTooLong: "the card's answer has no end"
    case .cardLost: "the card has left the reader"
    case .unavailable(let reason): reason
    }
  }

  public var errorDescription: String? { description }
}
