import FoundationEssentials
import RigPOSIX
import RigSettings

extension Command {
  static let new = Command("new", summary: "Start a project.", subcommands: [newWorker])

  private static let newWorker = Command(
    "worker", usage: "NAME --language swift|python [--taprig URL_OR_PATH]",
    summary: "Write a working applet worker, with its test and a config, into the new folder NAME.",
    details: "Without --taprig, the project takes the SDK from the checkout that this program was built in.",
    options: [
      Option("language", "LANGUAGE", help: "swift or python"),
      Option("taprig", "URL_OR_PATH", help: "TapRig's git URL or checkout; for Python, also a wheel"),
      Option("branch", "NAME", help: "With a git URL, the branch to follow (default: main)"),
    ],
    operands: 1...1,
    examples: [
      "taprig new worker purse --language python", "taprig new worker badge --language swift --taprig ../TapRig",
    ]
  ) { arguments in
    let language = try arguments.required("language")
    guard let template = WorkerTemplate(rawValue: language.lowercased()) else {
      throw CommandError.usage("--language must be swift or python, not '\(language)'")
    }
    let project = try WorkerProject(name: arguments.operands[0])
    let source = try SDKSource(arguments.text("taprig"), branch: arguments.text("branch"))
    let files = try template.files(of: project, source: source)
    let isFree = (try? FileManager.default.contentsOfDirectory(atPath: project.name).isEmpty)
    guard isFree ?? !Files.exists(project.name) else {
      throw CommandError.usage("\(project.name) already exists, and is not an empty folder")
    }
    for (path, text) in files {
      let path = "\(project.name)/\(path)"
      try FileManager.default.createDirectory(atPath: Files.directory(of: path), withIntermediateDirectories: true)
      try Data((text + "\n").utf8).write(to: URL(filePath: path))
    }
    let steps = ["cd \(project.name)"] + template.setup + project.firstTap
    Console.print("Wrote \(project.name)/. To test it and tap it:\n" + steps.map { "\n  \($0)" }.joined())
    return .success
  }
}
