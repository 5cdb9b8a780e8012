import FoundationEssentials
import RigClient
import RigConfig
import RigTransport
import RigWire

/// What the API can have the rig do.
enum Order: String {
  case present, withdraw, approve, decline, cancel
  case doublePress = "double-press"

  /// On a manual clock a prompt never runs out, and each waiting request holds a thread.
  private static let patienceWithUser = Duration.seconds(300)

  init?(path: String) {
    guard path.hasPrefix("/api/") else { return nil }
    self.init(rawValue: String(path.trimmingPrefix("/api/")))
  }

  func carryOut(body: [UInt8], in rig: WatchedRig) throws {
    guard let fields = try? JSONDecoder().decode([String: String?].self, from: Data(body)).compactMapValues(\.self)
    else {
      throw Refusal(400, #"the body must be a JSON object of strings, such as {"device": "phone"}"#)
    }
    let keys = self == .present ? ["device", "card", "at"] : ["device"]
    if let stranger = fields.keys.sorted().first(where: { !keys.contains($0) }) {
      throw Failure.unknown("key", stranger, among: keys, in: "the request")
    }
    guard let device = fields["device"] else { throw Refusal(400, "the body needs the key 'device'") }
    func tell(_ service: RigDirectory.Service, _ request: some Encodable) throws {
      _ = try Connection(to: service, in: rig.directory).call(request)
    }
    func act(_ action: UserAction) throws { try tell(.arbiter, ArbiterRequest.user(device: device, action: action)) }
    switch self {
    case .present: try Self.present(device, card: fields["card"], at: fields["at"], in: rig.directory)
    case .withdraw:
      try tell(.frontend, FrontendRequest.withdraw(device: device))
      try tell(.arbiter, ArbiterRequest.withdraw(device: device))
    case .approve: try act(.approve)
    case .decline: try act(.decline)
    case .cancel: try act(.cancel)
    case .doublePress: try act(.doublePress)
    }
  }

  private static func present(_ device: String, card: String?, at antenna: String?, in directory: RigDirectory) throws {
    // Checked first, so that a mistyped antenna does not leave a card granted.
    let antennas = try Connection(to: .frontend, in: directory).call(FrontendRequest.status, for: FrontendStatus.self)
      .antennas.map(\.name)
    if let antenna, !antennas.contains(antenna) { throw Failure.unknown("antenna", antenna, among: antennas) }
    if let card {
      _ = try Connection(to: .arbiter, in: directory).call(
        ArbiterRequest.present(device: device, card: card), timeout: patienceWithUser)
    }
    guard antenna != nil || card == nil else { return }
    _ = try Connection(to: .frontend, in: directory).call(
      FrontendRequest.hold(device: device, antenna: antenna ?? AntennaConfig.simulatedName), for: AntennaStatus.self)
  }
}
