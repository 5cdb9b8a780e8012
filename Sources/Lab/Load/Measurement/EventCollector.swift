import FoundationEssentials
import RigPOSIX
import RigSettings
import RigWire

/// Counts what a reader in another program says that it did, so that it gets the same reports. Each line is one tap.
package struct EventCollector: MeasuredMachine {
  private struct Line: Decodable {
    struct Step: Decodable {
      let name: String
      let us: Double
    }

    let scenario: String?
    let steps: [Step]?
    let tapUs: Double?
    let waitUs: Double?
    let issuerUs: Double?
    let error: String?
    let readers: Int?
  }

  private static let longestLine = 1 << 20
  private static let longestName = 200

  package var tally = Tally()
  package let start: Instant?
  package private(set) var finish: Instant?
  package private(set) var failure: (any Error)?

  private let decoder = JSONDecoder()
  private var partialLine: [UInt8] = []
  private var lineNumber = 0
  private var readers = 0
  private var stops = 0

  package init(start: Instant) {
    self.start = start
    decoder.keyDecodingStrategy = .convertFromSnakeCase
  }

  /// No bytes mean the end of the input.
  package mutating func receive(_ bytes: [UInt8], now: Instant) {
    var lines = (partialLine + bytes).split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
    partialLine = bytes.isEmpty ? [] : Array(lines.removeLast())
    for line in lines where failure == nil { count(line) }
    if failure == nil, partialLine.count > Self.longestLine { count(partialLine[...]) }
    if bytes.isEmpty { finish = now }
  }

  /// Ctrl-C reaches the program that writes the lines too, and its last taps are still to come.
  package mutating func stop(now: Instant) {
    stops += 1
    if stops > 1 { finish = now }
  }

  package func offeredTaps(from: Instant, to: Instant) -> Double? { nil }

  package func describe(in report: inout LoadReport) { report.readers = readers }

  private mutating func count(_ bytes: ArraySlice<UInt8>) {
    lineNumber += 1
    guard bytes.count <= Self.longestLine else {
      return refuse(line: lineNumber, "a line has up to \(Self.longestLine) bytes")
    }
    guard bytes.contains(where: { $0 > UInt8(ascii: " ") }) else { return }
    guard let line = try? decoder.decode(Line.self, from: Data(bytes)),
      line.tapUs != nil || line.error != nil || line.readers != nil
    else { return refuse(line: lineNumber, "expected a JSON object with `tap_us` or `error`") }
    let times = [line.tapUs, line.waitUs, line.issuerUs].compactMap(\.self) + (line.steps ?? []).map(\.us)
    guard times.allSatisfy({ (0...1e12).contains($0) }) else {
      return refuse(line: lineNumber, "a time is from 0 to 1e12 microseconds")
    }
    readers = max(readers, line.readers ?? 0)
    guard line.tapUs != nil || line.error != nil else { return }

    let scenario = tally.window.scenario(named: String((line.scenario ?? "tap").prefix(Self.longestName)))
    for step in line.steps ?? [] {
      tally.window.record(Int64(step.us * 1000), step: String(step.name.prefix(Self.longestName)), of: scenario)
    }
    if let wait = line.waitUs { tally.window.waits.record(Int64(wait * 1000)) }
    if let issuer = line.issuerUs { tally.window.issuer.record(Int64(issuer * 1000)) }
    if let cause = line.error {
      tally.window.scenarios[scenario].fail(String(cause.prefix(Self.longestName)))
    } else if let time = line.tapUs {
      tally.window.scenarios[scenario].taps.record(Int64(time * 1000))
    }
  }

  private mutating func refuse(line: Int, _ reason: String) {
    failure = SettingsError(file: "standard input", line: line, reason: reason)
  }
}
