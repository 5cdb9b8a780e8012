import RigClient
import RigPOSIX
import RigSettings
import RigTransport
import RigWire

extension Command {
  static let user = Command(
    "user", summary: "Act as a phone's user.",
    subcommands: [
      action("approve", "Answer the open prompt: authenticate, or give consent.") { _ in .approve },
      action("decline", "Answer the open prompt: fail to authenticate, or refuse consent.") { _ in .decline },
      action("cancel", "Dismiss the open prompt or sheet.") { _ in .cancel },
    ])

  static let clock = Command(
    "clock", summary: "Move the clock of a rig that has `clock: manual`.",
    subcommands: [
      Command(
        "advance", usage: "TIME", summary: "Move the clock on, and return once all that fell due has happened.",
        operands: 1...1, examples: ["taprig clock advance 15s"]
      ) { arguments in
        guard let time = Duration(text: arguments.operands[0]) else {
          throw CommandError.usage("'\(arguments.operands[0])' is not a time with its unit, such as 250ms or 15s")
        }
        _ = try Connection(to: .arbiter, in: .current()).call(
          ArbiterRequest.advanceClock(nanoseconds: time.nanoseconds))
        return .success
      }
    ])

  private static func action(
    _ name: String, _ summary: String, operand: (name: String, example: String)? = nil,
    _ make: @escaping @Sendable (String) -> UserAction
  ) -> Command {
    Command(
      name, usage: "\(operand.map { "\($0.name) " } ?? "")[--device NAME]", summary: summary, options: [.phone],
      operands: operand == nil ? 0...0 : 1...1,
      examples: ["taprig user \(name)\(operand.map { " \($0.example)" } ?? "")"]
    ) { arguments in
      let request = ArbiterRequest.user(device: try arguments.phone(), action: make(arguments.operands.first ?? ""))
      _ = try Connection(to: .arbiter, in: .current()).call(request)
      return .success
    }
  }
}

extension Option {
  static let phone = Option("device", "NAME", help: "The phone (default: TAPRIG_DEVICE, or `phone`)")
}

extension Arguments {
  func phone() throws -> String { try text(Option.phone.name) ?? CurrentProcess.variable("TAPRIG_DEVICE") ?? "phone" }
}
