import time

import pytest
from harness import GPO, SELECT_ECHO, SELECT_VISA, Tap

ECHO = "80EE000004A1B2C3D4"


@pytest.mark.parametrize(
    ("fault", "answer"),
    [
        (["status", "6a81"], "6A81"),
        (["corrupt", "1"], "A14DC3D49000"),
        (["truncate"], "A1B2C3"),
        (["truncate", "5"], "A1B2C3D490"),
        (["tear-before"], "it was taken away"),
        (["Second_Card"], "a second card is in the field"),
        (["silence"], "a command missed its deadline"),
    ],
)
def test_a_fault_hits_only_what_it_names_and_only_as_often_as_it_says(rig, fault, answer):
    rig.up(config="{deadline: 500ms, devices: [{name: echo, kind: card, count: 2, applets: [{type: echo}]}]}")
    rig.run("fault", "add", *fault, "--device", "echo-1", "--command", "80 ee xx", "--times", "1")
    assert rig.apdu("echo-2", SELECT_ECHO, ECHO) == ["9000", "A1B2C3D49000"]
    tap = Tap(rig, "echo-1")
    assert [tap.exchange(SELECT_ECHO), tap.exchange(ECHO)] == ["9000", answer]
    tap.end()
    assert rig.json("explain")["cause"] == "fault"
    assert rig.apdu("echo-1", SELECT_ECHO, ECHO) == ["9000", "A1B2C3D49000"]
    assert [each["hits"] for each in rig.json("fault", "list")["faults"]] == [1]


def test_a_delay_holds_back_one_tap_and_no_other(rig):
    rig.up()
    rig.run("fault", "add", "delay", "1h", "--device", "echo-1")
    rig.run("fault", "add", "delay", "50ms", "--device", "echo-2")
    slow, quick = Tap(rig, "echo-1"), Tap(rig, "echo-2")
    slow.send(Tap.COMMAND, bytes.fromhex(SELECT_ECHO), tap=1)
    began = time.monotonic()
    assert quick.exchange(SELECT_ECHO) == "9000"
    assert time.monotonic() - began >= 0.05
    rig.run("withdraw", "echo-1")
    assert slow.receive()["kind"] == Tap.CLOSE


def test_a_tear_spends_the_counter_only_after_the_card_has_the_command(rig):
    rig.up()
    counters = [rig.json("pay", "--device", "visa-card", "--amount", "1")["atc"]]
    for tear in ("tear-before", "tear-after"):
        rig.run("fault", "add", tear, "--command", "80A8", "--times", "1")
        rig.run("apdu", "--device", "visa-card", SELECT_VISA, GPO, status=1)
        counters.append(rig.json("pay", "--device", "visa-card", "--amount", "1")["atc"])
    assert counters == [1, 2, 4]


def test_a_seed_gives_the_same_faults_again(rig):
    def hits(*choice):
        rig.run("fault", "clear")
        rig.run("fault", "add", "status", "6F00", "--command", "80", *choice)
        return [index for index, each in enumerate(rig.apdu("echo", SELECT_ECHO, *[ECHO] * 200)) if each == "6F00"]

    rig.up()
    first = hits("--chance", "25%", "--seed", "7")
    assert 30 < len(first) < 70
    assert hits("--chance", "0,25", "--seed", "7") == first != hits("--chance", "0.25", "--seed", "8")
    assert hits("--skip", "3", "--times", "2") == [4, 5]
    assert hits("--step", "9") == [8]


@pytest.mark.parametrize(("device", "card"), [("mastercard-card", []), ("phone", ["--card", "visa"])])
def test_a_sweep_tears_each_side_of_each_command(rig, device, card):
    rig.up()
    tears = rig.json("fault", "sweep", "--device", device, *card, "--amount", "12.34")["tears"]
    commands = rig.json("explain", "--device", device)["commands"]
    assert [(each["step"], each["when"]) for each in tears] == [
        (step, when) for step in range(1, commands + 1) for when in ("before", "after")
    ]
    assert {(each["torn"], each["next"]) for each in tears} == {("try_again", "approved")}
    assert rig.json("fault", "list")["faults"] == []


def test_a_sweep_reports_a_reader_that_does_not_recover(rig):
    rig.up()
    reader = f"test ! -e broken && taprig apdu --device echo {SELECT_ECHO} || ! touch broken"
    result = rig.run("fault", "sweep", "--device", "echo", "--", "sh", "-c", reader, status=1)
    assert "NOT RECOVERED" in result.stdout


def test_a_bad_fault_is_refused_by_name(rig):
    rig.up()
    assert "did you mean 'silence'" in rig.refusal("fault", "add", "silense")
    assert "with its unit" in rig.refusal("fault", "add", "delay", "300")
    assert "no device named 'nobody'" in rig.refusal("fault", "add", "silence", "--device", "nobody")
    assert "no fault 4" in rig.refusal("fault", "clear", "4")
