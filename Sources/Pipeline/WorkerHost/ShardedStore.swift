import AppletKit
import RigPOSIX
import RigSQLite
import RigWire

/// Stored state: one SQLite file for each shard, opened when it is first needed.
///
/// A worker and its replacement overlap for a while. Each holds a lock from a turn's first read to its commit, so a
/// value that was read is still the stored one when its successor is written.
package final class ShardedStore: StateStore {
  private static let migrations = [
    """
    CREATE TABLE state (
      device TEXT NOT NULL, credential TEXT NOT NULL, aid BLOB NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
      PRIMARY KEY (device, credential, aid, key)
    ) WITHOUT ROWID
    """
  ]

  private let directory: String
  private let durability: Database.Durability
  private let shards: Set<Shard>
  private var lock: TurnLock
  private var databases: [Shard: Database] = [:]
  private var uncommitted: [Database] = []
  /// A write failed since the last commit, which may have undone others that were already answered for.
  private var failure: (any Error)?

  package init(directory: String, shards: [Shard], durability: Database.Durability) throws {
    (self.directory, self.shards, self.durability) = (directory, Set(shards), durability)
    try Files.makeDirectory(directory)
    lock = try TurnLock(path: "\(directory)/\(shards.map(\.rawValue).min() ?? 0).lock")
    // A file that cannot be used is found now, and not in the middle of somebody's tap.
    for shard in shards where Files.exists(file(of: shard)) {
      databases[shard] = try Database(path: file(of: shard), durability: durability, migrations: Self.migrations)
    }
  }

  package func read(_ key: String, in scope: StateScope) throws -> [UInt8]? {
    try database(of: Shard(device: scope.device)).run(
      "SELECT value FROM state WHERE device = ? AND credential = ? AND aid = ? AND key = ?",
      .text(scope.device), .text(scope.credential), scope.aidValue, .text(key)
    ).first?.first?.blob
  }

  package func keys(in scope: StateScope) throws -> [String] {
    try database(of: Shard(device: scope.device)).run(
      "SELECT key FROM state WHERE device = ? AND credential = ? AND aid = ?",
      .text(scope.device), .text(scope.credential), scope.aidValue
    ).compactMap { $0.first?.text }
  }

  package func stage(_ writes: [StateWrite]) throws {
    for write in writes {
      let scope = write.scope
      try change(scope.device) { database in
        if let value = write.value {
          try database.run(
            "INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?, ?)",
            .text(scope.device), .text(scope.credential), scope.aidValue, .text(write.key), .blob(value))
        } else {
          try database.run(
            "DELETE FROM state WHERE device = ? AND credential = ? AND aid = ? AND key = ?",
            .text(scope.device), .text(scope.credential), scope.aidValue, .text(write.key))
        }
      }
    }
  }

  package func erase(credential: String, on device: String) throws {
    try change(device) {
      try $0.run("DELETE FROM state WHERE device = ? AND credential = ?", .text(device), .text(credential))
    }
  }

  package func commit() throws {
    if let failure { throw failure }
    do {
      while let database = uncommitted.last {
        guard database.isInTransaction else { throw Failure(.unavailable, "SQLite rolled a transaction back") }
        try database.run("COMMIT")
        uncommitted.removeLast()
      }
    } catch {
      failure = error
      throw error
    }
  }

  /// Call between turns, and never while a command runs.
  package func endTurn() { lock.release() }

  package func rollBack() {
    for database in exchange(&uncommitted, with: []) { database.rollBack() }
    failure = nil
  }

  private func change(_ device: String, _ body: (Database) throws -> Void) throws {
    let database = try database(of: Shard(device: device))
    do {
      if let failure { throw failure }
      if !uncommitted.contains(where: { $0 === database }) {
        try database.run("BEGIN IMMEDIATE")
        uncommitted.append(database)
      }
      guard database.isInTransaction else { throw Failure(.unavailable, "SQLite rolled a transaction back") }
      try body(database)
    } catch {
      failure = error
      throw error
    }
  }

  private func file(of shard: Shard) -> String { "\(directory)/\(shard.rawValue).sqlite" }

  private func database(of shard: Shard) throws -> Database {
    try lock.take()
    if let database = databases[shard] { return database }
    guard shards.contains(shard) else { throw Failure(.refused, "shard \(shard.rawValue) belongs to another worker") }
    let database = try Database(path: file(of: shard), durability: durability, migrations: Self.migrations)
    databases[shard] = database
    return database
  }
}

extension StateScope {
  fileprivate var aidValue: Database.Value { .blob(aid?.bytes ?? []) }
}
