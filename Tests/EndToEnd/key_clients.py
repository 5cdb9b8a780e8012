"""What the security key's tests share: holding it to a PC/SC reader, and running its clients."""

import subprocess
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pcscd
from ykman.pcsc import list_devices
from yubikit.core.smartcard import SmartCardConnection

PIN = "123456"
MANAGEMENT_KEY = "0102030405060708" * 3


def card(*applets):
    """A config whose device `key` has these applets."""
    return f"version: 1\ndevices: [{{name: key, kind: card, applets: [{', '.join(applets)}]}}]\n"


def insert(rig, config=None, *flags):
    """Starts the rig, and returns once pcscd sees the device `key`."""
    rig.up("--pcsc", pcscd.port(), *flags, config=config)
    rig.run("present", "key", "--at", "pcsc")
    return pcscd.wait_until_inserted()


def run(rig, *command, succeeds=True):
    """Runs a program in the rig's folder, and returns all that it printed."""
    result = subprocess.run(
        command,
        cwd=rig.files,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )
    assert (result.returncode == 0) == succeeds, f"{command}: {result.stdout}"
    return result.stdout


def ykman(rig, arguments, succeeds=True):
    program = Path(sysconfig.get_path("scripts"), "ykman")
    return run(rig, program, "-r", pcscd.reader_name(), *arguments.split(), succeeds=succeeds)


def piv_tool(rig, arguments, succeeds=True):
    return run(rig, "yubico-piv-tool", "-r", pcscd.reader_name(), *arguments.split(), succeeds=succeeds)


def pkcs11_tool(rig, arguments, pin=PIN):
    return run(rig, "pkcs11-tool", "--login", "--pin", pin, *arguments.split())


def openssl(rig, arguments):
    return run(rig, "openssl", *arguments.split())


@contextmanager
def yubikit():
    """A connection for ykman's library."""
    (device,) = list_devices(pcscd.reader_name())
    with device.open_connection(SmartCardConnection) as connection:
        yield connection
