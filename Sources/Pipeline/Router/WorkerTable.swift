import RigWire

/// Which worker hosts which applet type, for the devices of which shard.
struct WorkerTable {
  private struct Claim: Hashable {
    let type: String
    let shard: Shard
  }

  private struct Worker {
    let name: String
    let shards: Set<Shard>
    var described: Set<InstanceID> = []
  }

  private static let maximumTypes = 256

  private var workers: [PeerID: Worker] = [:]
  private var hosts: [Claim: PeerID] = [:]

  var names: [String] { workers.values.map(\.name).sorted() }

  func name(of peer: PeerID) -> String? { workers[peer]?.name }
  func peer(named name: String) -> PeerID? { workers.first { $0.value.name == name }?.key }
  func host(of type: String, in shard: Shard) -> PeerID? { hosts[Claim(type: type, shard: shard)] }
  func peers(holding shard: Shard) -> Set<PeerID> { Set(workers.filter { $0.value.shards.contains(shard) }.keys) }

  mutating func add(_ peer: PeerID, _ hello: Hello) throws(Failure) {
    guard let name = hello.name, let types = hello.types, (1...Self.maximumTypes).contains(types.count) else {
      throw Failure(.invalid, "a worker's hello gives its name and 1 to \(Self.maximumTypes) applet types")
    }
    let shards = Set(hello.shards ?? Shard.all)
    let claims = types.flatMap { type in shards.map { Claim(type: type, shard: $0) } }
    for claim in claims {
      guard let rival = hosts[claim].flatMap(name(of:)) else { continue }
      throw Failure(.refused, "the worker '\(name)' claims the type '\(claim.type)', which '\(rival)' already hosts")
    }
    workers[peer] = Worker(name: name, shards: shards)
    for claim in claims { hosts[claim] = peer }
  }

  mutating func remove(_ peer: PeerID) {
    if workers.removeValue(forKey: peer) != nil { hosts = hosts.filter { $0.value != peer } }
  }

  /// True the first time only, when the worker must be sent the instance's description.
  mutating func introduce(_ instance: InstanceID, to peer: PeerID) -> Bool {
    workers[peer]?.described.insert(instance).inserted ?? false
  }
}
