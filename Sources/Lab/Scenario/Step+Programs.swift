import RigPOSIX
import RigSettings

/// Steps that run other programs, which is how a lab checks what its kiosk made of a tap.
extension Step {
  static func run(_ body: Setting) throws -> Action {
    let settings = try body.settings(orValueOf: "command")
    let (command, timeout) = (
      try words(settings.required("command")), try settings["timeout"]?.duration() ?? defaultTimeout
    )
    let expectations = try settings["expect"]?.settings()
    let (status, output) = (
      try expectations?["status"].map(Expectation.init), try expectations?["output"].map(Expectation.init)
    )
    let json = try Expectation.table(expectations?["json"])
    return { stage in
      let result = try stage.run(command, timeout: timeout)
      stage.observed = JSONValue(output: result.output)?["outcome"] ?? "exit status \(result.status)"
      if let status { try status.check("\(result.status)", of: "the exit status") } else { try result.requireSuccess() }
      try output?.check(result.output.split(whereSeparator: \.isNewline).joined(separator: "\n"), of: "the output")
      try JSONValue.check(result.output, against: json)
    }
  }

  static func start(_ settings: Settings) throws -> Action {
    let (name, command) = (try settings.required("name").text(), try words(settings.required("command")))
    return { try $0.start(command, as: name) }
  }

  static func launch(_ settings: Settings) throws -> Action {
    let app = try settings.required("app").text()
    let place = try ["--app=\(app)"] + [settings["device"]?.text()].compactMap { $0.map { "--device=\($0)" } }
    let (name, command) = (try settings["name"]?.text() ?? app, try words(settings.required("command")))
    return { try $0.start([CurrentProcess.path, "exec"] + place + ["--"] + command, as: name) }
  }

  /// Takes the program's next line that has `contains` in it, or with `json` its next line of JSON.
  static func expectOutput(_ settings: Settings) throws -> Action {
    let (name, timeout) = (try settings.required("of").text(), try settings["timeout"]?.duration() ?? defaultTimeout)
    let (text, json) = (try settings["contains"]?.text(), try Expectation.table(settings["json"]))
    guard text != nil || !json.isEmpty else {
      try settings.refuseUnknownKeys()
      throw settings.error("say what the line must have, with 'contains' or 'json'")
    }
    return { stage in
      let program = try stage.program(named: name)
      let wanted = "a line from \(name) with \(text ?? "JSON")"
      let line = try stage.wait(timeout, for: wanted, otherwise: program.recentOutput.excerpt) {
        let hadEnded = program.hasEnded
        while let line = try program.nextLine() {
          if text.map({ line.contains($0) }) ?? (line.hasPrefix("{") && JSONValue(output: line) != nil) { return line }
        }
        guard !hadEnded else {
          throw Mismatch("waiting", expected: wanted, actual: "it has exited, after: \(program.recentOutput.excerpt)")
        }
        return nil
      }
      stage.observed = JSONValue(output: line)?["outcome"] ?? line.excerpt
      try JSONValue.check(line, against: json)
    }
  }

  /// A list is a program and its arguments. One text is for the shell.
  private static func words(_ setting: Setting) throws -> [String] {
    if case .text(let script) = setting.node.content { return ["/bin/sh", "-c", script] }
    guard !setting.list().isEmpty else { throw setting.error("names no program") }
    return try setting.list().map { try $0.text() }
  }
}
