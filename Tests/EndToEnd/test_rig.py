"""Starting, supervising and stopping a rig, and Wallet."""

import itertools
import os
import signal

import pytest
from harness import GPO, SELECT_ECHO, SELECT_PPSE, SELECT_VISA, Tap, is_alive, signal_and_wait, wait_for
from traffic import CROWD

ROLES = ["arbiter", "frontend", "router", "worker"]
WALLET = """
clock: manual
devices:
  - name: phone
    kind: phone
    user: {user}
    wallet:
      - {{name: visa, type: emv, profile: visa, express: {express}}}
      - {{name: mastercard, type: emv, profile: mastercard}}
"""
VISA, MASTERCARD = "A0000000031010", "A0000000041010"


def pids(rig):
    return [process["pid"] for process in rig.status()["processes"]]


def listed(rig):
    """The cards in the phone's PPSE."""
    directory = rig.apdu("phone", SELECT_PPSE)[0]
    return [aid for aid in (VISA, MASTERCARD) if aid in directory]


def test_up_runs_four_processes_and_down_leaves_nothing(rig):
    status = rig.up().status()
    assert [process["role"] for process in status["processes"]] == ROLES
    assert rig.apdu("echo", SELECT_ECHO, "80 ee 00 00 02 ca fe") == ["9000", "CAFE9000"]
    assert rig.directory.stat().st_mode & 0o777 == 0o700
    running = [*pids(rig), status["supervisor_pid"]]
    rig.down()
    assert not any(map(is_alive, running))
    assert not any(path.is_socket() for path in rig.directory.rglob("*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_rig_even_in_mid_tap(rig, number):
    supervisor = rig.start("up")
    assert "is ready" in supervisor.stdout.readline()
    running, tap = pids(rig), Tap(rig, "echo")
    assert tap.exchange(SELECT_ECHO) == "9000"
    supervisor.send_signal(number)
    assert supervisor.wait(20) == 0
    assert not any(map(is_alive, running)) and not (rig.directory / "run").exists()


def test_no_orphan_survives_a_killed_supervisor(rig):
    running = pids(rig.up())
    os.kill(running[0], signal.SIGSTOP)
    signal_and_wait(rig.status()["supervisor_pid"])
    wait_for(lambda: not any(map(is_alive, running)), "the children to die")
    rig.refusal("status", status=3)
    assert rig.up().apdu("echo", SELECT_ECHO) == ["9000"]


def test_the_four_run_alone_in_any_order(rig):
    config = rig.write("rig.yaml", CROWD)
    for order in itertools.permutations(ROLES):
        started = []
        for role in order:
            started.append(rig.start("--config", config, program=f"taprig-{role}"))
            lock = rig.directory / "locks" / ("worker-1" if role == "worker" else role)
            wait_for(lambda lock=lock, pid=started[-1].pid: lock.exists() and lock.read_text() == str(pid), role)
        wait_for(rig.is_ready, f"{order} to connect")
        rig.run("present", "phone", "--card", "visa")
        assert listed(rig) == [VISA]
        rig.down()
        assert [process.wait(20) for process in started] == [0] * 4


def test_changing_the_number_of_workers_strands_nothing(rig):
    for payments, count in enumerate([1, 3, 2], start=1):
        rig.up(config=f"worker_processes: {count}\n{CROWD}")
        assert len(pids(rig)) == 3 + count
        for number in range(1, 7):
            assert rig.json("pay", "--device", f"crowd-{number}", "--amount", "1")["atc"] == payments
        rig.down()


def test_a_restart_does_not_depend_on_files_that_have_since_changed(rig):
    rig.up(config=CROWD)
    rig.write("rig.yaml", "devices: [")
    rig.kill("router")
    assert rig.apdu("echo", SELECT_ECHO) == ["9000"]


def test_what_stays_stuck_is_killed_and_started_again(rig):
    rig.up()
    stuck = [rig.pid("frontend"), rig.pid("arbiter"), rig.pid("worker")]
    router = rig.pid("router")
    for pid in stuck:
        os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: not any(map(is_alive, stuck)), "the supervisor to notice", timeout=60)
    wait_for(rig.is_ready, "the rig to come back")
    assert rig.apdu("echo", SELECT_ECHO) == ["9000"]
    assert rig.pid("router") == router and "frontend is stuck" in rig.log()


def test_wallet_grants_one_card_for_one_payment(rig):
    rig.up()
    assert rig.is_silent("phone")
    rig.run("present", "phone", "--card", "mastercard")
    assert listed(rig) == [MASTERCARD]
    assert rig.apdu("phone", SELECT_VISA) == ["6A82"]
    rig.run("present", "phone", "--card", "visa")
    assert listed(rig) == [VISA]
    answers = rig.apdu("phone", SELECT_VISA, GPO, SELECT_VISA, GPO)
    assert answers[1].endswith("9000") and answers[3] == "6985"
    assert rig.is_silent("phone")


def test_wallet_lasts_sixty_seconds_or_until_withdrawn(rig):
    rig.up(config=WALLET.format(user="approves", express="no"))
    rig.run("present", "phone", "--card", "visa")
    rig.run("clock", "advance", "59999ms")
    assert listed(rig) == [VISA]
    rig.run("clock", "advance", "1ms")
    assert rig.is_silent("phone")
    rig.run("present", "phone", "--card", "visa")
    rig.run("withdraw", "phone")
    assert rig.is_silent("phone")


def test_an_express_card_yields_and_returns(rig):
    rig.up(config=WALLET.format(user="approves", express="yes"))
    assert listed(rig) == [VISA]
    rig.run("present", "phone", "--card", "mastercard")
    assert listed(rig) == [MASTERCARD]
    rig.run("clock", "advance", "60s")
    assert listed(rig) == [VISA]


def test_a_user_who_declines_leaves_the_phone_silent(rig):
    rig.up(config=WALLET.format(user="declines", express="no"))
    assert "user" in rig.refusal("present", "phone", "--card", "visa", status=1)
    assert rig.is_silent("phone")


@pytest.mark.parametrize(("answer", "status"), [("approve", 0), ("decline", 1)])
def test_a_user_who_asks_is_waited_for(rig, answer, status):
    rig.up(config=WALLET.format(user="asks", express="no"))
    present = rig.start("present", "phone", "--card", "visa")
    wait_for(lambda: any("prompt" in phone for phone in rig.status()["phones"]), "the prompt")
    assert rig.is_silent("phone")
    rig.run("user", answer)
    assert present.wait(20) == status
    assert rig.is_silent("phone") == bool(status)
