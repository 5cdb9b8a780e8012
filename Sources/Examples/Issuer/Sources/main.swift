import PassKit

// A bank's app and its two Wallet extensions, as one program.

switch CommandLine.arguments.dropFirst().first {
case "login":
  // The app's only job here is to leave the customer's cards where its extensions can read them.
  try Account.sample.save()
  print("Logged in, with \(Account.sample.cards.count) cards.")
case "extension":
  try await IssuerExtensions.run(handler: { BankHandler() }, authorization: { LoginViewController() })
default:
  try FileHandle.standardError.write(contentsOf: Data("usage: taprig-issuer-app login|extension\n".utf8))
  exit(2)
}
