import RigPOSIX
import RigWire

/// A guarantee that did not hold.
package struct Breach: Error, CustomStringConvertible {
  package let guarantee: String
  package let reason: String
  package internal(set) var seed: UInt64 = 0
  package internal(set) var step = 0

  package var description: String { "\(guarantee) was breached at step \(step) of seed \(seed): \(reason)" }
}

/// Judges a run by what clients asked and were told. It never looks inside a state machine.
final class Referee {
  /// What one client can know of its hold on one interface of one phone.
  final class Claim {
    let name: String
    /// Requests that could give it a grant, and have no answer yet.
    var openRequests = 0
    /// The last step at which it had such a request.
    var lastRequestStep = -1
    /// False once a call that ends its grant has returned, with no such request made since that call.
    var mayHold = false
    var requestsMade = 0

    init(_ name: String) { self.name = name }
  }

  var step = 0
  private(set) var breach: Breach?
  /// How often each interesting thing happened, so that a run which did nothing cannot pass.
  private(set) var seen: [String: Int] = [:]
  /// The contactless claim of each phone that was last confirmed, with the step at which it was asked for.
  private var confirmed: [String: (claim: Claim, askedAt: Int)] = [:]
  private var claims: [String: Claim] = [:]
  private var counters: Set<[UInt8]> = []
  private var paidEpochs: Set<Epoch> = []

  func require(_ holds: Bool, _ guarantee: String, _ reason: @autoclosure () -> String) {
    if !holds, breach == nil { breach = Breach(guarantee: guarantee, reason: reason(), step: step) }
  }

  func count(_ event: String) { seen[event, default: 0] += 1 }

  /// - Parameter holder: An app's token, or `wallet`.
  func claim(of holder: String, on device: String, _ interface: PhoneInterface) -> Claim {
    let name = "\(holder) on \(device), \(interface)"
    if let claim = claims[name] { return claim }
    let claim = Claim(name)
    claims[name] = claim
    return claim
  }

  func asked(_ claim: Claim) {
    claim.openRequests += 1
    claim.requestsMade += 1
    claim.mayHold = true
  }

  func answered(_ claim: Claim) {
    claim.openRequests -= 1
    claim.lastRequestStep = step
  }

  func confirm(_ claim: Claim, on device: String, askedAt: Int) {
    if confirmed[device]?.askedAt ?? -1 < askedAt { confirmed[device] = (claim, askedAt) }
    count("presentments")
  }

  /// Call when sending a request that ends a grant, and call the result when it has succeeded.
  func ending(_ claim: Claim) -> () -> Void {
    let (requests, wasQuiet) = (claim.requestsMade, claim.openRequests == 0)
    return { [self] in
      guard wasQuiet, claim.requestsMade == requests, claim.mayHold else { return }
      claim.mayHold = false
      count("endings")
    }
  }

  /// The router passed a command or a response under somebody's grant.
  func passed(under claim: Claim, on device: String, _ interface: PhoneInterface) {
    require(claim.mayHold, "G3", "traffic passed for \(claim.name), after the call that ended its grant had returned")
    guard interface == .contactless, let (other, askedAt) = confirmed[device], other !== claim else { return }
    require(
      claim.openRequests > 0 || claim.lastRequestStep >= askedAt, "G1",
      "traffic passed for \(claim.name), after \(other.name) had been told that it presents")
  }

  /// A client got an answer from the counter applet.
  func check(_ response: ArraySlice<UInt8>, from device: String, to number: [UInt8], isPayment: Bool, epoch: Epoch) {
    guard response.count >= 6 else { return }
    require(response.starts(with: number), "G5", "\(device) gave the answer to another command")
    guard response.count >= 10 else { return }
    require(
      counters.insert(Array(device.utf8) + response.dropFirst(4)).inserted, "G6", "a counter of \(device) repeated")
    count("counters")
    let credential = String(decoding: response.dropFirst(8).dropLast(2), as: UTF8.self)
    guard isPayment, Lab.walletCards.contains(credential) else { return }
    require(paidEpochs.insert(epoch).inserted, "G2", "one Wallet grant on \(device) bought two payments")
    count("payments")
  }
}
