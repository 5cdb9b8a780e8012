"""The parts of a config that has every kind of stored state, and the commands that reach it."""

import plistlib
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass

from harness import GPO, ROOT, SELECT_VISA

from taprig import TLV

APP, BANK = "org.example.transit", "org.example.bank"
BUNDLE = "6B29FC40-CA47-1067-B31D-00DD010662DA"
ADD_CARD = ("--card", "everyday", "--", "taprig-issuer-app", "extension")
ADDED_CARD = "visa-1111"
VISA = {"type": "emv", "profile": "visa"}


@dataclass(frozen=True)
class Cell:
    """An instance that stores one value."""

    type: str
    aid: str
    write_header: str
    read: str

    @property
    def entry(self):
        return {"type": self.type, "aid": self.aid}

    @property
    def select(self):
        return f"00A40400{len(self.aid) // 2:02X}{self.aid}"

    def write(self, value):
        return f"{self.write_header}{len(value) // 2:02X}{value}"


SWIFT_CELL = Cell("probe", "F0000000A1", "80200200", "80220200")
PYTHON_CELL = Cell("sample", "F0000000A2", "80010000", "80010000")
CELLS = [SWIFT_CELL, PYTHON_CELL]


def card(name, *applets, **settings):
    return {"name": name, "kind": "card", "applets": list(applets), **settings}


def app_phone(rig, name):
    rig.write("app/Info.plist", plistlib.dumps({}).decode())
    rig.write("app/App.entitlements", plistlib.dumps({"com.apple.developer.secure-element-credential": True}).decode())
    return {"name": name, "kind": "phone", "apps": [{"bundle": "app", "id": APP}]}


def bank_phone(name):
    bundles = ROOT / "Sources/Examples/Issuer/Bundles"
    app = {
        "bundle": str(bundles / "App"),
        "team_id": "A1B2C3D4E5",
        "extensions": [{"bundle": str(bundles / each)} for each in ("Provisioning", "Authorization")],
        "pass_metadata": {
            "associatedApplicationIdentifiers": [f"A1B2C3D4E5.{BANK}", f"A1B2C3D4E5.{BANK}.*"],
            "contactName": "Example Bank",
        },
    }
    return {"name": name, "kind": "phone", "wallet": [{"name": "visa", **VISA}], "apps": [app]}


def config(rig, devices, installation_time="0s", **settings):
    """With a Python worker, and a registry whose one credential has an instance in each worker."""
    rig.environment["PYTHONPATH"] = str(ROOT / "Sources/Python")
    command = [sys.executable, str(ROOT / "Tests/Python/probe_worker.py")]
    applets = [*(cell.entry for cell in CELLS), VISA]
    return {
        "workers": [{"name": "sample", "types": ["sample"], "command": command}],
        "registry": [{"uuid": BUNDLE, "installation_time": installation_time, "applets": applets}],
        "devices": devices,
        **settings,
    }


def log_in(rig, phone, **options):
    return rig.run("exec", "--app", BANK, "--device", phone, "--", "taprig-issuer-app", "login", **options)


def spend_counter(exchange):
    """Gets a cryptogram from a Visa instance, and returns its counter."""
    for command in (SELECT_VISA, GPO):
        response = exchange(command)
        assert response.endswith("9000"), f"{command} got {response}"
    (template,) = TLV.parse(bytes.fromhex(response[:-4]))
    return int.from_bytes(TLV.find(template.children(), 0x9F36).value)


def query(file, sql):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def contents(folder):
    """Every file's bytes, but for locks and what SQLite makes merely to read."""

    def matters(file):
        is_idle = file.name.endswith((".lock", "-shm")) or file.name.endswith("-wal") and not file.stat().st_size
        return file.is_file() and not is_idle

    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if matters(file)}
