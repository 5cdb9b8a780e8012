"""Load to run a test under, and the counters that it leaves."""

import json
import signal
from contextlib import contextmanager

from harness import wait_for

CROWD = """
devices:
  - {name: crowd, kind: card, count: 32, applets: [{type: emv, profile: visa}]}
  - {name: echo, kind: card, count: 32, applets: [{type: echo}]}
  - {name: phone, kind: phone, wallet: [{name: visa, type: emv, profile: visa}]}
"""


def wait_for_traffic(rig, commands=100):
    """Waits until the router has taken that many more commands."""

    def count():
        return rig.status().get("counters", {}).get("commands", 0)

    goal = count() + commands
    wait_for(lambda: count() >= goal, "more traffic")


@contextmanager
def load(rig, device, script, readers=8):
    """Runs `taprig load` around a block. What it yields holds the report afterwards."""
    process = rig.start(
        "load", "--device", device, "--script", script, "--readers", readers, "--seconds", 600, "--json"
    )
    report = {}
    wait_for_traffic(rig)
    yield report
    wait_for_traffic(rig)
    process.send_signal(signal.SIGINT)
    report.update(json.loads(process.communicate(timeout=60)[0]))
