import RigWire

/// Requests to the arbiter that wait for their answers.
struct Calls {
  private var lastSequence: UInt32 = 0
  private var waiting: [UInt32: (Record?) -> Void] = [:]

  var count: Int { waiting.count }

  /// `then` gets the reply, or nil for a failure.
  mutating func request(_ request: some Encodable, then: @escaping (Record?) -> Void) -> Record {
    lastSequence += 1
    waiting[lastSequence] = then
    return Record(.request, sequence: lastSequence, request)
  }

  mutating func completion(for record: Record) -> () -> Void {
    let then =
      [.reply, .failure].contains(record.header.kind) ? waiting.removeValue(forKey: record.header.sequence) : nil
    return { then?(record.header.kind == .reply ? record : nil) }
  }

  /// What was asked may yet be done, so these are never completed.
  mutating func abandon() { waiting = [:] }
}
