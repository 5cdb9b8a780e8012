import AppletKit
import RigEMV

/// The transaction in progress.
final class Tap: TransientMemory {
  enum Stage: Equatable {
    case unselected, selected
    /// Kernel 2, between GET PROCESSING OPTIONS and GENERATE AC.
    case begun(counter: UInt16, pdolData: [UInt8])
    case paid
  }

  var stage = Stage.unselected
  private(set) var card: Card?
  /// Records that belong to this tap alone, and so cannot be signed ones.
  var ownRecords: [[UInt8]] = []
  /// The terminal's entropy and the card's answer, from the last relay resistance exchange.
  var relayData: [UInt8] = []
  var relayExchanges = 0

  func restart(with card: Card) {
    (self.card, stage, ownRecords, relayData, relayExchanges) = (card, .selected, [], [], 0)
  }

  /// Checks GET PROCESSING OPTIONS as both kernels do, before any counter is used. Returns the PDOL data.
  func admit(_ command: CommandAPDU, profile: CardProfile, in context: AppletContext) throws(StatusWord) -> [UInt8] {
    guard command.parameters == 0 else { throw .incorrectParameters }
    guard stage == .selected, profile.block == nil, context.mayPay else { throw .conditionsNotSatisfied }
    guard let first = command.data.first else { throw .wrongLength }
    guard [first] == TLVTag.commandTemplate.bytes else { throw .wrongData }
    var rest = command.data[...]
    guard let data = try? TLV(consuming: &rest).value, rest.isEmpty, data.count == profile.pdol.dataLength else {
      throw .wrongLength
    }
    return data
  }
}
