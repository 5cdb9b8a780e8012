import RigAntenna
import RigAntennas
import RigConfig
import RigSettings
import RigTransport
import RigZeroMQ

extension AntennaConfig {
  /// Nil for the simulated antenna. A device that is missing is waited for, so that the other antennas carry on.
  func makeLink(in directory: RigDirectory, on loop: PollLoop, isRestart: Bool) throws -> (any AntennaLink)? {
    switch kind {
    case .sim: nil
    case .pcsc: try PCSCLink(name: name, address: address, loop: loop, followsAnother: isRestart)
    case .nfc:
      try NFCLink(
        name: name, address: isSoftware ? "pn532_uart:\(directory.softPort(of: name, isReader: false))" : address,
        loop: loop, waitsForDevice: true)
    }
  }
}

extension RigConfig {
  /// Refuses a device that one of the rig's chips could not emulate.
  package func checkDevicesFitAntennas() throws(SettingsError) {
    guard let antenna = antennas.first(where: { $0.kind == .nfc }) else { return }
    for entry in devices.entries {
      guard let reason = entry.members.first.flatMap({ NFCLink.refusal(of: $0.identity) }) else { continue }
      throw SettingsError(
        file: source.file, line: entry.line,
        reason: "the antenna '\(antenna.name)' cannot present '\(entry.name)': \(reason)")
    }
  }
}
