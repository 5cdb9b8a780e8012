import CRigSQLite

/// Any SQLite file as it was at one instant, while other processes go on writing to it.
package struct DatabaseSnapshot {
  /// How every such file begins.
  package static let signature = Array("SQLite format 3\0".utf8)

  private let source: Database

  package init(of path: String) throws(DatabaseError) {
    source = try Database(existing: path, flags: SQLITE_OPEN_READONLY)
    try pin()
  }

  /// Runs `body` while no other process can commit to the file. Writers wait up to five seconds.
  package static func holdingStill(_ path: String, _ body: () throws -> Void) throws {
    try Database(existing: path, flags: SQLITE_OPEN_READWRITE).transaction(body)
  }

  /// Moves the instant to now.
  package func pin() throws(DatabaseError) {
    source.rollBack()
    try source.execute("BEGIN; SELECT count(*) FROM sqlite_schema")
  }

  package func check() throws(DatabaseError) { try source.checkEveryPage() }

  /// Writes a new file that needs no log beside it.
  package func copy(to path: String) throws(DatabaseError) {
    let copy = try Database(path: path, flags: SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)
    try copy.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL")
    guard let backup = sqlite3_backup_init(copy.connection, "main", source.connection, "main") else {
      throw DatabaseError(lastOf: copy.connection, at: path)
    }
    let step = sqlite3_backup_step(backup, -1)
    try copy.check(sqlite3_backup_finish(backup))
    guard step == SQLITE_DONE else { throw DatabaseError("cannot copy \(source.path)", mayPass: true) }
  }
}
