"""The key reader example as a user runs it: over a tag, over a reader antenna, and over a real pcscd."""

import base64
import datetime
import hashlib
import hmac
import tempfile
from pathlib import Path

import pcscd
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from harness import ROOT, Rig, wait_for
from key_clients import ykman

EXAMPLE = ROOT / "Sources" / "Examples" / "KeyReader"
APP = "org.example.key-reader"
SECRET = b"12345678901234567890"
RFC_6238_AT_59 = "94287082"
PHONE = f"{{name: phone, kind: phone, apps: [{{bundle: {EXAMPLE / 'Bundle'}}}]}}"
KEY = """{name: key, kind: card, applets: [{type: oath}, {type: management},
  {type: piv, slots: {9a: {key: key.pem, certificate: certificate.pem}}}]}"""
# Enough for an answer in several pieces.
NAMES = [f"account-{number:02}@a-long-name.example" for number in range(12)]


def make_certificate(rig):
    """One of over 3 KB, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Badge")
    start = datetime.datetime(2026, 1, 1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, start + datetime.timedelta(days=365))
    hosts = x509.SubjectAlternativeName([x509.DNSName(f"host-{number:03}.example.org") for number in range(130)])
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    assert len(certificate.public_bytes(serialization.Encoding.DER)) > 3072
    rig.write(
        "key.pem", key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()
    )
    return rig.write("certificate.pem", certificate.public_bytes(pem).decode()).read_text()


def add_accounts(rig, names=NAMES):
    """Each is TOTP with SHA-1 and 8 digits."""
    fields = [bytes([0x71, len(name)]) + name.encode() + bytes([0x73, 22, 0x21, 8]) + SECRET for name in names]
    commands = [f"00010000{len(each):02X}{each.hex()}" for each in fields]
    assert all(each.endswith("9000") for each in rig.apdu("key", "00A4040007A0000005272101", *commands))
    return "".join(f"{name}  {RFC_6238_AT_59}\n" for name in names)


def example(*options, device="phone"):
    return ("exec", "--app", APP, "--device", device, "--", "taprig-key-reader", "--time", 59, *options)


def transcript(rig):
    return rig.run("transcript").stdout


@pytest.fixture
def bench():
    """A second rig, which plays the physical key."""
    with tempfile.TemporaryDirectory(prefix="taprig-") as root:
        other = Rig(Path(root))
        yield other
        other.close()


def test_the_example_reads_a_key_that_is_held_to_the_phone(rig):
    certificate = make_certificate(rig)
    rig.up(config=f"devices: [{PHONE}, {KEY}]")
    codes = add_accounts(rig)
    app = rig.start(*example())
    wait_for(lambda: "Hold your key" in transcript(rig), "the sheet")
    assert rig.run("present", "key", "--at", "phone").stdout == "key is held to phone.\n"
    assert app.communicate(timeout=60) == (codes + certificate, "")
    assert "held to phone" in rig.run("apdu", "--device", "key", "00A40400", status=1).stderr

    rig.write("rig.yaml", f"devices: [{{name: first, kind: card}}, {KEY}, {PHONE}]")
    rig.run("reload")
    assert rig.run(*example()).stdout == codes + certificate


def test_the_example_runs_on_its_own_config_and_reports_a_cancel(rig):
    rig.up(config=EXAMPLE / "rig.yaml")
    app = rig.start(*example())
    wait_for(lambda: "Hold your key" in transcript(rig), "the sheet")
    rig.run("user", "cancel")
    assert "the user dismissed its sheet" in app.communicate(timeout=60)[1] and app.returncode == 1

    add_accounts(rig, ["60/slow"])
    rig.run("present", "key", "tablet", "--at", "phone")
    digest = hmac.digest(SECRET, bytes(8), hashlib.sha1)
    code = int.from_bytes(digest[digest[-1] & 15 :][:4], "big") % 2**31 % 10**8
    assert rig.run(*example()).stdout == f"60/slow  {code}\nNo PIV certificate in slot 9A.\n"


def test_the_example_reads_a_key_through_a_reader_antenna(rig, bench):
    certificate = make_certificate(bench)
    bench.up("--nfc", "soft", config=f"devices: [{KEY}]")
    codes = add_accounts(bench)
    address = bench.status()["reader_connstring"]
    rig.up(
        config=f"""
        antennas: [{{name: desk, type: nfc, address: "{address}", role: reader}}]
        devices: [{PHONE}, {{name: card, kind: card, uid: "04112233"}}]
        """
    )
    assert "hold a card to that" in rig.refusal("present", "card", "--at", "phone")
    assert "is a reader" in rig.refusal("present", "card", "--at", "desk")

    app = rig.start(*example())
    wait_for(lambda: "Hold your key" in transcript(rig), "the sheet")
    bench.run("present", "key", "--at", "nfc")
    assert app.communicate(timeout=60) == (codes + certificate, "")
    wait_for(lambda: bench.status()["open_taps"] == 0, "the field to go off")
    rig.kill("frontend")
    assert rig.run(*example()).stdout == codes + certificate


@pytest.mark.pcscd
def test_the_example_reads_through_pcscd_on_a_phone_without_nfc(rig):
    certificate = make_certificate(rig)
    rig.up("--pcsc", pcscd.port(), config=f"devices: [{PHONE.replace('apps', 'nfc: false, apps')}, {KEY}]")
    codes = add_accounts(rig)
    app = rig.start(*example())
    rig.run("present", "key", "--at", "pcsc")
    assert app.communicate(timeout=60) == (codes + certificate, "")

    ykman(rig, f"oath accounts add -f -o hotp counter {base64.b32encode(SECRET).decode()}")
    ykman(rig, f"oath accounts add -f --touch touched {base64.b32encode(SECRET).decode()}")
    more = f"counter  [counter-based]\ntouched  {RFC_6238_AT_59[2:]}\n"
    assert rig.run(*example("--reader", "00 00")).stdout == codes + more + certificate
    assert "no PC/SC reader matches 'absent'" in rig.refusal(*example("--reader", "absent"), status=1)


def test_a_device_is_held_only_where_it_can_be(rig):
    rig.up()
    for arguments, reason in {
        "key --at phon": "phone",
        "key --at tag": "only a phone can read",
        "phone --card visa --at phone": "cannot be held to itself",
        "key tag --at sim": "only to a phone",
        "key tag": "only to a phone",
    }.items():
        assert reason in rig.refusal("present", *arguments.split())
    assert rig.is_silent("phone")


@pytest.mark.parametrize(
    ("antennas", "reason"),
    [
        ("{name: a, type: pcsc, role: reader}", "only on an antenna of type nfc"),
        ("{name: a, type: nfc, address: soft, phone: phone}", "needs `role: reader`"),
        ("{name: a, type: nfc, address: soft, role: reader, phone: card}", "is not a phone"),
        (", ".join(f"{{name: {name}, type: nfc, address: soft, role: reader}}" for name in "ab"), "both the radio"),
        ("{name: a, type: nfc, address: 'soft:9599'}", "from 9600 to 1288000"),
        ("{name: a, type: nfc, address: 'soft:1288001'}", "from 9600 to 1288000"),
    ],
)
def test_a_bad_antenna_is_refused_with_its_line(rig, antennas, reason):
    path = rig.write("bad.yaml", f"devices: [{PHONE}, {{name: card, kind: card}}]\nantennas: [{antennas}]\n")
    refusal = rig.refusal("up", "--detach", "--config", path)
    assert reason in refusal and "bad.yaml, line 2" in refusal
