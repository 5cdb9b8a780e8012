"""Twenty real apps and Wallet race for one phone while readers tap it. The recorded history is then judged."""

import json
import math
import plistlib
import random
import threading
import time
from dataclasses import dataclass

from harness import Peer, wait_for

BUNDLE = "6B29FC40-CA47-1067-B31D-00DD010662DA"
APPS = [f"org.example.racer{number}" for number in range(20)]
AID = "F050524F4245"
SELECT = bytes.fromhex(f"00A4040006{AID}")
WHO_ARE_YOU = bytes.fromhex("80220200")


@dataclass
class Attempt:
    who: str
    asked: int
    answered: float = math.inf
    was_granted: bool = False
    ended: float = math.inf


@dataclass
class Exchange:
    who: str
    sent: int
    received: int


def breaches(attempts, exchanges):
    """An answer needs an attempt of its sender that had not ended, and that no other presenter had since replaced."""
    found = []
    granted = [each for each in attempts if each.was_granted]
    for exchange in exchanges:
        own = [
            each
            for each in attempts
            if each.who == exchange.who
            and (each.was_granted or each.answered == math.inf)
            and each.asked < exchange.received
            and exchange.sent < each.ended
        ]
        rivals = [each.asked for each in granted if each.who != exchange.who and each.answered < exchange.sent]
        if not own:
            found.append(("G3", exchange))
        elif max(each.answered for each in own) < max(rivals, default=0):
            found.append(("G1", exchange))
    return found


def read_attempts(who, lines):
    attempts = []
    for event, when in (line.split() for line in lines):
        if event == "asked":
            attempts.append(Attempt(who, int(when)))
        elif event == "ended":
            attempts[-1].ended = int(when)
        else:
            attempts[-1].answered, attempts[-1].was_granted = int(when), event == "granted"
    return attempts


def ask(arbiter, request):
    arbiter.send_request(request)
    return arbiter.receive()["kind"] == Peer.REPLY


def keep_tapping(rig, exchanges, stop):
    reader = Peer(rig, "frontend", role="reader")

    def send(command, tap):
        reader.send(Peer.COMMAND, command, tap=tap)
        while (record := reader.receive())["tap"] != tap or record["kind"] not in (Peer.RESPONSE, Peer.CLOSE):
            pass
        return record["payload"] if record["kind"] == Peer.RESPONSE else None

    tap = 0
    while not stop.wait(0.002):
        tap += 1
        reader.send(Peer.OPEN, b"phone", tap=tap)
        response = send(SELECT, tap)
        for _ in range(20):
            sent = time.monotonic_ns()
            if not (response and (response := send(WHO_ARE_YOU, tap))):
                break
            exchanges.append(Exchange(response[:-2].decode() or "wallet", sent, time.monotonic_ns()))
        reader.send(Peer.CLOSE, tap=tap)
    reader.close()


def start_rig(rig):
    rig.write("app/Info.plist", plistlib.dumps({}).decode())
    entitlements = {
        "com.apple.developer.secure-element-credential": True,
        "com.apple.developer.nfc.hce": True,
        "com.apple.developer.nfc.hce.iso7816.select-identifier-prefixes": [AID],
    }
    rig.write("app/App.entitlements", plistlib.dumps(entitlements).decode())
    phone = {
        "name": "phone",
        "kind": "phone",
        "wallet": [{"name": "pass", "type": "probe"}],
        "apps": [{"bundle": "app", "id": app} for app in APPS],
    }
    rig.up(config=json.dumps({"devices": [phone], "registry": [{"uuid": BUNDLE, "applets": [{"type": "probe"}]}]}))


def test_g1_g3_twenty_apps_race_for_one_phone(rig):
    start_rig(rig)
    dice = random.Random(1)
    attempts, exchanges, stop = [], [], threading.Event()

    def launch(app):
        with open(rig.files / app, "w") as history:
            return rig.start("exec", "--app", app, "--", "taprig-racer", BUNDLE, stdout=history)

    def bury(app):
        assert racers[app].poll() is None, racers[app].stderr.read()
        racers[app].kill()
        racers[app].wait()
        attempts.extend(read_attempts(app, (rig.files / app).read_text().splitlines()))

    def shake():
        # Ever more gently, or on a busy machine the foreground would move on before any racer could use it.
        stop.wait((time.monotonic() - began) / 1000)
        app, roll = dice.choice(APPS), dice.random()
        if roll < 0.02:
            bury(app)
            racers[app] = launch(app)
        elif roll < 0.1:
            attempt = Attempt("wallet", time.monotonic_ns())
            attempt.was_granted = ask(arbiter, {"present": {"device": "phone", "card": "pass"}})
            attempt.answered = time.monotonic_ns()
            stop.wait(0.02)
            ask(arbiter, {"withdraw": {"device": "phone"}})
            attempt.ended = time.monotonic_ns()
            attempts.append(attempt)
        elif roll < 0.4:
            ask(arbiter, {"user": {"device": "phone", "action": {"foreground": {"app": app}}}})
        return {each.who for each in exchanges} == {*APPS, "wallet"} and len(exchanges) > 2000

    racers, began = {app: launch(app) for app in APPS}, time.monotonic()
    arbiter = Peer(rig, "arbiter", role="operator")
    readers = [threading.Thread(target=keep_tapping, args=(rig, exchanges, stop)) for _ in range(2)]
    for reader in readers:
        reader.start()
    try:
        wait_for(shake, "every racer to answer a reader", timeout=240)
    finally:
        stop.set()
        for reader in readers:
            reader.join()
        arbiter.close()
    for app in APPS:
        bury(app)

    assert breaches(attempts, exchanges) == []


def test_the_checker_finds_each_kind_of_breach():
    history = [Attempt("a", 0, 10, True, ended=20), Attempt("b", 30, 40, True), Attempt("c", 50, 60, True)]
    assert breaches(history, [Exchange("a", 15, 25), Exchange("b", 55, 65)]) == []
    assert [kind for kind, _ in breaches(history, [Exchange("a", 21, 22), Exchange("b", 61, 62)])] == ["G3", "G1"]
