"""`taprig feed`, serving kiosks that know nothing of the rig."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pcscd
import pytest
from harness import SELECT_ECHO, wait_for

DEVICES = """
    devices:
      - {name: badges, kind: card, count: 4, applets: [{type: echo}]}
      - {name: phones, kind: phone, count: 3, wallet: [{name: visa, type: emv, profile: visa}]}
    """


def held(rig):
    return [antenna["device"] for antenna in rig.status()["antennas"] if "device" in antenna]


def pyscard_kiosk(slot, customers):
    """Returns the UID of each."""
    uids, events = [], None
    for _ in range(customers):
        events = pcscd.wait_until_inserted(slot) if events is None else pcscd.wait_until_replaced(events, slot)
        with pcscd.connection(slot) as card:
            uids.append(pcscd.transmit(card, "FFCA000000"))
            assert pcscd.transmit(card, SELECT_ECHO) == "9000"
            assert pcscd.transmit(card, "80EE000001AA") == "AA9000"
    return uids


@pytest.mark.pcscd
def test_two_pyscard_kiosks_meet_every_device_once(rig):
    antennas = [{"name": f"slot-{n}", "type": "pcsc", "address": f"127.0.0.1:{pcscd.port(n)}"} for n in (0, 1)]
    rig.up(config=f"{DEVICES}antennas: {json.dumps(antennas)}")
    feed = rig.start("feed", "badges", "--at", "slot-0", "slot-1", "--quiet-time", "1min", "--json")
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(pyscard_kiosk, (0, 1), (2, 2))
    report = json.loads(feed.communicate(timeout=60)[0])
    assert len({*first, *second}) == 4 and feed.returncode == 0
    assert [(each["name"], each["taps"]) for each in report["scenarios"]] == [("slot-0", 2), ("slot-1", 2)]
    assert report["apdus"] == rig.status()["counters"]["commands"] == 8
    assert held(rig) == []


def test_a_libnfc_kiosk_charges_phone_after_phone(rig):
    reader = rig.up("--nfc", "soft", config=DEVICES).status()["reader_connstring"]
    kiosk = rig.start("kiosk", "--nfc", reader, "--amount", "2.80", "--count", 4, "--unmasked")
    report = rig.json("feed", "phones", "--at", "nfc", "--count", 4, "--report", "feed.html")
    payments = [json.loads(line) for line in kiosk.communicate(timeout=60)[0].splitlines()]
    assert [each["outcome"] for each in payments] == ["approved"] * 4 and len({each["pan"] for each in payments}) == 3
    assert (report["taps"], report["errors"]) == (4, 0)
    assert "GET PROCESSING OPTIONS" in (rig.files / "feed.html").read_text()


def test_an_absent_reader_is_an_error_and_ctrl_c_leaves_nothing_presented(rig):
    rig.up("--nfc", "soft", config=DEVICES)
    report = rig.json("feed", "badges", "--at", "nfc", "--timeout", "10ms", status=1)
    assert report["errors_by_cause"] == {"no reader sent a command in time": 4}

    feed = rig.start("feed", "phones", "--at", "nfc", "--json")
    wait_for(lambda: held(rig) == ["phones-1"], "the first phone")
    assert "another program is feeding" in rig.refusal("feed", "badges", "--at", "nfc")
    rig.kill("frontend")
    wait_for(lambda: held(rig) == ["phones-2"], "the next phone")
    feed.send_signal(signal.SIGINT)
    assert json.loads(feed.communicate(timeout=60)[0])["errors_by_cause"] == {"the frontend stopped": 1}
    assert held(rig) == [] and rig.is_silent("phones-2")

    assert "simulated antenna" in rig.refusal("feed", "badges", "--at", "sim")
    assert "did you mean 'nfc'" in rig.refusal("feed", "badges", "--at", "nfcc")
