"""The `pcsc` antenna, behind a real pcscd and vpcd, or behind a stand-in where a test must place each message."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pcscd
import pytest
from antennas import FakeVPCD, antenna, wait_for_state
from harness import SELECT_ECHO, SELECT_PPSE, signal_and_wait, wait_for
from smartcard import scard
from smartcard.Exceptions import CardConnectionException
from yubikit.core import TRANSPORT
from yubikit.core.smartcard import SmartCardConnection
from yubikit.core.smartcard.scp import Scp03KeyParams
from yubikit.securitydomain import SecurityDomainSession

ATR = "3B8680015461705269671E"
POLL = "04"
ECHO = "80EE000001AB"


def two_slots():
    return f"""
        version: 1
        antennas:
          - {{name: slot-0, type: pcsc, address: "127.0.0.1:{pcscd.port(0)}"}}
          - {{name: slot-1, type: pcsc, address: "localhost:{pcscd.port(1)}"}}
        devices:
          - {{name: echo, kind: card, count: 2, applets: [{{type: echo}}]}}
    """


def echoes(slot=0):
    with pcscd.connection(slot) as card:
        return [pcscd.transmit(card, command) for command in (SELECT_ECHO, ECHO)] == ["9000", "AB9000"]


def delayed_acknowledgements():
    """How many the kernel has sent in this test's network namespace."""
    names, values = (line.split() for line in Path("/proc/net/netstat").read_text().splitlines()[:2])
    return int(values[names.index("DelayedACKs")])


@pytest.fixture
def vpcd(rig):
    with FakeVPCD() as vpcd:
        rig.up("--pcsc", vpcd.port)
        yield vpcd


def insert(rig, vpcd, device):
    rig.run("present", device, "--at", "pcsc")
    vpcd.accept()


@pytest.mark.pcscd
def test_opensc_tool_exchanges_apdus(rig):
    rig.up("--pcsc", pcscd.port()).run("present", "echo", "--at", "pcsc")
    pcscd.wait_until_inserted()
    command = ["opensc-tool", "-r", "0", "-c", "default", "--atr", "-s", SELECT_ECHO, "-s", "80EE000002CAFE00"]
    lines = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.splitlines()
    assert lines[0] == bytes.fromhex(ATR).hex(":")
    assert lines[-2] == "Received (SW1=0x90, SW2=0x00):" and lines[-1].startswith("CA FE")


@pytest.mark.pcscd
def test_pyscard_exchanges_apdus_of_any_size_with_no_stall(rig):
    rig.up("--pcsc", pcscd.port()).run("present", "echo", "--at", "pcsc")
    with pcscd.connection() as card:
        assert bytes(card.getATR()).hex().upper() == ATR
        assert pcscd.transmit(card, SELECT_ECHO) == "9000"
        assert pcscd.transmit(card, "FFCA010000") == b"TapRig".hex().upper() + "9000"

        # A stall is the wait for a delayed acknowledgement, which the kernel counts.
        before = delayed_acknowledgements()
        for number in range(200):
            assert pcscd.transmit(card, f"80EE000001{number:02X}") == f"{number:02X}9000"
        assert delayed_acknowledgements() - before < 20

        data = "5A" * 65_526
        assert pcscd.transmit(card, f"80EE000000FFF6{data}0000") == data + "9000"

        card.reconnect(disposition=scard.SCARD_RESET_CARD)
        assert not pcscd.transmit(card, ECHO).endswith("9000"), "a reset must drop the selection"


@pytest.mark.pcscd
def test_the_phone_is_in_the_slot_only_while_it_may_answer(rig):
    rig.up("--pcsc", pcscd.port()).run("present", "phone", "--at", "pcsc")
    with pytest.raises(TimeoutError):
        pcscd.wait_until_inserted(timeout=1)
    rig.run("present", "phone", "--card", "visa")
    with pcscd.connection() as card:
        assert "A0000000031010" in pcscd.transmit(card, SELECT_PPSE)
    rig.run("withdraw", "phone")
    pcscd.wait_until_removed()


@pytest.mark.pcscd
def test_pcscd_notices_each_of_fifty_withdrawals(rig):
    """Twenty-five in each of two slots at once, since each one takes over a second."""
    rig.up(config=two_slots())
    worker, slots = rig.pid("worker"), (0, 1)

    def present():
        for slot in slots:
            rig.run("present", f"echo-{slot + 1}", "--at", f"slot-{slot}")

    def withdraw():
        for slot in slots:
            rig.run("withdraw", f"echo-{slot + 1}")

    def withdraw_in_mid_command():
        with pcscd.connection() as card, ThreadPoolExecutor() as pool:
            commands = rig.status()["counters"]["commands"]
            os.kill(worker, signal.SIGSTOP)
            try:
                answer = pool.submit(pcscd.transmit, card, SELECT_ECHO)
                wait_for(lambda: rig.status()["counters"]["commands"] > commands, "the command to be in flight")
                withdraw()
            finally:
                os.kill(worker, signal.SIGCONT)
            assert isinstance(answer.exception(), CardConnectionException)

    present()
    events = [pcscd.wait_until_inserted(slot) for slot in slots]
    for turn in range(25):
        withdraw_in_mid_command() if turn % 6 == 0 else withdraw()
        time.sleep(turn % 5 / 4)  # The gap is the input here, not a wait for something.
        present()
        expected = [count + 2 for count in events]
        events = [pcscd.wait_until_replaced(events[slot], slot) for slot in slots]
        assert events == expected
    assert echoes(0) and echoes(1)


@pytest.mark.pcscd
def test_the_rig_may_start_first_and_pcscd_may_restart(rig):
    run = Path("/run/pcscd")

    def stop_pcscd():
        signal_and_wait(int((run / "pcscd.pid").read_text().strip("\0\n")))
        for name in ("pcscd.pid", "pcscd.comm"):
            (run / name).unlink()
        assert wait_for_state(rig, "pcsc", "waiting")["detail"] == f"waiting for pcscd at 127.0.0.1:{pcscd.port()}"

    def start_pcscd():
        # It ends with this test's PID namespace.
        subprocess.Popen(["pcscd", "--foreground", "--config", run / "reader.conf"], stdout=subprocess.DEVNULL)
        wait_for_state(rig, "pcsc", "ready")

    def opensc_echoes():
        """pyscard's context would not survive pcscd."""
        command = ["opensc-tool", "-r", "0", "-c", "default", "-s", SELECT_ECHO, "-s", f"{ECHO}00"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
        return "SW2=0x00):\nAB" in result.stdout

    rig.up("--pcsc", pcscd.port())
    stop_pcscd()
    rig.down()
    rig.up("--pcsc", pcscd.port())
    wait_for_state(rig, "pcsc", "waiting")
    start_pcscd()
    rig.run("present", "echo", "--at", "pcsc")
    wait_for(opensc_echoes, "the card in the first pcscd")
    stop_pcscd()
    start_pcscd()
    wait_for(opensc_echoes, "the card in the second pcscd")


@pytest.mark.pcscd
def test_pcscd_notices_a_killed_frontend_as_a_removal(rig):
    rig.up("--pcsc", pcscd.port()).run("present", "echo", "--at", "pcsc")
    events = pcscd.wait_until_inserted()
    with pcscd.connection() as card:
        assert pcscd.transmit(card, SELECT_ECHO) == "9000"
        rig.kill("frontend")
        pcscd.wait_until_replaced(events)
        with pytest.raises(CardConnectionException):
            pcscd.transmit(card, ECHO)
    assert echoes()


@pytest.mark.pcscd
def test_the_terminal_pays_through_a_reader_named_in_part(rig):
    rig.up("--pcsc", pcscd.port()).run("present", "visa-card", "--at", "pcsc")
    pay = ("pay", "--amount", "12.34", "--pcsc")
    assert rig.json(*pay, "pcd 00 00")["outcome"] == "approved"
    assert "matches several PC/SC readers" in rig.refusal(*pay, "Virtual")
    assert pcscd.reader_name(1) in rig.refusal(*pay, "Omnikey")


def test_a_reset_and_a_poll_get_one_reply_however_they_are_cut(rig, vpcd):
    insert(rig, vpcd, "echo")
    message = bytes.fromhex("000102000104")
    for pieces in ([message], [bytes([byte]) for byte in message]):
        assert vpcd.exchange(SELECT_ECHO) == "9000"
        for piece in pieces:
            vpcd.card.sendall(piece)
        assert vpcd.receive() == ATR
        assert len(answer := vpcd.exchange(ECHO)) == 4 and answer != "9000"


def test_polls_disturb_neither_a_chain_nor_get_response(rig, vpcd):
    insert(rig, vpcd, "echo")
    transcript = [
        (SELECT_ECHO, "9000"),
        (f"90EE0000C8{'AB' * 200}", "9000"),
        (f"80EE000064{'AB' * 100}00", "AB" * 256 + "612C"),
        ("00C000002C", "AB" * 44 + "9000"),
    ]
    for command, answer in transcript:
        assert vpcd.exchange(POLL) == ATR
        assert vpcd.exchange("FFCA000000").startswith("08")
        assert vpcd.exchange(command) == answer


def test_polls_do_not_disturb_a_secure_channel(rig, vpcd):
    class PolledConnection(SmartCardConnection):
        transport = TRANSPORT.NFC

        def send_and_receive(self, apdu):
            assert vpcd.exchange(POLL) == ATR
            answer = bytes.fromhex(vpcd.exchange(apdu.hex()))
            return answer[:-2], int.from_bytes(answer[-2:])

        def close(self):
            pass

    insert(rig, vpcd, "key")
    session = SecurityDomainSession(PolledConnection())
    in_clear = session.get_key_information()
    session.authenticate(Scp03KeyParams())
    assert in_clear and session.get_key_information() == session.get_key_information() == in_clear


def test_a_peer_that_floods_or_hangs_up_costs_only_its_connection(rig, vpcd):
    insert(rig, vpcd, "echo")
    with suppress(ConnectionError):
        for _ in range(10_000):
            vpcd.card.sendall(bytes.fromhex("000104") * 10_000)
        pytest.fail("the antenna kept every answer that nobody read")
    vpcd.accept()
    assert vpcd.exchange(SELECT_ECHO) == "9000"
    vpcd.card.sendall(bytes.fromhex("FFFF00"))
    vpcd.accept()
    assert vpcd.exchange(ECHO) != "AB9000", "a new connection is a new tap"
    assert antenna(rig, "pcsc")["state"] == "ready"
    assert all(process["restarts"] == 0 for process in rig.status()["processes"])
