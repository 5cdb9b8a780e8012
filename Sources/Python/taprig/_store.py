"""A worker's SQLite files. Their layout and lock are the Swift SDK's, so a worker can change its language."""

import fcntl
import functools
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

Scope = tuple[str, str, bytes]
"""A device, a credential and an AID. With an empty AID, the values belong to the whole credential."""

_SHARDS = 16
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


@functools.lru_cache(4096)
def shard(device: str) -> int:
    """From the name's 32-bit FNV-1a. Stored state is found by this rule, so it can never change."""
    return (
        functools.reduce(lambda h, byte: (h ^ byte) * 0x01000193 % 2**32, device.encode(), 0x811C9DC5) >> 16
    ) % _SHARDS


class Store:
    """One file for each shard, or memory when there is no folder.

    A worker and its replacement overlap for a while. Each holds a lock from a wake's first read to its end, so a value
    that was read is still the stored one when its successor is written.
    """

    def __init__(self, folder: Path | None, *, survives_power_cuts: bool = True) -> None:
        self.is_busy = False
        self._folder = folder
        self._synchronous = "FULL" if survives_power_cuts else "NORMAL"
        self._lock = (folder / "0.lock").open("ab") if folder else None
        self._databases: dict[int, sqlite3.Connection] = {}
        self._uncommitted: list[int] = []
        self._failure: StoreError | None = None
        # A file that cannot be used is found now, and not in the middle of somebody's tap.
        for number in range(_SHARDS):
            if folder and Path(self._file(number)).exists():
                self._run(number, "SELECT 1")
        self.end_wake()

    def read(self, scope: Scope, key: str) -> bytes | None:
        rows = self._run(shard(scope[0]), f"SELECT value {_IN_SCOPE} AND key = ?", *scope, key)
        return bytes(rows[0][0]) if rows else None

    def keys(self, scope: Scope) -> set[str]:
        return {key for (key,) in self._run(shard(scope[0]), f"SELECT key {_IN_SCOPE}", *scope)}

    def write(self, scope: Scope, key: str, value: bytes | None) -> None:
        if value is None:
            self._change(scope[0], f"DELETE {_IN_SCOPE} AND key = ?", *scope, key)
        else:
            self._change(scope[0], "INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?, ?)", *scope, key, value)

    def erase(self, device: str, credential: str) -> None:
        self._change(device, "DELETE FROM state WHERE device = ? AND credential = ?", device, credential)

    def commit(self) -> None:
        """Once it or any statement has failed, it keeps failing until `end_wake`."""
        if self._failure is not None:
            raise self._failure
        while self._uncommitted:
            self._run(self._uncommitted[-1], "COMMIT")
            self._uncommitted.pop()

    def end_wake(self) -> None:
        """Rolls back what was not committed, and lets another worker in."""
        while self._uncommitted:
            with suppress(sqlite3.Error):
                self._databases[self._uncommitted.pop()].rollback()
        if self._lock and self.is_busy:
            fcntl.flock(self._lock, fcntl.LOCK_UN)
        self.is_busy, self._failure = False, None

    def __del__(self) -> None:
        for database in getattr(self, "_databases", {}).values():
            with suppress(sqlite3.Error):
                database.close()
        if lock := getattr(self, "_lock", None):
            lock.close()

    def _change(self, device: str, sql: str, *values: object) -> None:
        if (number := shard(device)) not in self._uncommitted:
            self._run(number, "BEGIN IMMEDIATE")
            self._uncommitted.append(number)
        self._run(number, sql, *values)

    def _run(self, number: int, sql: str, *values: object) -> list[Any]:
        # A failed statement may have undone earlier ones, whose answers are still waiting to leave.
        if self._failure is not None:
            raise self._failure
        if self._lock and not self.is_busy:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.is_busy = True
        try:
            if number not in self._databases:
                self._databases[number] = self._open(self._file(number))
            return self._databases[number].execute(sql, values).fetchall()
        except sqlite3.Error as error:
            self._failure = StoreError(f"{self._file(number)}: {error}")
            raise self._failure from None

    def _file(self, number: int) -> str:
        return str(self._folder / f"{number}.sqlite") if self._folder else ":memory:"

    def _open(self, file: str) -> sqlite3.Connection:
        database = sqlite3.connect(file, timeout=5, isolation_level=None)
        try:
            # The version is read first, so that a file from a later release is left exactly as it was.
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if not 0 <= version <= _VERSION:
                raise sqlite3.DatabaseError(f"it has schema version {version}, and this TapRig reads up to {_VERSION}")
            database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {self._synchronous}")
            if version == 0:
                database.executescript(f"BEGIN IMMEDIATE; {_SCHEMA}; PRAGMA user_version = {_VERSION}; COMMIT")
        except sqlite3.Error:
            database.close()
            raise
        return database
