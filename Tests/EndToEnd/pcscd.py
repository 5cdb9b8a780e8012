"""A pytest plugin that gives each test marked `pcscd` a PC/SC daemon of its own, and helpers for such tests.

The test runs whole, fixtures included, in a second pytest under Tests/Tools/with-pcscd. It has its own mount, network
and PID namespaces, so whatever it starts ends with it, and ykman's `pkill` reaches nothing else.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest
from smartcard import scard
from smartcard.Exceptions import CardConnectionException
from smartcard.pcsc.PCSCReader import PCSCReader

WITH_PCSCD = Path(__file__).resolve().parents[1] / "Tools" / "with-pcscd"
REPORTS_VARIABLE = "TAPRIG_PCSCD_REPORTS"
TIME_LIMIT_SECONDS = 300


def port(slot: int = 0) -> int:
    """Where a card connects to enter a slot. There are two slots, 0 and 1."""
    return int(os.environ["VPCD_PORT"]) + slot


def reader_name(slot: int = 0) -> str:
    return f"{os.environ['VPCD_READER'][:-2]}{slot:02}"


def wait_until_inserted(slot: int = 0, timeout: float = 10) -> int:
    """Returns how many insertions and removals pcscd has seen in the slot."""
    return _wait_for(scard.SCARD_STATE_PRESENT, slot, 0, timeout, "no card was inserted")


def wait_until_removed(slot: int = 0, timeout: float = 10) -> int:
    """Returns how many insertions and removals pcscd has seen in the slot."""
    return _wait_for(scard.SCARD_STATE_EMPTY, slot, 0, timeout, "the card was not removed")


def wait_until_replaced(events: int, slot: int = 0, timeout: float = 10) -> int:
    """Waits for a removal and an insertion after the count that an earlier wait returned."""
    return _wait_for(scard.SCARD_STATE_PRESENT, slot, events + 2, timeout, "the card was not replaced")


@contextmanager
def connection(slot: int = 0) -> Iterator[Any]:
    """Waits for a card and yields pyscard's connection to it. Leaving powers the card off."""
    wait_until_inserted(slot)
    card = PCSCReader(reader_name(slot)).createConnection()
    card.connect()
    try:
        yield card
    finally:
        with suppress(CardConnectionException):  # The test may have taken the card away.
            card.disconnect()


def transmit(card: Any, command: str) -> str:
    """Sends hex, and returns the answer as upper-case hex with its status word."""
    data, sw1, sw2 = card.transmit(list(bytes.fromhex(command)))
    return bytes([*data, sw1, sw2]).hex().upper()


def _wait_for(wanted: int, slot: int, least_events: int, timeout: float, complaint: str) -> int:
    result, context = scard.SCardEstablishContext(scard.SCARD_SCOPE_USER)
    assert result == scard.SCARD_S_SUCCESS, scard.SCardGetErrorMessage(result)
    try:
        deadline = time.monotonic() + timeout
        state = scard.SCARD_STATE_UNAWARE
        while (left := deadline - time.monotonic()) > 0:
            result, states = scard.SCardGetStatusChange(context, int(left * 1000), [(reader_name(slot), state)])
            assert result in (scard.SCARD_S_SUCCESS, scard.SCARD_E_TIMEOUT), scard.SCardGetErrorMessage(result)
            state = states[0][1]
            if state & wanted and state >> 16 >= least_events:
                return int(state >> 16)
        raise TimeoutError(f"{complaint} in {reader_name(slot)} within {timeout} s")
    finally:
        scard.SCardReleaseContext(context)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "pcscd: run the test beside a pcscd of its own, in private namespaces")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if item.get_closest_marker("pcscd") is None or REPORTS_VARIABLE in os.environ:
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in _run_beside_pcscd(item):
        item.ihook.pytest_runtest_logreport(report=report)
    # Earlier tests left their module's fixtures up for this one, and pytest has no public call that ends them.
    item.session._setupstate.teardown_exact(nextitem)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Any:
    report = yield
    if path := os.environ.get(REPORTS_VARIABLE):
        data = item.config.hook.pytest_report_to_serializable(config=item.config, report=report)
        with open(path, "a") as file:
            print(json.dumps(data, default=str), file=file)
    return report


def _run_beside_pcscd(item: pytest.Item) -> list[pytest.TestReport]:
    config = item.config
    with tempfile.TemporaryDirectory(prefix="pcscd-") as folder:
        path = Path(folder, "reports")
        path.touch()
        with Path(folder, "output").open("w+", errors="replace") as output:
            search_path = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(
                    _command(item, folder),
                    env={**os.environ, REPORTS_VARIABLE: str(path), "PYTHONPATH": os.pathsep.join(search_path)},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=TIME_LIMIT_SECONDS,
                    check=False,
                )
            output.seek(0)
            printed = output.read()
        reports = [
            config.hook.pytest_report_from_serializable(config=config, data=json.loads(line))
            for line in path.read_text().splitlines()
        ]
    for report in reports:
        if isinstance(report.longrepr, list):  # A skip's place and reason, which JSON made a list.
            report.longrepr = tuple(report.longrepr)
    if reports and reports[-1].when == "teardown":
        return reports
    reason = f"the run beside pcscd died, or passed its {TIME_LIMIT_SECONDS} s:\n{printed}"
    return [pytest.TestReport(item.nodeid, item.location, {}, "failed", reason, "call")]


def _command(item: pytest.Item, folder: str) -> list[str]:
    config = item.config
    namespaces = ["setpriv", "--pdeathsig", "KILL", "unshare", "--pid", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        namespaces.append("--map-root-user")
    options = ["-p", "no:cacheprovider", f"--rootdir={config.rootpath}", f"--basetemp={folder}/tmp"]
    options += [f"--tb={config.option.tbstyle}", f"--verbosity={config.option.verbose}"]
    if "pcscd" in config.option.plugins:
        options += ["-p", "pcscd"]
    if config.inipath:
        options += ["-c", str(config.inipath)]
    test = f"{item.path}::{item.nodeid.partition('::')[2]}"
    return [*namespaces, str(WITH_PCSCD), sys.executable, "-m", "pytest", *options, test]
