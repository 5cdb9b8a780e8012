import RigConfig
import RigPOSIX
import RigWire

package struct LoadPlan: Sendable {
  let devices: [Device]
  let readers: Int
  let tapsPerSecond: Double?
  let duration: Duration

  package init(devices: [Device], readers: Int, tapsPerSecond: Double?, duration: Duration) {
    (self.devices, self.readers, self.tapsPerSecond, self.duration) = (devices, readers, tapsPerSecond, duration)
  }
}

/// Many simulated readers on one connection to the frontend.
struct LoadMachine: Node {
  private struct Reader {
    /// The reader's number is in the low half, so that a record finds its reader with no look-up.
    var tap: TapID
    /// Readers take turns through a group that has more devices than readers.
    var device: Int
    var script: (any ScriptedTap)?
    var sequence: UInt32 = 0
    var tapStart = Instant.zero
    var sentAt = Instant.zero
  }

  /// Keeps readers that fail at once from spinning.
  private static let pauseAfterError = Duration.milliseconds(20)
  /// How long commands that are in flight at the end may take, before they count as errors.
  private static let drainLimit = Duration.seconds(7)

  var outbox = Outbox()
  private(set) var start: Instant?
  private(set) var isFinished = false

  private let plan: LoadPlan
  private let script: any LoadScript
  private var readers: [Reader]
  private var idle: [Int]
  private var resting: [Int] = []
  private var restEnds = Instant.never
  private var end = Instant.never
  private var lastActivity = Instant.zero
  private var isLinked = false
  private var started = 0
  private var commands = Histogram()
  private var taps = Histogram()
  private var errors: [String: Int] = [:]

  init(_ plan: LoadPlan, script: any LoadScript) {
    (self.plan, self.script) = (plan, script)
    readers = (0..<plan.readers).map { Reader(tap: TapID(UInt64($0)), device: $0) }
    idle = (0..<plan.readers).reversed()
  }

  var report: LoadReport {
    LoadReport(
      elapsed: max(end, lastActivity) - (start ?? end), readers: plan.readers, commands: commands, taps: taps,
      errorsByCause: errors)
  }

  mutating func stop(now: Instant) { end = min(end, now) }

  mutating func linked(to peer: PeerID, now: Instant) {
    isLinked = true
    if start == nil { (start, end) = (now, min(end, now + plan.duration)) }
  }

  mutating func lost(_ peer: PeerID, now: Instant) {
    isLinked = false
    for index in readers.indices where readers[index].script != nil { fail(index, "the frontend stopped", now: now) }
  }

  mutating func receive(_ record: Record, from peer: PeerID, now: Instant) {
    let index = Int(UInt32(truncatingIfNeeded: record.header.tap.rawValue))
    guard index < readers.count, readers[index].tap == record.header.tap, let script = readers[index].script else {
      return
    }
    if record.header.kind == .close { return fail(index, record.text, now: now) }
    guard record.header.kind == .response else { return }
    guard record.header.sequence == readers[index].sequence else {
      return fail(index, "an answer to another command", now: now)
    }
    commands.record(now.rawValue - readers[index].sentAt.rawValue)
    lastActivity = now
    take(script.step(after: record.payload), for: index, now: now)
  }

  mutating func advance(to now: Instant) -> Instant {
    guard now < end else { return drain(now: now) }
    if now >= restEnds {
      idle += exchange(&resting, with: [])
      restEnds = .never
    }
    guard isLinked, let start else { return end }
    while let index = idle.last {
      let due = plan.tapsPerSecond.map { start.adding(nanoseconds: Int64(Double(started) / $0 * 1e9)) } ?? now
      guard due <= now else { return min(due, restEnds, end) }
      idle.removeLast()
      begin(index, due: due, now: now)
    }
    return min(restEnds, end)
  }

  private mutating func drain(now: Instant) -> Instant {
    let limit = end + Self.drainLimit
    if now >= limit {
      for index in readers.indices where readers[index].script != nil {
        fail(index, "no answer by the end of the run", now: now)
      }
    }
    isFinished = idle.count + resting.count == readers.count
    return limit
  }

  private mutating func begin(_ index: Int, due: Instant, now: Instant) {
    started += 1
    let device = plan.devices[readers[index].device]
    let next = readers[index].device + readers.count
    readers[index].device = next < plan.devices.count ? next : index
    readers[index].tap.rawValue &+= 1 << 32
    readers[index].tapStart = due
    do {
      let script = try script.makeTap(of: device)
      readers[index].script = script
      outbox.send(Record(Header(.open, tap: readers[index].tap), text: device.name), to: .frontend)
      take(script.step(after: nil), for: index, now: now)
    } catch { fail(index, "\(error)", now: now) }
  }

  private mutating func take(_ step: ScriptStep, for index: Int, now: Instant) {
    switch step {
    case .send(let command) where now < end:
      readers[index].sequence &+= 1
      readers[index].sentAt = now
      outbox.send(
        Header(.command, tap: readers[index].tap, sequence: readers[index].sequence), command[...], to: .frontend)
    case .send, .finished:
      if case .finished = step { taps.record(now.rawValue - readers[index].tapStart.rawValue) }
      close(index)
      idle.append(index)
    case .failed(let cause): fail(index, cause, now: now)
    }
  }

  private mutating func fail(_ index: Int, _ cause: String, now: Instant) {
    errors[cause, default: 0] += 1
    close(index)
    resting.append(index)
    restEnds = min(restEnds, now + Self.pauseAfterError)
  }

  private mutating func close(_ index: Int) {
    readers[index].script = nil
    outbox.send(Header(closing: readers[index].tap, .readerLeft), to: .frontend)
  }
}
