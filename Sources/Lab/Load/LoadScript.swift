import RigConfig
import RigISO7816
import RigWire

/// What each reader does in a tap.
package protocol LoadScript {
  func makeTap(of device: Device) throws -> any ScriptedTap
}

package protocol ScriptedTap: AnyObject {
  /// Gives the first command when there is no response yet, and otherwise checks the response and goes on.
  func step(after response: ArraySlice<UInt8>?) -> ScriptStep
}

package enum ScriptStep {
  case send([UInt8])
  case finished
  /// The cause is counted, so it must not hold anything that differs from tap to tap.
  case failed(cause: String)
}

/// Selects the echo applet, and then sends it 40-byte commands that each differ from the one before.
package struct EchoScript: LoadScript {
  private final class Tap: ScriptedTap {
    private static let dataLength = 35

    private let select: [UInt8]
    private let isEndless: Bool
    private var command = [0x80, 0xEE, 0x00, 0x00, UInt8(dataLength)] + [UInt8](repeating: 0x5A, count: dataLength)
    private var echoes = 0

    init(select: [UInt8], isEndless: Bool, device: Int) {
      (self.select, self.isEndless) = (select, isEndless)
      command.replaceSubrange(7..<11, with: UInt32(truncatingIfNeeded: device).bigEndianBytes)
    }

    func step(after response: ArraySlice<UInt8>?) -> ScriptStep {
      guard let response else { return .send(select) }
      guard let status = StatusWord(ending: response), status == .success else {
        return .failed(cause: "status \(response.suffix(2).hex)")
      }
      guard echoes == 0 || isEcho(response) else { return .failed(cause: "the echo differs from the command") }
      guard isEndless || echoes == 0 else { return .finished }
      echoes += 1
      (command[5], command[6]) = (UInt8(truncatingIfNeeded: echoes >> 8), UInt8(truncatingIfNeeded: echoes))
      return .send(command)
    }

    private func isEcho(_ response: ArraySlice<UInt8>) -> Bool {
      guard response.count == Self.dataLength + 2 else { return false }
      let command = command
      let received = response.span
      let sent = command.span
      var difference: UInt8 = 0
      for index in 0..<Self.dataLength { difference |= received[index] ^ sent[5 + index] }
      return difference == 0
    }
  }

  private let select: [UInt8]
  private let isEndless: Bool

  /// - Parameter isEndless: Otherwise each tap has one echo.
  package init(for device: Device, isEndless: Bool) throws(Failure) {
    guard let echo = device.entry.credentials.flatMap(\.instances).first(where: { $0.type == "echo" }) else {
      throw Failure(.invalid, "'\(device.entry.name)' has no echo applet")
    }
    (select, self.isEndless) = (CommandAPDU.select(echo.aid).bytes, isEndless)
  }

  package func makeTap(of device: Device) -> any ScriptedTap {
    Tap(select: select, isEndless: isEndless, device: device.number)
  }
}

/// Sends a file's commands, each of which must be carried out.
package struct FileScript: LoadScript {
  private final class Tap: ScriptedTap {
    private var rest: ArraySlice<[UInt8]>

    init(_ commands: [[UInt8]]) { rest = commands[...] }

    func step(after response: ArraySlice<UInt8>?) -> ScriptStep {
      // 91xx is how wrapped native commands and FIDO answer.
      if let response, let status = StatusWord(ending: response), !status.isCompleted, status.sw1 != 0x91 {
        return .failed(cause: "status \(status) to command \(rest.startIndex)")
      }
      return rest.popFirst().map(ScriptStep.send) ?? .finished
    }
  }

  private let commands: [[UInt8]]

  package init(_ script: APDUScript) throws(Failure) {
    guard script.taps.count == 1 else {
      throw Failure(.invalid, "a load script is one tap, so it cannot `reset` between commands")
    }
    commands = script.taps[0]
  }

  package func makeTap(of device: Device) -> any ScriptedTap { Tap(commands) }
}
