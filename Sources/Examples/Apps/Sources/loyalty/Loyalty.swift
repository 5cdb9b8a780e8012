import Foundation
import LoyaltyCard

/// `loyalty [MEMBER]` presents the card until its session ends, and prints the points that it earned.
@main struct Loyalty {
  static func main() async {
    do {
      let account = try await LoyaltyCard.present(Account(member: CommandLine.arguments.dropFirst().first ?? "1001")) {
        FileHandle.standardOutput.write(Data("Hold near the till\n".utf8))
      }
      print("\(account.points) points")
    } catch {
      FileHandle.standardError.write(Data("loyalty: \(error)\n".utf8))
      exit(1)
    }
  }
}
