import RigWire

/// Sits on the frontend's link to the router, and checks that no device is in two fields (G4).
struct FieldWatch {
  private var devices: [TapID: String] = [:]

  mutating func leaving(_ record: Record, to peer: PeerID, _ referee: Referee) {
    guard peer == .router else { return }
    if record.header.kind == .close { devices[record.header.tap] = nil }
    guard record.header.kind == .open else { return }
    referee.require(!devices.values.contains(record.text), "G4", "\(record.text) was put in two fields at once")
    devices[record.header.tap] = record.text
  }
}
