extension AppletContext {
  /// What the credential's security domain last stored for this instance: the data of one whole run of STORE DATA
  /// commands, joined. Nil when the instance was never personalized.
  public func personalization() throws -> [UInt8]? { try PersonalizationStore(credentialStorage).data(for: aid) }
}

/// What STORE DATA has left for each instance of a credential.
package struct PersonalizationStore {
  private static let prefix = "personalization/"

  private let storage: Storage

  package init(_ credentialStorage: Storage) { storage = credentialStorage }

  package func data(for aid: AID) throws -> [UInt8]? { try storage.record(Self.prefix + aid.description)?.bytes(0x80) }

  package func store(_ data: [UInt8], for aid: AID) {
    storage.writeRecord(Self.prefix + aid.description) { TLV(0x80, data) }
  }

  package func personalizedInstances() throws -> [AID] {
    try storage.keys(withPrefix: Self.prefix).compactMap {
      try AID(bytes: [UInt8](hex: $0.dropFirst(Self.prefix.count)))
    }
  }

  func erase() throws { try storage.removeAll(withPrefix: Self.prefix) }
}
