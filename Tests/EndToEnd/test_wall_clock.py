"""The date jumps by years, for the rig's processes alone, and no time limit moves."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import stateful
from harness import SELECT_ECHO, SELECT_PPSE, Peer, Tap, wait_for
from stateful import PYTHON_CELL, VISA, card

LIMIT = 3


@pytest.fixture
def setting():
    """The date's file. Every reading of a clock opens it, so on a busy disk it would hold up the whole rig."""
    with tempfile.TemporaryDirectory(prefix="taprig-", dir="/dev/shm") as folder:
        yield Path(folder) / "date"


@pytest.fixture
def jump(rig, setting):
    """Moves the date of every process that the rig starts."""
    # Left to make its own shared memory, the library moves the environment, and Swift then cannot find the arguments.
    script = 'echo "$LD_PRELOAD"; echo "$FAKETIME_SHARED"; exec cat'
    command = ["faketime", "-m", "-f", "+0", "sh", "-c", script]
    holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    plain = rig.environment.copy()
    setting.write_text("+0")
    rig.environment |= {
        "LD_PRELOAD": holder.stdout.readline().strip(),
        "FAKETIME_SHARED": holder.stdout.readline().strip(),
        "FAKETIME_TIMESTAMP_FILE": str(setting),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    yield lambda years: rig.write(setting.with_name("next-date"), f"{years:+}y").rename(setting)
    rig.environment = plain
    holder.communicate()


def start(rig):
    phone = {"name": "phone", "kind": "phone", "wallet": [{"name": "visa", **VISA}]}
    devices = [
        card("echo", {"type": "echo"}),
        card("cell", PYTHON_CELL.entry),
        {**phone, "limits": {"wallet_presentment": f"{LIMIT}s"}},
        {**phone, "name": "patient", "limits": {"wallet_presentment": "10min"}},
    ]
    return rig.up(config=json.dumps(stateful.config(rig, devices, deadline=f"{LIMIT}s")))


@pytest.mark.parametrize("years", [10, -10])
def test_limits_neither_end_early_nor_late(rig, jump, years):
    arbiter, tap = Peer(start(rig), "arbiter", role="operator"), Tap(rig, "echo")
    processes, worker = rig.status()["processes"], rig.pid("worker-1")
    os.kill(worker, signal.SIGSTOP)
    began = time.monotonic()
    for phone in ("patient", "phone"):
        assert arbiter.request(present={"device": phone, "card": "visa"}) == {}
    phone = Tap(rig, "phone")
    tap.send(Peer.COMMAND, bytes.fromhex(SELECT_ECHO), tap=1)
    tap.send(Peer.PING)
    assert tap.receive()["kind"] == Peer.PONG
    jump(years)

    endings = {}

    def have_both_ended():
        for each in (tap, phone):
            if record := each.poll(0.01):
                endings[record["payload"]] = time.monotonic() - began
        return len(endings) == 2

    wait_for(have_both_ended, "the deadline and the presentment's limit")
    os.kill(worker, signal.SIGCONT)
    assert set(endings) == {b"a command missed its deadline", b"its presentment ended"}
    assert min(endings.values()) >= LIMIT, rig.log()
    # The lease was renewed throughout, and the supervisor took nothing for stuck.
    assert rig.apdu("patient", SELECT_PPSE)[0].endswith("9000")
    assert rig.apdu("cell", PYTHON_CELL.select) == ["9000"] and rig.status()["processes"] == processes
    logged = next(line for line in rig.log().splitlines() if "its time ran out" in line)
    assert abs(int(logged[:4]) - time.gmtime().tm_year - years) <= 1


def test_a_load_lasts_its_time_while_the_date_swings(rig, jump):
    load = start(rig).start("load", "--device", "echo", "--readers", 1, "--seconds", 1, "--json")
    script = "import taprig\nwith taprig.Rig().tap('echo') as tap:\n for _ in range(500): tap.select('F0544150524947').check()"
    jumps = iter(range(1 << 30))

    def swing_until_ended(process):
        wait_for(lambda: jump(10 if next(jumps) % 2 else -10) and process.poll() is not None, "the program's end", 60)
        assert process.returncode == 0

    swing_until_ended(load)
    report = json.loads(load.stdout.read())
    assert report["errors"] == 0 and 1 <= report["seconds"] < 60
    swing_until_ended(subprocess.Popen([sys.executable, "-c", script], env=rig.environment))
