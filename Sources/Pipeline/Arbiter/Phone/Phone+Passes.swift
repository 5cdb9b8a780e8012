import RigWire

struct StoredWallet: Codable, Equatable, Sendable {}

struct ProvisioningState {}

/// Cards that are added to Wallet while the rig runs.
extension Phone {
  var provisioningDeadline: RigTime { .never }

  func serve(_ request: PassRequest, from process: AppProcess, for caller: Caller) throws(AppRefusal) {
    reply(to: caller)
  }

  func obey(_ order: WalletOrder, for caller: Caller) throws(Failure) { reply(to: caller) }

  func fireProvisioningTimers() {}

  /// An app's or an operator's connection has gone.
  func releaseProvisioning(_ peer: PeerID) {}

  /// Takes up what an earlier arbiter left unfinished.
  func resumeWallet() {}

  /// The workers have erased a credential that `erasures` asked for.
  func passErased(_ credential: String) {}
}
