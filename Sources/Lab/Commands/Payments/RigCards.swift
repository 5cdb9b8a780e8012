import RigBuiltinApplets
import RigConfig
import RigEMV
import RigEMVApplet
import RigISO7816
import RigIssuer
import RigSettings
import RigTransport

/// The payment cards in a rig's config, as their issuer and a terminal must know them.
struct RigCards {
  /// One `emv` entry, on a device or a group.
  struct Entry {
    let device: String
    let credential: String
    let aid: AID
    let applet: EMVApplet
    let series: CardSeries
  }

  let entries: [Entry]
  private let directory: RigDirectory

  /// Those of the running rig, unless a config is given.
  init(in directory: RigDirectory, config: RigConfig? = nil) throws {
    if let key = directory.remote?.key, key.role != .operator {
      throw CommandError(.failed, "the issuer's keys are needed, and only an operator's key may fetch them")
    }
    self.directory = directory
    var entries: [Entry] = []
    for device in try (config ?? directory.runningConfig(catalogue: AppletLibrary.builtIn)).devices.entries {
      for credential in device.credentials {
        for instance in credential.instances where instance.type == EMVApplet.typeName {
          let applet = try EMVApplet(
            settings: Settings(instance.settings, origin: .init(file: nil, directory: instance.directory)))
          let series = try applet.series(
            firstDevice: device.members.first?.name ?? device.name, count: device.count ?? 1,
            credential: credential.name, aid: instance.aid)
          entries.append(
            Entry(device: device.name, credential: credential.name, aid: instance.aid, applet: applet, series: series))
        }
      }
    }
    self.entries = entries
  }

  /// Heeds `--config`, for a command that needs no running rig.
  init(_ arguments: Arguments) throws {
    let file = try arguments.text(Option.cardsConfig.name)
    let config = try file.map { try RigConfig(ConfigSource(file: $0), catalogue: AppletLibrary.builtIn) }
    try self.init(in: .current(), config: config)
  }

  func authority() throws -> TestAuthority { try TestAuthority.load(from: directory.sharedState) }

  /// The keys that the cards use, and the rig's own wherever the config has not taken its index.
  func authorityKeys() throws -> [AuthorityKey] {
    let rig = try authority()
    var seen: Set<[[UInt8]]> = []
    let used = entries.map { $0.applet.authorityKey(for: $0.aid, rig: rig) }
      .filter { seen.insert([$0.rid, [$0.index], $0.key.modulus]).inserted }
    let own = Scheme.allCases.map { AuthorityKey(rid: $0.aid.rid, index: TestAuthority.index, key: rig.authority) }
      .filter { key in !used.contains { $0.rid == key.rid && $0.index == key.index } }
    return (used + own).sorted { ($0.rid.hex, $0.index) < ($1.rid.hex, $1.index) }
  }

  func issuer() throws -> sending Issuer { Issuer(cards: entries.map(\.series), ledger: try directory.ledger()) }
}

extension RigDirectory {
  func ledger() throws -> sending Ledger { try Ledger(stateDirectory: state) }
}

extension Option {
  static let cardsConfig = Option("config", "FILE", help: "Take the cards from this config, not from the running rig")
}
