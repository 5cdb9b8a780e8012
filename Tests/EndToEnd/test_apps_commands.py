"""The commands that act on a phone and its apps."""

import shutil

import pytest
from example_apps import APPS, CONFIG, launch, present
from harness import signal_and_wait, wait_for

pytest_plugins = ["outside"]
outside_packages = [APPS]

TRANSIT = "org.example.transit"


@pytest.fixture
def phone(rig):
    return rig.up(config=CONFIG)


def state(rig):
    return rig.status()["phones"][0]


def test_exec_runs_a_program_as_the_app_and_keeps_its_status(phone):
    result = phone.run("exec", "--app", TRANSIT, "--", "sh", "-c", "echo $TAPRIG_APP $TAPRIG_DEVICE; exit 7", status=7)
    assert result.stdout == f"{TRANSIT} phone\n" and state(phone)["foreground"] == TRANSIT
    assert TRANSIT in phone.refusal("exec", "--app", "org.example.transt", "--", "true")


def test_status_says_who_holds_the_phone_why_and_for_how_long(phone):
    app = present(phone, "transit")
    phone.run("clock", "advance", "12s")
    reason = "emulating the credential 'Transit pass'"
    assert f"presented by {TRANSIT} ({reason}) for 12s, 48s left" in phone.run("status").stdout
    expected = {"holder": TRANSIT, "reason": reason, "held_seconds": 12, "remaining_seconds": 48}
    assert state(phone)["presenter"] == expected
    signal_and_wait(app.pid)
    wait_for(lambda: not state(phone).get("presenter"), "the dead app's grant to end")
    assert phone.is_silent("phone")


@pytest.mark.parametrize(("answer", "error"), [("decline", "userNotAuthorized"), ("cancel", "userCanceled")])
def test_the_user_answers_prompts(phone, answer, error):
    assert "not being asked" in phone.refusal("user", "approve", status=1)
    phone.run("user", "prompts", "asks")
    app = launch(phone, "transit")
    for question, action in (("let", "approve"), ("authenticate", answer)):
        wait_for(
            lambda start=question: any((p.get("prompt") or "").startswith(start) for p in phone.status()["phones"]),
            question,
        )
        phone.run("user", action)
    assert app.wait(20) == 1 and error in app.stderr.read()
    assert phone.json("ledger") == {"entries": []}


def test_the_user_changes_the_foreground_and_the_facts(phone):
    app = present(phone, "loyalty")
    phone.run("user", "double-press")
    phone.run("user", "foreground", TRANSIT)
    assert app.wait(20) == 0
    assert "double press: suppressed [PA-1]" in phone.run("transcript").stdout
    phone.run("user", "set", "online", "off")
    assert "network" in launch(phone, "transit").stderr.read()
    phone.run("user", "consent", TRANSIT, "refused")
    assert "accessDenied" in launch(phone, "transit").stderr.read()
    phone.run("user", "home")
    assert not state(phone).get("foreground")


def test_an_injected_error_is_in_the_transcript_and_a_success_in_the_ledger(phone):
    phone.run("inject", "performTransaction", "internalError")
    assert "internalError" in launch(phone, "transit").stderr.read()
    present(phone, "transit")
    refusals = [entry for entry in phone.json("transcript")["entries"] if entry["kind"] == "refusal"]
    assert [(entry["app"], entry["rule"]) for entry in refusals] == [(TRANSIT, "C-6")]
    assert [(entry["app"], entry["call"]) for entry in phone.json("ledger")["entries"]] == [
        (TRANSIT, "performTransaction")
    ]
    assert "[C-6]" in phone.log()


def test_bad_input_gets_one_sentence(phone):
    assert "unit" in phone.refusal("clock", "advance", "15")
    assert "transmissionError" in phone.refusal("inject", "respond", "transmisionError")
    assert "radio" in phone.refusal("user", "set", "radoi", "off")
    assert "nobody" in phone.refusal("transcript", "--device", "nobody")
    phone.down()
    assert "clock: manual" in phone.up().refusal("clock", "advance", "15s")


def test_a_running_rig_outlives_its_bundles(rig):
    bundles = shutil.copytree(CONFIG.with_name("Bundles"), rig.files / "Bundles")
    rig.up(config=CONFIG.read_text())
    (bundles / "Transit" / "Transit.entitlements").write_text("half saved")
    shutil.rmtree(bundles / "Loyalty")
    for role in ("arbiter", "router", "frontend", "worker"):
        rig.kill(role)
    present(rig, "loyalty")
    assert "Transit.entitlements" in rig.refusal("reload")
