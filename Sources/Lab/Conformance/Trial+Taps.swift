import FoundationEssentials
import RigISO7816
import RigWire

/// Records for one frame, as a router would pack them.
struct Script {
  let trial: Trial
  let worker: Candidate
  var records: [Record] = []

  init(_ trial: Trial, for worker: Candidate? = nil) { (self.trial, self.worker) = (trial, worker ?? trial.worker) }

  /// An instance of the worker's first type, unless another is named.
  mutating func describe(_ type: String? = nil, isRaw: Bool = false, onPhone: Bool = false) -> InstanceID {
    var instance = InstanceSpec(type: type ?? worker.types.first ?? "", aid: trial.suite.aid)
    (instance.isRaw, instance.settings) = (isRaw, trial.suite.settings)
    instance.deadlineMilliseconds = Int(clamping: trial.suite.deadline.milliseconds)
    instance.directory = FileManager.default.currentDirectoryPath
    let description = InstanceDescription(
      instance, credential: onPhone ? "checked" : "", isPhone: onPhone, historicalBytes: Array("TapRig".utf8))
    worker.lastInstance += 1
    records.append(Record(Header(.describe, argument: worker.lastInstance), Record(.describe, description).payload))
    return InstanceID(rawValue: worker.lastInstance)
  }

  /// Opens a tap on a device of its own. Returns the header that its commands start from.
  mutating func open(_ instance: InstanceID, flags: Header.Flags = [], epoch: Epoch = .none) -> Header {
    let (tap, number) = (worker.lastTap.next(), trial.nextSequence() & 0xFFFF)
    let uid: [UInt8] = [0x08] + number.bigEndianBytes.suffix(3)
    let opening = TapOpening(memory: epoch.rawValue, indexInGroup: number, uid: uid, device: "device-\(number + 1)")
    records.append(Record(Header(.open, flags: flags, tap: tap, epoch: epoch), opening.payload))
    return Header(.command, tap: tap, argument: instance.rawValue, epoch: epoch)
  }

  mutating func select(_ tap: Header) { add(.select, tap, CommandAPDU.select(trial.suite.aid).bytes) }

  mutating func command(_ tap: Header, _ bytes: [UInt8]? = nil) { add(.command, tap, bytes ?? trial.suite.probe) }

  mutating func close(_ tap: Header) { records.append(Record(Header(closing: tap.tap, .readerLeft))) }

  /// Sends the frame, and judges the answer to each of its commands. `what` continues "a response to".
  mutating func exchange(_ what: String, isRaw: Bool = false) throws {
    let questions = records.map(\.header).filter { $0.kind == .select || $0.kind == .command }
    send()
    try trial.judgeAnswers(to: questions, what, isRaw: isRaw, from: worker)
  }

  mutating func send() {
    trial.send(records, to: worker)
    records = []
  }

  /// A tap from start to end, with the worker's first type.
  mutating func completeTap(_ occasion: String) throws {
    let tap = open(describe())
    select(tap)
    try exchange("a select \(occasion)")
    command(tap)
    try exchange("a command \(occasion)")
    close(tap)
    send()
  }

  private mutating func add(_ kind: Header.Kind, _ tap: Header, _ bytes: [UInt8]) {
    var header = tap
    (header.kind, header.sequence) = (kind, trial.nextSequence())
    records.append(Record(header, bytes[...]))
  }
}

extension Trial {
  func judgeAnswers(to questions: [Header], _ what: String, isRaw: Bool = false, from candidate: Candidate) throws {
    var open = Dictionary(questions.map { ($0.tap, $0) }) { $1 }
    var notifications = 0
    while !open.isEmpty {
      let count = questions.count > 1 ? " (\(open.count) of \(questions.count) had none)" : ""
      let record = try expect("a response to \(what)\(count)", from: candidate)
      let header = record.header
      if header.kind == .close { throw Violation("it gave the tap up with `close`, in answer to \(what)") }
      guard header.kind == .response || header.kind == .notification else {
        throw record.outOfPlace("a response to \(what)")
      }
      guard let question = open[header.tap] else {
        throw Violation(
          questions.contains { $0.tap == header.tap }
            ? "it answered \(what) twice"
            : "it sent a \(header.kind) for tap \(header.tap.rawValue), which has no command waiting; `tap` has 64 bits"
        )
      }
      try judge(record, against: question, what, isRaw: isRaw)
      if header.kind == .response { open[header.tap] = nil } else { notifications += 1 }
      guard notifications <= 1000 * questions.count else { throw Violation("it floods the router with notifications") }
    }
  }

  private func judge(_ answer: Record, against question: Header, _ what: String, isRaw: Bool) throws {
    let header = answer.header
    let subject = "its \(header.kind) to \(what)"
    if header.sequence != question.sequence, header.sequence == question.sequence - 1 {
      throw Violation("it sent a second answer to the command before \(what)")
    }
    let fields: [(String, UInt64, UInt64)] = [
      ("sequence", UInt64(header.sequence), UInt64(question.sequence)),
      ("argument", UInt64(header.argument), UInt64(question.argument)),
      ("code", UInt64(header.code), UInt64(question.code)), ("epoch", header.epoch.rawValue, question.epoch.rawValue),
    ]
    for (name, given, wanted) in fields where given != wanted {
      throw Violation("\(subject) has the `\(name)` \(given), and the command had \(wanted)")
    }
    guard answer.payload.count <= ResponseAPDU.maximumLength else {
      throw Violation("\(subject) has \(answer.payload.count) bytes, and the limit is \(ResponseAPDU.maximumLength)")
    }
    guard answer.payload.count >= 2 || isRaw || header.kind == .notification else {
      throw Violation("\(subject) has no status word")
    }
  }
}
