import RigSQLite

/// What the arbiter keeps from one run to the next.
final class ArbiterStore {
  private static let migrations = ["CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL)"]

  private let database: Database

  init(path: String) throws { database = try Database(path: path, migrations: Self.migrations) }

  func countStart() throws -> UInt32 {
    let rows = try database.run(
      "INSERT INTO counters VALUES ('starts', 1) ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value")
    return UInt32(clamping: rows.first?.first?.integer ?? 0)
  }
}
