import RigClient
import RigConfig
import RigPOSIX
import RigTransport
import RigWire

extension Command {
  static let present = Command(
    "present", usage: "DEVICE [--card NAME] [--at ANTENNA]",
    summary: "Have the user pick a Wallet card, hold a device to an antenna, or both.",
    details: """
      A Wallet card answers for one payment or 60 seconds. A device that is held to no antenna can be tapped by any
      simulated reader.
      """,
    options: [
      Option("card", "NAME", help: "The user picks this Wallet card and authenticates"),
      Option(
        "at", "ANTENNA", help: "Hold the device to this antenna, until it is withdrawn or another takes its place"),
    ],
    operands: 1...1,
    examples: [
      "taprig present phone --card visa", "taprig present phone --card visa --at nfc", "taprig present tag --at pcsc",
    ]
  ) { arguments in
    let directory = try RigDirectory.current()
    let (device, card, antenna) = (arguments.operands[0], try arguments.text("card"), try arguments.text("at"))
    // Checked first, so that a mistyped antenna does not leave a card granted.
    let frontend = try Connection(to: .frontend, in: directory)
    let antennas = try frontend.call(FrontendRequest.status, for: FrontendStatus.self).antennas.map(\.name)
    if let antenna, !antennas.contains(antenna) { throw Failure.unknown("antenna", antenna, among: antennas) }

    if let card {
      _ = try Connection(to: .arbiter, in: directory).call(
        ArbiterRequest.present(device: device, card: card), timeout: nil)
      Console.print("The user authenticated, and \(device) presents \(card) for one payment.")
    }
    guard antenna != nil || card == nil else { return .success }
    _ = frontend.relink(until: .now + .seconds(5))
    let status = try frontend.call(
      FrontendRequest.hold(device: device, antenna: antenna ?? "sim"), for: AntennaStatus.self)
    Console.print("\(device) is at the antenna \(status.name)\(status.detail.map { " (\($0))" } ?? "").")
    return .success
  }

  static let withdraw = Command(
    "withdraw", usage: "DEVICE", summary: "Take a device away from its antenna, and end Wallet's presentment.",
    operands: 1...1, examples: ["taprig withdraw phone"]
  ) { arguments in
    let (directory, device) = (try RigDirectory.current(), arguments.operands[0])
    _ = try Connection(to: .frontend, in: directory).call(FrontendRequest.withdraw(device: device))
    _ = try Connection(to: .arbiter, in: directory).call(ArbiterRequest.withdraw(device: device))
    return .success
  }
}
