import FoundationEssentials
import RigEMV
import RigISO7816
import RigPOSIX
import RigWire

/// One thing in a trace, ready to be shown: masked unless that was turned down, and with the time of day.
package struct TraceLine: Encodable, Sendable {
  package enum Event: String, Encodable, Sendable { case opened, exchange, closed, decision, missed }

  /// In microseconds.
  package struct Times: Encodable, Sendable {
    /// From the frontend's taking the command to its having the response.
    package let total: UInt32
    /// In the worker or app, with the hop there and back.
    package let worker: UInt32
    /// The rest: the router, with the hop there and back, and any delay that a fault adds.
    package let router: UInt32
  }

  package let event: Event
  /// ISO 8601, in UTC.
  package let time: String
  package var device: String?
  package var antenna: String?
  package var tap: UInt64?
  package var epoch: UInt64?
  package var name: String?
  package var command: String?
  package var response: String?
  package var microseconds: Times?
  package var fault: String?
  /// Why a tap ended, or what the arbiter decided.
  package var text: String?
  package var count: UInt32?
  package private(set) var instant = Instant.zero
  package private(set) var date = Date.distantPast

  private enum CodingKeys: CodingKey {
    case event, time, device, antenna, tap, epoch, name, command, response, microseconds, fault, text, count
  }

  init(_ event: Event, at instant: Instant) {
    date = .now - (Instant.now - instant) / .seconds(1)
    (self.event, self.instant, time) = (
      event, instant, date.formatted(Date.ISO8601FormatStyle(includingFractionalSeconds: true))
    )
  }

  package init(_ source: TraceEvent, isMasked: Bool) {
    self.init(source.kind == .opened ? .opened : source.kind == .closed ? .closed : .exchange, at: source.time)
    (device, antenna, tap) = (source.device, source.antenna, source.tap.rawValue)
    if event == .closed { text = source.note }
    guard event == .exchange else { return }
    (epoch, fault) = (source.epoch == .none ? nil : source.epoch.rawValue, source.note.isEmpty ? nil : source.note)
    (name, command) = (
      Meanings.name(ofCommand: source.command), isMasked ? Masking.command(source.command) : source.command.hex
    )
    if !source.response.isEmpty { response = isMasked ? Masking.data(source.response) : source.response.hex }
    let worker = min(source.workerMicroseconds, source.totalMicroseconds)
    microseconds = Times(total: source.totalMicroseconds, worker: worker, router: source.totalMicroseconds - worker)
  }

  package init(_ entry: TranscriptEntry, isMasked: Bool) {
    self.init(.decision, at: entry.instant)
    let words = String(entry.description.dropFirst(entry.device.count + 2))
    (device, text) = (entry.device, isMasked ? words.maskingCardNumbers : words)
  }

  package var json: String {
    get throws {
      let encoder = JSONEncoder()
      encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
      return String(decoding: try encoder.encode(self), as: UTF8.self)
    }
  }

  /// For a person.
  package var lines: [String] {
    let head = "\(time.dropFirst(11).dropLast()) \(device ?? "")"
    switch event {
    case .opened: return ["\(head) tap \(tap ?? 0) begins at \(antenna ?? "")"]
    case .closed: return ["\(head) tap \(tap ?? 0) ends: \(text ?? "")"]
    case .decision: return ["\(head) arbiter: \((text ?? "").printable)"]
    case .missed: return ["\(head)… \(count ?? 0) events were missed, because this listener fell behind"]
    case .exchange:
      let times = microseconds.map { "  [\($0.total) µs: worker \($0.worker), router \($0.router)]" } ?? ""
      let lines = Self.explain(
        command: command ?? "", response: response, trailer: (fault.map { "  [fault: \($0)]" } ?? "") + times)
      return lines.prefix(2).map { "\(head) \($0)" } + lines.dropFirst(2)
    }
  }

  /// An exchange given as hex, which may be masked: the command, the response, and then the response's objects.
  package static func explain(command: String, response: String?, trailer: String = "") -> [String] {
    let name = Meanings.name(ofCommand: command.unmaskedBytes).map { "  \($0)" } ?? ""
    guard let response else { return ["→ \(command)\(name)", "← no response\(trailer)"] }
    let parsed = ResponseAPDU(parsing: response.unmaskedBytes[...])
    let meaning = parsed.flatMap { Meanings.name(of: $0.status) }.map { "  \($0)" } ?? ""
    // Only a template is surely TLV: other data may parse as it by chance.
    let objects =
      parsed.flatMap { try? TLV.list($0.data) }.flatMap { $0.first?.tag.isConstructed == true ? $0 : nil } ?? []
    let outline =
      (try? Explanation.list(objects, masking: response.contains("*")))?.flatMap { $0.lines(width: 48) } ?? []
    return ["→ \(command)\(name)", "← \(response)\(meaning)\(trailer)"] + outline.map { "      \($0)" }
  }
}

extension String {
  /// Masked hex as bytes, with zeros for what is hidden.
  var unmaskedBytes: [UInt8] { (try? [UInt8](hex: replacing("*", with: "0"))) ?? [] }
}
