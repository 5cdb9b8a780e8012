import FoundationEssentials
import Glibc
import RigLoad
import RigPOSIX

/// What becomes of a run's figures: thresholds, files, standard output and the exit status.
struct Reporting {
  private enum Format: String { case json, csv, html }

  static let options = [
    Option("threshold", "LIMIT", help: "Fail unless this holds, such as 'p99<5ms' or 'errors<0.1%' (may be repeated)"),
    Option("report", "FILE", help: "Also write a report: a name that ends in .html, .json or .csv (may be repeated)"),
    Option("progress", help: "Print figures each second, even when standard error is not a terminal"), .json,
  ]
  private static let largestReport = 64 << 20

  let thresholds: [Threshold]
  private let files: [(path: String, format: Format)]
  private let wantsJSON: Bool

  /// Finds what is wrong before the run, when nothing is lost yet.
  init(_ arguments: Arguments, thresholds planned: [Threshold] = []) throws {
    thresholds = try planned + arguments.all("threshold").map { try Threshold($0) }
    wantsJSON = arguments.wantsJSON
    files = try arguments.all("report").map { path in
      guard path.contains("."),
        let format = path.split(separator: ".").last.flatMap({ Format(rawValue: $0.lowercased()) })
      else { throw CommandError.usage("--report needs a name that ends in .html, .json or .csv, not '\(path)'") }
      guard access(Files.exists(path) ? path : Files.directory(of: path), W_OK) == 0 else {
        throw SystemError("write \(path)")
      }
      guard !Files.exists("\(path)/.") else { throw SystemError("write \(path)", code: EISDIR) }
      return (path, format)
    }
  }

  func check(scenarios: [String]) throws { for threshold in thresholds { try threshold.check(scenarios: scenarios) } }

  /// Judges a run that has just ended, and delivers its report.
  func conclude(_ report: LoadReport, title: String) throws -> ExitStatus {
    var report = report
    report.title = title
    report.judge(by: thresholds)
    return try deliver(report)
  }

  func deliver(_ report: LoadReport) throws -> ExitStatus {
    if wantsJSON { try Console.printJSON(report) } else { Console.print(report.text) }
    for (path, format) in files {
      let encoder = JSONEncoder()
      (encoder.keyEncodingStrategy, encoder.outputFormatting) = (.convertToSnakeCase, [.sortedKeys, .prettyPrinted])
      let contents =
        try format == .json ? encoder.encode(report) : Data((format == .csv ? report.csv : report.html).utf8)
      // Open to others as the umask allows, since a report is for handing over.
      let file = try Descriptor(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0o666), "write \(path)")
      do { try file.write(Array(contents)) } catch { throw SystemError("write \(path)", code: error.code) }
    }
    return report.passed ? .success : .failed
  }

  static func read(_ path: String) throws -> LoadReport {
    struct Versioned: Decodable { let version: Int }
    let (data, decoder) = (Data(try Files.read(path, limit: largestReport)), JSONDecoder())
    decoder.keyDecodingStrategy = .convertFromSnakeCase
    if let stored = try? decoder.decode(Versioned.self, from: data), stored.version > LoadReport.currentVersion {
      throw CommandError.usage("\(path) is from a later TapRig: this one reads version \(LoadReport.currentVersion)")
    }
    guard let report = try? decoder.decode(LoadReport.self, from: data) else {
      throw CommandError.usage("\(path) is not a JSON report of `taprig load`")
    }
    return report
  }
}
