"""TapRig from Python: applet workers, simulated readers and the operator's calls."""

from .apdu import Command, Response, Status, StatusError, parse_hex
from .applet import Applet
from .context import Authorization, Context, Deferred, Device, Interface
from .errors import DeviceSilent, InvalidRequest, Refused, RigError, TapEnd, TapLost, Unavailable
from .harness import Harness
from .reader import Reader, Tap
from .rig import Rig
from .settings import Setting, Settings, SettingsError
from .storage import Storage
from .tlv import TLV, TLVError
from .worker import run_worker

__all__ = [
    "TLV",
    "Applet",
    "Authorization",
    "Command",
    "Context",
    "Deferred",
    "Device",
    "DeviceSilent",
    "Harness",
    "Interface",
    "InvalidRequest",
    "Reader",
    "Refused",
    "Response",
    "Rig",
    "RigError",
    "Setting",
    "Settings",
    "SettingsError",
    "Status",
    "StatusError",
    "Storage",
    "TLVError",
    "Tap",
    "TapEnd",
    "TapLost",
    "Unavailable",
    "parse_hex",
    "run_worker",
]
