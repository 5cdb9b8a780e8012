import Foundation
import SecureElementCredential
import TransitPass

/// `transit [TICKET]` loads the ticket, if there is one, and presents the pass until its time runs out.
@main struct Transit {
  static func main() async {
    do {
      let pass = try await TransitPass.open()
      if let text = CommandLine.arguments.dropFirst().first {
        guard let ticket = Ticket(text) else { fail("a ticket has at most 200 bytes") }
        try await pass.load(ticket)
      }
      let configuration = try await pass.session.configuration()
      await transactionTask(configuration) { transaction in
        do { try await pass.present(with: transaction) } catch { fail("\(error)") }
      }
      FileHandle.standardOutput.write(Data("Hold near the gate\n".utf8))
      await pass.waitUntilWithdrawn()
      try await configuration.invalidate()
    } catch { fail("\(error)") }
  }

  static func fail(_ reason: String) -> Never {
    FileHandle.standardError.write(Data("transit: \(reason)\n".utf8))
    exit(1)
  }
}
