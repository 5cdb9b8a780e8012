"""Values that outlive the rig."""

from collections.abc import Iterator, MutableMapping

from ._store import Scope, Store

Writes = dict[tuple[Scope, str], bytes | None]

_LONGEST_KEY = 1024
_LONGEST_VALUE = 16 << 20


def stage(writes: Writes, store: Store) -> None:
    """Hands a command's writes to the store, whose next commit makes them durable."""
    for (scope, key), value in writes.items():
        store.write(scope, key, value)
    writes.clear()


class Storage(MutableMapping[str, bytes]):
    """A dictionary of bytes. A command's writes are stored together, before its response leaves."""

    def __init__(self, scope: Scope, writes: Writes, store: Store) -> None:
        self._scope = scope
        self._writes = writes
        self._store = store

    def commit(self) -> None:
        """Stores this command's writes at once, so that no crash can undo them. Use it before comparing a PIN."""
        stage(self._writes, self._store)
        self._store.commit()

    def __getitem__(self, key: str) -> bytes:
        place = (self._scope, key)
        value = self._writes[place] if place in self._writes else self._store.read(self._scope, key)
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: bytes) -> None:
        # Checked here, since a write that fails later would leave the command's earlier writes staged.
        if not isinstance(key, str) or not isinstance(value, bytes | bytearray | memoryview):
            raise TypeError(f"storage maps str to bytes, not {type(key).__name__} to {type(value).__name__}")
        if len(key.encode()) > _LONGEST_KEY or len(value) > _LONGEST_VALUE:
            raise ValueError(f"a key has up to {_LONGEST_KEY} bytes, and a value up to {_LONGEST_VALUE}")
        self._writes[self._scope, key] = bytes(value)

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._writes[self._scope, key] = None

    def __iter__(self) -> Iterator[str]:
        written = {key: value for (scope, key), value in self._writes.items() if scope == self._scope}
        removed = {key for key, value in written.items() if value is None}
        return iter(sorted((self._store.keys(self._scope) | written.keys()) - removed))

    def __len__(self) -> int:
        return sum(1 for _ in self)
