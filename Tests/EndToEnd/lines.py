"""A reader and an app that speak the wire protocol, and notice when the process at the other end is replaced."""

import json
import time
import uuid
from contextlib import contextmanager

from harness import Peer

WIRED = 0x02


class Torn(Exception):
    """The tap ended or the call failed, as the guarantees allow when a process is killed or stopped."""


class Hung(Exception):
    """Neither an answer nor an ending came."""


class Line:
    """A connection that is made again after it is lost."""

    patience = 60

    def __init__(self, rig, service, **hello):
        self.rig, self.service, self.hello = rig, service, hello
        self.peer, self.sequence = None, 0

    def send(self, kind, payload=b"", **fields):
        if not self.peer:
            self.peer = Peer(self.rig, self.service)
            self.peer.send(Peer.HELLO, json.dumps({"version": 1, **self.hello}).encode())
            self.wait(lambda record: record["kind"] == Peer.WELCOME, "a hello")
        self.peer.send(kind, payload, **fields)

    def wait(self, is_answer, what, limit=None):
        """`limit` is in seconds, and counts only between pongs, so time that the process spends stopped is excused."""
        give_up, first_pong, late_pongs, is_pinging = time.monotonic() + self.patience, None, 0, False
        while time.monotonic() < give_up and late_pongs < 3:
            record = self.peer.poll(0.1)
            if record is None:
                # A ping that a killed process took with it is never answered, so they keep going out.
                self.peer.send(Peer.PING)
                is_pinging = True
            elif record["kind"] in (Peer.REJOIN, Peer.REFUSAL):
                self.close()
                raise Torn(f"the {self.service} was replaced")
            elif is_answer(record):
                return record
            elif record["kind"] == Peer.PONG and is_pinging:
                first_pong, is_pinging = first_pong or time.monotonic(), False
                late_pongs += limit is not None and time.monotonic() - first_pong > limit
        self.close()
        raise Hung(f"the {self.service} did not answer {what}")

    def call(self, **request):
        self.sequence += 1
        self.send(Peer.REQUEST, json.dumps(request).encode(), sequence=self.sequence)
        answer = self.wait(
            lambda record: record["kind"] in (Peer.REPLY, Peer.FAILURE) and record["sequence"] == self.sequence, request
        )
        contents = json.loads(answer["payload"])
        if answer["kind"] == Peer.FAILURE:
            raise Torn(contents["reason"])
        return contents

    @contextmanager
    def tap(self, device, flags=0, epoch=0, limit=None):
        """Yields a function from a command to its response, both in hex."""
        self.sequence += 1
        tap = self.sequence

        def exchange(command):
            self.send(Peer.COMMAND, bytes.fromhex(command), tap=tap, epoch=epoch)
            answer = self.wait(
                lambda record: record["tap"] == tap and record["kind"] in (Peer.RESPONSE, Peer.CLOSE),
                f"{command[:8]} to {device}",
                limit,
            )
            if answer["kind"] == Peer.CLOSE:
                raise Torn(answer["payload"].decode() or "the wired tap ended")
            if answer["payload"] == b"\x6f\x00":
                raise Torn("the worker is absent")
            return answer["payload"].hex().upper()

        self.send(Peer.OPEN, device.encode(), flags=flags, tap=tap, epoch=epoch)
        try:
            yield exchange
        finally:
            if self.peer:
                self.peer.send(Peer.CLOSE, flags=flags, tap=tap)

    def close(self):
        if self.peer:
            self.peer.close()
        self.peer = None


class App:
    """An app with a credential session, as `SecureElementCredential` runs one."""

    def __init__(self, rig, name, device):
        hello = {"role": "app", "name": name, "device": device, "token": str(uuid.uuid4())}
        self.device, self.arbiter, self.router = device, Line(rig, "arbiter", **hello), Line(rig, "router", **hello)

    def __enter__(self):
        try:
            self.arbiter.call(launch={"takesForeground": True})
            self.call(start={})
        except Torn:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.arbiter.close()
        self.router.close()

    def call(self, **request):
        return self.arbiter.call(element={"session": 1, "request": request})

    @contextmanager
    def wired(self, credential):
        self.call(enterWired={"credential": credential})
        with self.router.tap(self.device, WIRED, self.call(wiredAccess={})["epoch"]) as exchange:
            yield exchange
        self.call(endWired={})

    @contextmanager
    def emulating(self, credential):
        kind = {"emulation": {"credential": credential}}
        self.call(perform={"transaction": {"kind": kind, "isSceneConnected": True, "isConfigurationValid": True}})
        yield
        self.call(endEmulation={})
