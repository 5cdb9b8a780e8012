"""A worker's rules, with no sockets: it runs commands as they come, and releases answers only after a commit."""

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from . import _wire as wire
from ._invocation import Selection, load
from ._store import Scope, Store, StoreError
from ._wire import Record
from .apdu import Response
from .applet import Applet
from .context import Authorization, Context, Deferred, Device, Interface, Memory
from .errors import TapEnd
from .settings import SettingsError

log = logging.getLogger("taprig")

_NO_DIAGNOSIS = b"\x6f\x00"


class _Instance(NamedTuple):
    applet: Applet
    aid: bytes
    credential: str
    is_phone: bool
    is_raw: bool
    historical_bytes: bytes


@dataclass(slots=True)
class _Tap:
    opening: wire.Opening
    flags: int
    selections: dict[tuple[int, int], Selection] = field(default_factory=dict)
    """By channel and instance."""
    scopes: set[Scope] = field(default_factory=set)


class Job(NamedTuple):
    """Slow work that the driver must run on another thread, and hand back to `Host.finish`."""

    deferred: Deferred
    command: Record
    tap: _Tap
    selection: Selection


class Host:
    def __init__(self, applets: Iterable[type[Applet]], store: Store) -> None:
        self.jobs: list[Job] = []
        self._types = {applet.type_name: applet for applet in applets}
        self._store = store
        self._instances: dict[int, _Instance] = {}
        self._taps: dict[int, _Tap] = {}
        self._memories: dict[Scope, tuple[int, Memory]] = {}
        """Clear-on-reset memory, with the `Opening.memory` that it was last used under."""
        self._outbox: list[bytes] = []

    def receive(self, record: Record) -> None:
        kind = record.kind
        if kind == wire.COMMAND or kind == wire.SELECT:
            self._run(record)
        elif kind == wire.OPEN:
            self._taps[record.tap] = _Tap(wire.opening(record.payload), record.flags)
        elif kind == wire.CLOSE:
            self._close(record.tap)
        elif kind == wire.DESELECT:
            tap = self._taps.get(record.tap)
            if tap and (selection := tap.selections.pop((record.code, record.argument), None)):
                self._deselect(selection)
        elif kind == wire.PING:
            self._outbox.append(Record(wire.PONG, sequence=record.sequence).encode())
        elif kind == wire.DESCRIBE:
            self._describe(record)
        elif kind == wire.ERASE:
            self._erase(record)

    def finish(self, job: Job, product: Callable[[], object]) -> None:
        if self._taps.get(job.command.tap) is not job.tap:
            return
        try:
            answer = job.selection.finish(job.deferred, product)
        except Exception:  # noqa: BLE001
            answer = self._crashed(job.selection)
        self._settle(answer, job.command, job.tap, job.selection)

    def start_afresh(self) -> None:
        """The next router numbers its taps and instances anew, so nothing meant for this one may reach it."""
        for tap in list(self._taps):
            self._close(tap)
        self._instances.clear()
        self._memories.clear()
        self.jobs.clear()
        self.commit()

    def commit(self) -> list[bytes]:
        """Stores the wake's writes, and returns the records to send. If that fails, their taps end instead (G6)."""
        outbox, self._outbox = self._outbox, []
        if not self._store.is_busy:
            return outbox
        try:
            self._store.commit()
        except StoreError as error:
            withheld = list(wire.records(b"".join(outbox)))
            taps = {record.tap for record in withheld if record.kind == wire.RESPONSE}
            log.error("state could not be stored, so %d answers were withheld: %s", len(taps), error)
            for tap in taps:
                self._close(tap, deselects=False)
            closes = [Record(wire.CLOSE, code=TapEnd.WORKER_LOST, tap=tap) for tap in taps]
            return [each.encode() for each in closes + withheld if each.kind in (wire.CLOSE, wire.PONG, wire.COMPLAINT)]
        finally:
            self._store.end_wake()
        return outbox

    def _run(self, record: Record) -> None:
        kind, flags, channel, number, _, instance, _, payload = record
        tap = self._taps.get(number)
        if tap is None:
            return
        selection = tap.selections.get((channel, instance)) or self._make_selection(tap, channel, instance)
        if selection is None:
            self._outbox.append(record._replace(kind=wire.RESPONSE, flags=0, payload=_NO_DIAGNOSIS).encode())
            return
        selection.context.may_pay = not flags & wire.SPENT
        try:
            answer = selection.process(payload) if kind == wire.COMMAND else selection.select(payload)
        except Exception:  # noqa: BLE001
            answer = self._crashed(selection)
        self._settle(answer, record, tap, selection)

    def _settle(self, answer: bytes | Deferred, command: Record, tap: _Tap, selection: Selection) -> None:
        if isinstance(answer, Deferred):
            self.jobs.append(Job(answer, command, tap, selection))
            return
        kind, _, channel, number, sequence, instance, epoch, _ = command
        is_payment, notifications = selection.take_effects()
        for data in notifications:
            self._outbox.append(command._replace(kind=wire.NOTIFICATION, flags=0, payload=data).encode())
        if not selection.has_accepted:
            selection.has_accepted = kind == wire.COMMAND or Response.parse(answer).is_completed
            if not selection.has_accepted:
                tap.selections.pop((channel, instance), None)
        # The router refuses a response that is too long, and needs only enough of it to see that.
        answer = answer[: wire.LONGEST_RESPONSE + 1]
        flags = wire.PAYMENT if is_payment else 0
        header = wire.HEADER.pack(wire.RESPONSE, flags, channel, len(answer), number, sequence, instance, epoch)
        self._outbox.append(header + answer)

    def _make_selection(self, tap: _Tap, channel: int, number: int) -> Selection | None:
        if (instance := self._instances.get(number)) is None:
            return None
        opening = tap.opening
        scope = (opening.device, instance.credential, instance.aid)
        if scope not in self._memories or self._memories[scope][0] != opening.memory:
            self._memories[scope] = (opening.memory, {})
        tap.scopes.add(scope)
        authorization = Authorization.EXPRESS if tap.flags & wire.EXPRESS else Authorization.NONE
        context = Context(
            Device(opening.device, instance.is_phone, opening.index_in_group, opening.uid, instance.historical_bytes),
            instance.credential,
            instance.aid,
            Interface.WIRED if tap.flags & wire.WIRED else Interface.CONTACTLESS,
            Authorization.USER_AUTHENTICATED if tap.flags & wire.USER_AUTHENTICATED else authorization,
            self._memories[scope][1],
            self._store,
        )
        selection = tap.selections[channel, number] = Selection(instance.applet, instance.is_raw, context)
        return selection

    def _deselect(self, selection: Selection) -> None:
        try:
            selection.deselect()
        except Exception:  # noqa: BLE001
            self._crashed(selection)

    def _close(self, number: int, deselects: bool = True) -> None:
        if (tap := self._taps.pop(number, None)) is None:
            return
        for selection in tap.selections.values():
            if deselects and selection.has_accepted:
                self._deselect(selection)
        # A card loses power with its tap, and a phone does not.
        for scope in tap.scopes:
            if scope in self._memories and (tap.opening.memory == 0 or not self._memories[scope][1]):
                del self._memories[scope]

    def _describe(self, record: Record) -> None:
        try:
            facts = json.loads(record.payload)
            if facts["type"] not in self._types:
                raise SettingsError(f"this worker has no applet named '{facts['type']}'")
            self._instances[record.argument] = _Instance(
                load(self._types[facts["type"]], facts["settings"] or {}, Path(facts["directory"])),
                bytes.fromhex(facts["aid"]),
                facts["credential"],
                facts["phone"],
                facts["raw"],
                bytes.fromhex(facts["historical_bytes"]),
            )
        except Exception as error:
            is_expected = isinstance(error, SettingsError)
            log.error("an instance cannot be used: %s", error, exc_info=not is_expected)
            reason = (str(error) if is_expected else repr(error))[:1000].encode(errors="replace")
            self._outbox.append(Record(wire.COMPLAINT, argument=record.argument, payload=reason).encode())

    def _erase(self, record: Record) -> None:
        order = json.loads(record.payload)
        owner = (order["device"], order["credential"])
        self._memories = {scope: kept for scope, kept in self._memories.items() if scope[:2] != owner}
        try:
            self._store.erase(*owner)
        except StoreError:
            return  # The commit that follows fails too, and says why.
        self._outbox.append(Record(wire.ERASED, sequence=record.sequence).encode())

    @staticmethod
    def _crashed(selection: Selection) -> bytes:
        device, applet = selection.context.device.name, selection.applet.type_name
        log.exception("%s: the %s applet failed, and its writes were rolled back", device, applet)
        return _NO_DIAGNOSIS
