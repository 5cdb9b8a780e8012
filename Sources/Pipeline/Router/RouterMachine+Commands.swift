import RigISO7816
import RigPOSIX
import RigWire

/// The hot path: a command on its way to an instance, and the answer on its way back.
extension RouterMachine {
  mutating func command(_ record: Record, from peer: PeerID, now: Instant) {
    guard let tap = tapsByOrigin[PeerTap(peer, record.header.tap)] else { return }
    guard tap.pending == nil else { return end(tap, .protocolError) }
    let sequence = record.header.sequence
    guard record.payload.count <= CommandLayout.maximumLength else { return answer(tap, sequence, .wrongLength) }
    counters.commands += 1

    switch tap.channels?.route(record.payload) {
    case .answer(let response):
      answer(tap, sequence, response)
    case .forward(let route, let channel, let command):
      forward(.command, command, to: route, channel: channel, tap: tap, readerSequence: sequence, now: now)
    case .select(let route, let channel, let command):
      forward(.select, command, to: route, channel: channel, tap: tap, readerSequence: sequence, now: now)
    case .deselect(let route, let channel):
      deselect(route, channel: channel, tap: tap)
      answer(tap, sequence, .success)
    case nil:
      guard let app = tap.hostEmulation?.app else { return end(tap, .silent) }
      if let refusal = tap.hostEmulation?.filter.refusal(of: record.payload) { return answer(tap, sequence, refusal) }
      let deadline = now.adding(nanoseconds: defaultDeadlineNanoseconds)
      let pending = Tap.Pending(host: app, readerSequence: sequence, deadline: deadline, channel: 0, candidate: nil)
      send(Header(.command), record.payload, awaiting: pending, tap: tap)
    }
  }

  mutating func response(_ record: Record, from peer: PeerID, now: Instant) {
    let header = record.header
    let isPayment = header.flags.contains(.payment)
    guard let tap = taps[header.tap], let pending = tap.pending, pending.host == peer, tap.sequence == header.sequence
    else {
      counters.lateResponses += 1
      if isPayment, workers.name(of: peer) != nil { spendLate(header.epoch) }
      return
    }
    var response = record.payload
    if isPayment, let grant = tap.grant, grant.terms.buysOnePayment, exchange(&grant.isSpent, with: true) {
      response = StatusWord.conditionsNotSatisfied.bytes[...]
    }
    guard now < pending.deadline else { return missDeadline(tap) }
    tap.pending = nil

    if let candidate = pending.candidate,
      let displaced = tap.channels?.finishSelection(of: candidate, channel: pending.channel, response: response)
    {
      deselect(displaced, channel: pending.channel, tap: tap)
    }
    guard response.count <= ResponseAPDU.maximumLength else { return end(tap, .responseTooLong) }
    answer(
      tap, pending.readerSequence, tap.channels?.finishCommand(channel: pending.channel, response: response) ?? response
    )
  }

  private mutating func forward(
    _ kind: Header.Kind, _ command: ArraySlice<UInt8>, to route: Route, channel: Int, tap: Tap, readerSequence: UInt32,
    now: Instant
  ) {
    guard let worker = host(of: route, for: tap) else {
      tap.channels?.abandonCommand()
      return answer(tap, readerSequence, .noDiagnosis)
    }
    let pending = Tap.Pending(
      host: worker, readerSequence: readerSequence, deadline: now.adding(nanoseconds: route.deadlineNanoseconds),
      channel: channel, candidate: kind == .select ? route : nil)
    send(Header(kind, code: UInt16(channel), argument: route.id.rawValue), command, awaiting: pending, tap: tap)
  }

  private mutating func send(_ header: Header, _ command: ArraySlice<UInt8>, awaiting pending: Tap.Pending, tap: Tap) {
    var header = header
    tap.sequence &+= 1
    tap.pending = pending
    (header.tap, header.sequence) = (tap.id, tap.sequence)
    if let grant = tap.grant { (header.epoch, header.flags) = (grant.epoch, grant.isSpent ? .spent : []) }
    earliestDeadline = min(earliestDeadline, pending.deadline)
    outbox.send(header, command, to: pending.host)
  }

  private mutating func deselect(_ route: Route, channel: Int, tap: Tap) {
    guard let worker = host(of: route, for: tap) else { return }
    outbox.send(Header(.deselect, code: UInt16(channel), tap: tap.id, argument: route.id.rawValue), to: worker)
  }

  /// The instance's worker, which is first told of the instance and the tap if they are new to it.
  private mutating func host(of route: Route, for tap: Tap) -> PeerID? {
    if let last = tap.lastHost, last.instance == route.id { return last.peer }
    let name = tap.device.name
    guard let description = instances[route.id],
      let worker = workers.host(of: description.instance.type, in: Shard(device: name))
    else { return nil }
    if workers.introduce(route.id, to: worker) {
      outbox.notify(worker, of: WorkerOrder.describe(id: route.id, description: description))
    }
    if !tap.hosts.contains(worker) {
      tap.hosts.append(worker)
      var header = Header(
        .open, flags: tap.interface == .wired ? .wired : [], tap: tap.id, epoch: tap.grant?.epoch ?? .none)
      if tap.grant?.terms.authorization == .userAuthenticated { header.flags.insert(.userAuthenticated) }
      if tap.grant?.terms.authorization == .express { header.flags.insert(.express) }
      let opening = TapOpening(
        memory: tap.grant?.terms.memory ?? 0, indexInGroup: UInt32(tap.device.indexInGroup), uid: tap.device.uid,
        device: name)
      outbox.send(header, opening.payload, to: worker)
    }
    tap.lastHost = (route.id, worker)
    return worker
  }

  private mutating func answer(_ tap: Tap, _ sequence: UInt32, _ status: StatusWord) {
    answer(tap, sequence, status.bytes[...])
  }

  private mutating func answer(_ tap: Tap, _ sequence: UInt32, _ response: ArraySlice<UInt8>) {
    guard response.count <= tap.maximumResponseLength else { return end(tap, .responseTooLong) }
    let header = Header(.response, tap: tap.origin.tap, sequence: sequence, epoch: tap.grant?.epoch ?? .none)
    outbox.send(header, response, to: tap.origin.peer)
  }
}
