import AppletKit
import RigPOSIX
import RigSQLite
import RigWire

/// Stored state: one SQLite file for each shard, opened when it is first needed.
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
  private var locks: [Shard: FileLock] = [:]
  private var databases: [Shard: Database] = [:]
  private var uncommitted: [Database] = []
  /// A write failed since the last commit, which may have undone others that were already answered for.
  private var failure: (any Error)?

  /// Waits for each shard's lock, which a worker that is being replaced may still hold.
  package init(directory: String, shards: [Shard], durability: Database.Durability, onWait: (String) -> Void) throws {
    (self.directory, self.durability) = (directory, durability)
    try Files.makeDirectory(directory)
    for shard in shards {
      let path = "\(directory)/\(shard.rawValue).lock"
      if let owner = FileLock.owner(of: path) {
        onWait("waiting for shard \(shard.rawValue), which process \(owner) holds")
      }
      locks[shard] = try FileLock(path: path, waiting: true)
      // A file that cannot be used is found now, and not in the middle of somebody's tap.
      if Files.exists(file(of: shard)) { _ = try database(of: shard) }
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
    if let database = databases[shard] { return database }
    guard locks[shard] != nil else { throw Failure(.refused, "shard \(shard.rawValue) belongs to another worker") }
    let database = try Database(path: file(of: shard), durability: durability, migrations: Self.migrations)
    databases[shard] = database
    return database
  }
}

extension StateScope {
  fileprivate var aidValue: Database.Value { .blob(aid?.bytes ?? []) }
}
