"""A worker's SQLite file. The Swift SDK keeps the same format."""

import sqlite3
from pathlib import Path
from typing import Any

Scope = tuple[str, str, bytes]
"""A device, a credential and an AID. With an empty AID, the values belong to the whole credential."""

_VERSION = 1
_SCHEMA = """
CREATE TABLE state (
  device TEXT NOT NULL, credential TEXT NOT NULL, aid BLOB NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
  PRIMARY KEY (device, credential, aid, key)
) WITHOUT ROWID
"""
_IN_SCOPE = "FROM state WHERE device = ? AND credential = ? AND aid = ?"


class StoreError(Exception):
    """State could not be read or stored."""


class Store:
    """All that happens between two commits is one transaction, which shuts out a worker that is taking over."""

    def __init__(self, path: Path | str, *, survives_power_cuts: bool = True) -> None:
        self.is_busy = False
        self._path = path
        self._failure: StoreError | None = None
        try:
            self._database = sqlite3.connect(path, timeout=5, isolation_level=None)
            # The version is read first, so that a file from a later release is left exactly as it was.
            self._version()
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute(f"PRAGMA synchronous = {'FULL' if survives_power_cuts else 'NORMAL'}")
            self._database.execute("BEGIN IMMEDIATE")
            if self._version() == 0:
                self._database.execute(_SCHEMA)
                self._database.execute(f"PRAGMA user_version = {_VERSION}")
            self._database.execute("COMMIT")
        except sqlite3.Error as error:
            raise StoreError(f"{path}: {error}") from None

    def read(self, scope: Scope, key: str) -> bytes | None:
        rows = self._run(f"SELECT value {_IN_SCOPE} AND key = ?", *scope, key)
        return bytes(rows[0][0]) if rows else None

    def keys(self, scope: Scope) -> set[str]:
        return {key for (key,) in self._run(f"SELECT key {_IN_SCOPE}", *scope)}

    def write(self, scope: Scope, key: str, value: bytes | None) -> None:
        if value is None:
            self._run(f"DELETE {_IN_SCOPE} AND key = ?", *scope, key)
        else:
            self._run("INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?, ?)", *scope, key, value)

    def erase(self, device: str, credential: str) -> None:
        self._run("DELETE FROM state WHERE device = ? AND credential = ?", device, credential)

    def commit(self) -> None:
        """Once it or any statement has failed, it keeps failing until `roll_back`."""
        if self.is_busy:
            self._run("COMMIT")
            self.is_busy = False

    def roll_back(self) -> None:
        self._database.rollback()
        self.is_busy, self._failure = False, None

    def close(self) -> None:
        self._database.close()

    def _version(self) -> int:
        version: int = self._database.execute("PRAGMA user_version").fetchone()[0]
        if not 0 <= version <= _VERSION:
            raise StoreError(f"{self._path} has schema version {version}, and this TapRig reads up to {_VERSION}")
        return version

    def _run(self, sql: str, *values: object) -> list[Any]:
        # A failed statement may have undone earlier ones, whose answers are still waiting to leave.
        if self._failure is not None:
            raise self._failure
        try:
            if not self.is_busy:
                self.is_busy = True
                self._database.execute("BEGIN IMMEDIATE")
            return self._database.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            self._failure = StoreError(f"{self._path}: {error}")
            raise self._failure from None
