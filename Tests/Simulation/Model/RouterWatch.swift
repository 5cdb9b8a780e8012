import RigISO7816
import RigPOSIX
import RigWire

/// Sits on one router's sockets, where G1 to G3 are judged, and keeps its own account of the grants in force.
final class RouterWatch {
  private struct Tap {
    let device: String
    let interface: PhoneInterface
    /// What an app said that it was opening its wired tap under.
    let claimedEpoch: Epoch
    var epoch: Epoch?
  }

  private struct Place: Hashable {
    let device: String
    let interface: PhoneInterface
  }

  private let referee: Referee
  private var arbiter: PeerID?
  private var tokens: [PeerID: String] = [:]
  private var grants: [Place: Grant] = [:]
  private var leaseExpiry = Instant.zero
  private var taps: [PeerTap: Tap] = [:]
  private var credentials: [UInt32: String] = [:]
  private var forwarded: Set<[UInt8]> = []
  /// The tap of the command that the router has just been given.
  private var commanding: PeerTap?

  init(_ referee: Referee) { self.referee = referee }

  func wiredEpoch(of device: String) -> Epoch? { grants[Place(device: device, interface: .wired)]?.epoch }

  func entering(_ packet: Pipe.Packet, from peer: PeerID, now: Instant) {
    commanding = nil
    if now >= leaseExpiry { grants = [:] }
    switch packet {
    case .hello(let hello):
      tokens[peer] = hello.token
      if hello.role == .arbiter { (arbiter, grants) = (peer, [:]) }
    case .closed where peer == arbiter: grants = [:]
    case .record(let record): entering(record, from: peer)
    case .closed, .welcome: break
    }
  }

  func leaving(_ record: Record, to peer: PeerID, now: Instant) {
    let header = record.header
    let key = PeerTap(peer, header.tap)
    switch header.kind {
    case .describe: credentials[header.argument] = record.decode(InstanceDescription.self)?.credential
    case .opened: taps[key]?.epoch = header.epoch
    case .response: if let tap = taps[key] { _ = judge(tap, now: now) }
    case .command, .select:
      guard let origin = commanding, let tap = taps[origin] else {
        return referee.require(false, "G5", "the router made a command up")
      }
      if header.kind == .command, record.payload.first == 0x80 {
        referee.require(forwarded.insert(Array(record.payload)).inserted, "G5", "a command was sent to be run twice")
      }
      guard let terms = judge(tap, now: now) else { return }
      let covered = terms.walletCards + terms.credentials.map(\.name)
      let isCovered =
        tokens[peer].map { $0 == terms.holder && !terms.aidPrefixes.isEmpty }
        ?? covered.contains(credentials[header.argument] ?? "")
      referee.require(isCovered, "G2", "a command on \(tap.device) reached something that the grant does not cover")
      if tap.interface == .wired {
        referee.require(tokens[origin.peer] == terms.holder, "G2", "an app used another's wired grant")
        referee.require(tap.claimedEpoch == tap.epoch, "G3", "a wired tap for an ended grant ran under a later one")
      }
      referee.count(
        tokens[peer] != nil ? "commands to apps" : tap.interface == .wired ? "wired commands" : "commands to phones")
    default: break
    }
  }

  private func entering(_ record: Record, from peer: PeerID) {
    let header = record.header
    switch header.kind {
    case .open:
      let interface: PhoneInterface = header.flags.contains(.wired) ? .wired : .contactless
      taps[PeerTap(peer, header.tap)] = Tap(device: record.text, interface: interface, claimedEpoch: header.epoch)
    case .command: commanding = PeerTap(peer, header.tap)
    case .notice where peer == arbiter:
      switch record.decode(RouterOrder.self) {
      case .heartbeat(let expiry): leaseExpiry = expiry
      case .grant(let grant, let expiry):
        (grants[Place(device: grant.device, interface: grant.interface)], leaseExpiry) = (grant, expiry)
      default: break
      }
    default: break
    }
  }

  /// The terms that a phone's traffic passes under. Nil for a card.
  private func judge(_ tap: Tap, now: Instant) -> Grant.Terms? {
    guard Lab.phones.contains(tap.device) else { return nil }
    referee.require(now < leaseExpiry, "G7", "\(tap.device) answered after the arbiter's lease had run out")
    guard let grant = grants[Place(device: tap.device, interface: tap.interface)], grant.epoch == tap.epoch,
      let terms = grant.terms
    else {
      referee.require(false, "G2", "traffic passed on \(tap.device), \(tap.interface), under no grant in force")
      return nil
    }
    if terms.authorization != .express {
      referee.passed(
        under: referee.claim(of: terms.holder ?? "wallet", on: tap.device, tap.interface), on: tap.device, tap.interface
      )
    }
    return terms
  }
}
