"""The limits of docs/limits.md, at the limit and just past it.

Every process runs under a cap on memory, and every command under one on time. The latter guards against hanging.
"""

import http.client
import json
import os
import plistlib
import socket
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import zmq
from harness import SELECT_ECHO, Peer, Rig, Tap

KIB, MIB = 1 << 10, 1 << 20
CONFIG = """
    devices:
      - {name: echo, kind: card, count: 8, applets: [{type: echo}]}
      - {name: key, kind: card, applets: [{type: fido}]}
      - {name: card, kind: card, applets: [{type: emv}]}
    """
CHECK, RUN, LOAD, SCRIPT = ["check"], ["run"], ["load", "--seconds", "0.01", "--plan"], ["decode", "--script"]
PAY = ["pay", "--device", "card", "--amount", "1", "--terminal"]


def capped(rig):
    rig.prefix = ["prlimit", f"--data={1024 * MIB}"]
    return rig


@pytest.fixture(scope="module")
def lab():
    """One running rig for every case. No case may bring down one of its processes."""
    with tempfile.TemporaryDirectory(prefix="taprig-") as root:
        rig = capped(Rig(Path(root)))
        try:
            yield rig.up(config=CONFIG)
            assert [each["restarts"] for each in rig.status()["processes"]] == [0] * 4
        finally:
            rig.close()


def save(rig, contents, name="given"):
    path = rig.files / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else json.dumps(contents).encode())
    return name


def numbered(count, **keys):
    """Entries with `{}` in their values replaced by their number."""
    return [{key: value.format(number) for key, value in keys.items()} for number in range(count)]


def device(**keys):
    return {"devices": [{"name": "a", "kind": "card", **keys}]}


def outside(settings):
    """A config that takes any value at depth 6, since only a worker would judge it."""
    applet = f"{{type: t, aid: F000000001, any: {settings}}}"
    return f"workers: [{{name: w, types: [t]}}]\ndevices: [{{name: a, kind: card, applets: [{applet}]}}]".encode()


def aliases(count):
    """About a thousand values for each."""
    return outside(f"[&a [{'x, ' * 998}x], {'*a, ' * count}]")


def padded(text, size):
    return text + b"#" * (size - len(text))


def refused_or_taken(rig, command, make, limit, complaint, tries_the_limit=True):
    assert complaint in rig.refusal(*command, save(rig, make(limit + 1)))
    if tries_the_limit:
        # Whether a load or a scenario then passes is not the point.
        assert rig.run(*command, save(rig, make(limit)), status=None).returncode in (0, 1)


STEP = [{"fault": "clear"}]
ECHO = {"device": "echo", "script": "echo"}
FILE_LIMITS = {
    "YAML nesting": (CHECK, lambda n: outside("[" * (n - 5) + "]" * (n - 5)), 64, "nested more than 64 deep"),
    "YAML aliases": (CHECK, aliases, 4993, "more than 5000000 values", False),
    "YAML file": (CHECK, lambda n: padded(b"devices: []\n", n), 64 * MIB, "limit of 67108864 bytes"),
    "script file": (SCRIPT, lambda n: padded(b"00A40400\n", n), 16 * MIB, "limit of 16777216 bytes", False),
    "script command": (SCRIPT, lambda n: b"00" * n, 65_544, "1 to 65544 bytes"),
    "devices": (
        CHECK,
        lambda n: {"devices": [*device(count=n - 1)["devices"], {"name": "b", "kind": "card"}]},
        100_000,
        "at most 100000 devices",
    ),
    "name": (CHECK, lambda n: device(name="n" * n), 64, "up to 64 letters"),
    "applets": (CHECK, lambda n: device(applets=numbered(n, type="echo", aid="F0{:08}")), 256, "at most 256 applets"),
    "Wallet cards": (
        CHECK,
        lambda n: device(kind="phone", wallet=numbered(n, name="c{}", type="echo")),
        256,
        "at most 256 Wallet",
    ),
    "antennas": (
        CHECK,
        lambda n: device() | {"antennas": numbered(n, name="a{}", type="sim")},
        256,
        "at most 256 antennas",
    ),
    "workers": (
        CHECK,
        lambda n: device() | {"workers": numbered(n, name="w{}", types="t{}")},
        256,
        "at most 256 workers",
    ),
    "worker types": (
        CHECK,
        lambda n: device() | {"workers": [{"name": "w", "types": numbered(n, type="t{}")}]},
        256,
        "1 to 256 applet types",
    ),
    "script rules": (
        CHECK,
        lambda n: device(applets=[{"type": "script", "rules": numbered(n, command="80{:06}", response="9000")}]),
        4096,
        "more than 4096",
    ),
    "cases": (RUN, lambda n: {"cases": numbered(n, name="c{}"), "steps": STEP}, 10_000, "1 to 10000 entries", False),
    "variables": (
        RUN,
        lambda n: {"variables": {f"v{i}": "x" for i in range(n)}, "steps": STEP},
        1000,
        "more than 1000 variables",
    ),
    "cases times steps": (
        RUN,
        lambda n: {"cases": numbered(10_000, name="c{}"), "steps": STEP * n},
        249,
        "over all its cases",
        False,
    ),
    "variable expansion": (
        RUN,
        lambda n: {"variables": {"a": "x" * MIB}, "steps": [{"present": "${a}"}] * n},
        305,
        "over all its cases",
        False,
    ),
    "mix": (LOAD, lambda n: {"mix": numbered(n, name="s{}", **ECHO)}, 200, "1 to 200 entries"),
    "stages": (
        ["load", "--plan"],
        lambda n: {"mix": [ECHO], "stages": [{"duration": "1ms", "readers": 1}] * n},
        200,
        "1 to 200 entries",
    ),
    "readers": (LOAD, lambda n: {"mix": [ECHO], "readers": n}, 100_000, "from 1 to 100000", False),
    "rate": (LOAD, lambda n: {"mix": [ECHO], "rate": n}, 10_000_000, "from 0 to 10000000", False),
}


@pytest.mark.parametrize("name", FILE_LIMITS)
def test_a_limit_on_a_file(lab, name):
    refused_or_taken(lab, *FILE_LIMITS[name])


def test_aliases_of_aliases(lab):
    levels = ["&a0 [x, x]"] + [f"&a{n + 1} [*a{n}, *a{n}]" for n in range(50)]
    assert "more than 5000000 values" in lab.refusal("check", save(lab, outside(f"[{', '.join(levels)}]")))
    assert "more than 64 deep" in lab.refusal("check", save(lab, b"[" * MIB))


def commands_that_read(rig, path):
    """Each way in which a user hands over a file."""
    yield from ([*command, path] for command in (CHECK, RUN, LOAD, SCRIPT, PAY, ["load", "compare", path]))
    yield [*PAY, save(rig, {"ca_keys": path})]
    yield [*CHECK, save(rig, device(applets=[{"type": "emv", "card_key": path}]))]
    save(rig, plistlib.dumps({"CFBundleIdentifier": "a"}), "App/Info.plist")
    yield [*CHECK, save(rig, device(kind="phone", apps=[{"bundle": "App", "entitlements": path}]))]


@pytest.mark.parametrize(("path", "complaint"), [("/dev/zero", "larger than the limit"), ("/", "Is a directory")])
def test_what_is_not_a_file(lab, path, complaint):
    for command in commands_that_read(lab, path):
        assert complaint in lab.refusal(*command), command


def test_a_pipe_is_read_to_its_end_or_to_the_limit(lab):
    def check(source):
        piped = Rig(lab.files)
        piped.prefix = [*lab.prefix, "sh", "-c", f'{source} | "$@"', "sh"]
        return piped.run("check", "/dev/stdin", status=None)

    assert "is valid" in check("echo 'devices: []'").stdout
    assert "larger than the limit" in check("yes").stderr


def test_a_named_pipe_with_no_writer(lab):
    os.mkfifo(lab.files / "pipe")
    assert "a pipe that nothing writes to" in lab.refusal("check", "pipe")


def nested_plist(depth):
    arrays = "<array>" * (depth - 1) + "</array>" * (depth - 1)
    return f"<plist><dict><key>a</key>{arrays}</dict></plist>".encode()


def shared_plist(width):
    """A few hundred bytes that stand for `width` to the fifth values."""
    value = 0
    for _ in range(5):
        value = [value] * width
    return plistlib.dumps({"a": value}, fmt=plistlib.FMT_BINARY)


@pytest.mark.parametrize(
    ("make", "limit", "past", "complaint"),
    [
        (nested_plist, 64, [65, 69_000], "nested more than 64 deep"),
        (shared_plist, 5, [8, 200], "more than 20000 values"),
        (lambda n: plistlib.dumps({}).ljust(n), MIB, [MIB + 1], "limit of 1048576 bytes"),
    ],
)
def test_a_limit_on_a_property_list(lab, make, limit, past, complaint):
    config = save(lab, device(kind="phone", apps=[{"bundle": "App", "id": "a"}]))
    save(lab, make(limit), "App/Info.plist")
    lab.run("check", config)
    for size in past:
        save(lab, make(size), "App/Info.plist")
        assert complaint in lab.refusal("check", config)


def test_apps_and_their_extensions(lab):
    save(lab, plistlib.dumps({}), "App/Info.plist")

    def apps(count):
        return device(kind="phone", apps=numbered(count, bundle="App", id="a{}"))

    def extensions(count):
        return device(
            kind="phone", apps=[{"bundle": "App", "id": "a", "extensions": numbered(count, bundle="App", id="e{}")}]
        )

    refused_or_taken(lab, CHECK, apps, 256, "at most 256 apps")
    refused_or_taken(lab, CHECK, extensions, 32, "at most 32 extensions")


def test_tlv_nesting(lab):
    def nested(depth):
        return "".join(f"E1{2 * (depth - level - 1):02X}" for level in range(depth))

    lab.run("decode", nested(32))
    assert "nested more than 32 deep" in lab.refusal("decode", nested(33))


def test_a_command(lab):
    tap = Tap(lab, "echo-1")
    assert tap.exchange(SELECT_ECHO) == "9000"
    longest = "80EE000000FFFF" + "AB" * 65_535 + "0000"
    assert tap.exchange(longest) == "AB" * 65_535 + "9000"
    assert tap.exchange(longest + "00") == "6700"
    tap.end()


def test_cbor(lab):
    def status(request):
        body = "01" + request
        return lab.apdu("key", "00A4040008A0000006472F0001", f"8010000000{len(body) // 2:04X}{body}0000")[1]

    missing_parameter, invalid_cbor, too_large = "149000", "129000", "399000"
    # The map is one level, and the number at the bottom another.
    assert status("A11820" + "81" * 14 + "00") == missing_parameter
    assert status("A11820" + "81" * 15 + "00") == invalid_cbor
    assert status(f"A1182059{4089:04X}" + "00" * 4089) == missing_parameter
    assert status(f"A1182059{4090:04X}" + "00" * 4090) == too_large


def test_a_request_and_its_json(lab):
    peer = Peer(lab, "router", role="operator")

    def answer(padding):
        peer.send(Peer.REQUEST, b'{"status":{"x":' + padding + b"}}")
        return peer.receive()

    assert answer(b"0".ljust(64 * KIB - 17))["kind"] == Peer.REPLY
    assert b"at most 65536 bytes" in answer(b"0".ljust(64 * KIB - 16))["payload"]
    assert answer(b"[" * 510 + b"]" * 510)["kind"] == Peer.REPLY
    for depth in (511, 30_000):
        assert answer(b"[" * depth + b"]" * depth)["kind"] == Peer.FAILURE
    peer.close()


def test_a_frame(lab):
    peer = Peer(lab, "frontend", role="reader")
    peer.send(Peer.PING, bytes(16 * MIB - Peer.HEADER.size))
    assert peer.receive()["kind"] == Peer.PONG
    with peer.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
        peer.send(Peer.PING, bytes(16 * MIB - Peer.HEADER.size + 1))
        assert monitor.poll(20_000), "the connection was not dropped"
    peer.close()


def test_http_bodies(lab):
    def post(port, path, size):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
            connection.request("POST", path, b"{}".ljust(size), {"Content-Type": "application/json"})
            return connection.getresponse().status

    issuer = urlsplit(json.loads(lab.start("issuer", "serve", "--port", 0, "--json").stdout.readline())["url"]).port
    with socket.create_server(("127.0.0.1", 0)) as probe:
        dashboard = probe.getsockname()[1]
    assert "The dashboard is at" in lab.start("dashboard", dashboard).stdout.readline()
    for port, path, limit in [(issuer, "/authorize", 64 * KIB), (dashboard, "/api/withdraw", 4 * KIB)]:
        assert (post(port, path, limit), post(port, path, limit + 1)) == (400, 413)


def test_a_program_that_never_stops_writing(lab):
    beside = [{"start": {"name": "chatty", "command": ["yes"]}}, {"wait_for_tap": "card"}]
    for steps in ([{"run": ["yes"]}], beside):
        assert "at most 16777216 bytes" in lab.run("run", save(lab, {"steps": steps}), status=1).stdout


def test_faults(lab):
    lab.run("fault", "add", "silence")
    peer = Peer(lab, "frontend", role="operator")
    fault = peer.request(faults={})[0]["fault"]
    *accepted, refused = [peer.request(addFault={"fault": fault}) for _ in range(1000)]
    peer.close()
    lab.run("fault", "clear")
    assert all("id" in each for each in accepted) and "at most 1000 faults" in refused["reason"]


def test_trace_listeners(rig):
    capped(rig).up(config=CONFIG)
    peers = [Peer(rig, "frontend", role="operator") for _ in range(65)]
    *accepted, refused = [peer.request(listen={}) for peer in peers]
    assert not any("reason" in each for each in accepted) and "at most 64" in refused["reason"]
    for peer in peers:
        peer.close()


def test_listed_devices_stay_small(rig):
    """Each card has a number of its own, and must still be the one that pays."""

    def number(index):
        digits = f"4{index:014}"
        total = sum(int(each) if place % 2 else sum(divmod(2 * int(each), 10)) for place, each in enumerate(digits))
        return f"{digits}{-total % 10}"

    def footprint(count):
        cards = [
            {"name": f"c{i}", "kind": "card", "applets": [{"type": "emv", "pan": number(i)}]} for i in range(count)
        ]
        status = rig.up("--config", save(rig, {"devices": cards})).status()
        pids = [status["supervisor_pid"], *(each["pid"] for each in status["processes"])]
        lines = [line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
        assert rig.json("pay", "--device", f"c{count - 1}", "--amount", 1)["pan"] == number(count - 1)
        rig.down()
        return KIB * sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))

    capped(rig)
    assert footprint(1010) - footprint(10) < 1000 * 4 * KIB
