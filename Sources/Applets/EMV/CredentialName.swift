import AppletKit

/// A plain card's empty credential name, until the context carries its own: a member of the class takes precedence.
protocol CredentialName {}

extension CredentialName {
  var credential: String { "" }
}

extension AppletContext: CredentialName {}
