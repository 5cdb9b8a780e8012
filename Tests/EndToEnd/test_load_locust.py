"""A stock Locust master, with native generators and with `TapRigUser`."""

import csv
import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from harness import BIN, ROOT, wait_for

MASTER = "10.7.0.1"
CONFIG = """
    listen: 10.7.0.1:7816
    devices:
      - {name: echo, kind: card, count: 8, applets: [{type: echo}]}
      - {name: crowd, kind: card, count: 8, applets: [{type: emv, profile: visa}]}
    """
PLAN = """
    think: 20ms
    mix:
      - {name: pay, device: crowd, script: pay}
      - {name: ping, device: echo, script: echo}
      - {name: broken, device: echo, commands: [80EE0000]}
    """
STUBS = """
    from locust import User

    class Pay(User):
        tasks = [lambda user: None]

    class Ping(Pay):
        pass

    class Broken(Pay):
        pass
    """


def ip(*words):
    subprocess.run(["ip", *map(str, words)], check=True)


def start_generator(rig, number, **variables):
    """In a network namespace of its own, with a cable to this one."""
    near, far = f"10.7.{number}.1", f"10.7.{number}.2"
    command = [BIN / "taprig", "load", "--plan", "plan.yaml", "--part", f"{number}/2", "--locust-master", MASTER]
    words = [*(f"{name}={value}" for name, value in variables.items()), *map(str, command), "--json"]
    plug_in = f"ip address add {far}/24 dev cable && ip link set cable up && ip route add default via {near}"
    script = f"echo; read -r _; {plug_in} && exec env {shlex.join(words)}"
    process = rig.start("--net", "bash", "-c", script, program="/usr/bin/unshare", stdin=subprocess.PIPE)
    process.stdout.readline()
    ip("link", "add", f"to-{number}", "type", "veth", "peer", "name", "cable", "netns", process.pid)
    ip("address", "add", f"{near}/24", "dev", f"to-{number}")
    ip("link", "set", f"to-{number}", "up")
    print(file=process.stdin, flush=True)
    return process


def web(path, form=None):
    """Uses the master's own web interface. With a form, it is a POST."""
    data = None if form is None else urlencode(form).encode()
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:8089/{path}", data, timeout=30) as response:
        return response.read().decode()


def rows_of(text):
    return {(row["Type"], row["Name"]): row for row in csv.DictReader(text.splitlines())}


# The mark gives the test a private network, in which it may lay cables.
@pytest.mark.pcscd
def test_a_master_drives_two_generators_and_its_totals_equal_the_rigs(rig):
    ip("address", "add", f"{MASTER}/32", "dev", "lo")
    rig.up(config=CONFIG).write("plan.yaml", PLAN)
    rig.write("locustfile.py", STUBS)
    master = rig.start(
        "-m", "locust", "--master", "--master-bind-host", MASTER, "--web-host", "127.0.0.1", program=sys.executable
    )
    # The second has no use of the rig's folder, as on another machine.
    rig.run("keys", "create", "far", "--role", "operator", "--out", "key.json")
    remote = {"TAPRIG_ADDRESS": f"{MASTER}:7816", "TAPRIG_KEY": "key.json", "TAPRIG_DIR": rig.files / "elsewhere"}
    generators = [start_generator(rig, 1), start_generator(rig, 2, **remote)]
    assert len({os.readlink(f"/proc/{each.pid}/ns/net") for each in [master, *generators]}) == 3

    def overview():
        return json.loads(web("stats/requests"))

    def have_joined():
        for process in [master, *generators]:
            assert process.poll() is None, process.communicate()
        with suppress(OSError):
            return overview()["worker_count"] == 2

    wait_for(have_joined, "both generators to join", timeout=60)
    assert rig.status()["counters"]["taps"] == 0
    web("swarm", {"user_count": 6, "spawn_rate": 100})
    wait_for(lambda: rig.status()["counters"]["taps"] > 100 and overview().get("user_count") == 6, "the swarm")
    web("stop", {})
    wait_for(lambda: overview().get("state") == "stopped", "the swarm to stop")

    counters, rows = rig.status()["counters"], rows_of(web("stats/requests/csv"))
    assert int(rows["", "Aggregated"]["Request Count"]) == counters["taps"]
    assert sum(int(row["Request Count"]) for (kind, _), row in rows.items() if kind == "APDU") == counters["commands"]
    assert int(rows["ISSUER", "authorization"]["Request Count"]) == int(rows["TAP", "pay"]["Request Count"]) > 0
    (failure,) = csv.DictReader(web("stats/failures/csv").splitlines())
    assert (failure["Name"], failure["Error"]) == ("broken", "status 6985 to command 1")
    assert failure["Occurrences"] == rows["", "Aggregated"]["Failure Count"] == rows["TAP", "broken"]["Request Count"]

    master.terminate()
    assert "Traceback" not in master.communicate(timeout=60)[1]
    reports = [json.loads(each.communicate(timeout=60)[0]) for each in generators]
    assert all(each["taps"] > 0 for each in reports)
    assert sum(each["apdus"] for each in reports) == counters["commands"]


def test_a_locustfile_taps_through_the_python_user(rig):
    rig.up(config="devices: [{name: echo, kind: card, count: 3, applets: [{type: echo}]}]").write(
        "locustfile.py",
        """
        import gevent
        from locust import task
        from locust.exception import StopUser
        from taprig.locust import TapRigUser

        finished = []

        class Shopper(TapRigUser):
            group = "echo"
            taps = 0

            @task
            def buy(self):
                if self.taps == 5:
                    finished.append(self.device)
                    if len(set(finished)) == 3:
                        gevent.spawn(self.environment.runner.quit)
                    raise StopUser
                self.taps += 1
                with self.tap("buy") as tap:
                    tap.select("F0544150524947").check()
                    tap.send("80EE000001AA" if self.taps > 1 else "80020000").check()
        """,
    )
    rig.environment["PYTHONPATH"] = os.fspath(ROOT / "Sources" / "Python")
    options = ["--headless", "--users", 3, "--spawn-rate", 100, "--run-time", 30, "--json-file", "run"]
    locust = rig.start("-m", "locust", *options, program=sys.executable)
    assert "Traceback" not in locust.communicate(timeout=90)[1]
    rows = {(row["method"], row["name"]): row for row in json.loads(Path(rig.files, "run.json").read_text())}
    assert (rows["TAP", "buy"]["num_requests"], rows["TAP", "buy"]["num_failures"]) == (15, 3)
    assert (rows["APDU", "buy: SELECT"]["num_requests"], rows["APDU", "buy: 80EE"]["num_requests"]) == (15, 12)
    assert rig.status()["counters"]["commands"] == 30
