import RigConfig
import RigEMV
import RigIssuer
import RigLoad
import RigTerminal
import RigTransport

/// Whole payments of 1.00 at the default terminal.
func paymentLoadScript(in directory: RigDirectory, config: RigConfig) throws -> any LoadScript {
  try PaymentScript(RigCards(in: directory, config: config))
}

/// Its issuer keeps a ledger in memory: it checks every cryptogram and counter of the run, and books nothing.
private struct PaymentScript: LoadScript {
  private let terminal: TerminalProfile
  private let issuer: Issuer
  private let cardsByDevice: [String: [CardSeries]]

  init(_ cards: RigCards) throws {
    var terminal = try TerminalProfile()
    terminal.authorityKeys = try cards.authorityKeys()
    self.terminal = terminal
    issuer = Issuer(cards: [], ledger: try Ledger())
    cardsByDevice = Dictionary(grouping: cards.entries, by: \.device).mapValues { $0.map(\.series) }
  }

  func makeTap(of device: Device) throws -> any ScriptedTap {
    let sale = try Sale(Amount(minorUnits: 100, currency: terminal.currency))
    return PaymentTap(sale, at: terminal, issuer: issuer, cards: cardsByDevice[device.entry.name] ?? [])
  }
}

private final class PaymentTap: ScriptedTap {
  private let sale: Sale
  private let issuer: Issuer
  private let cards: [CardSeries]
  private var machine: TerminalTap

  init(_ sale: Sale, at terminal: TerminalProfile, issuer: Issuer, cards: [CardSeries]) {
    (self.sale, self.issuer, self.cards) = (sale, issuer, cards)
    machine = TerminalTap(sale, at: terminal)
  }

  func step(after response: ArraySlice<UInt8>?) -> ScriptStep {
    switch response.map({ machine.receive(Array($0)) }) ?? machine.start() {
    case .send(let command): return .send(command)
    case .finished(let result):
      var payment = Payment(sale, tap: result)
      issuer.cards = cards
      do { try payment.settle(with: issuer) } catch { return .failed(cause: "\(error)") }
      let tap = payment.tap
      return tap.outcome == .approved ? .finished : .failed(cause: tap.reason ?? tap.outcome.rawValue)
    }
  }
}
