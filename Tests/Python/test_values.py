"""The codecs, against the golden frames and published vectors."""

import json
import random
from pathlib import Path

import pytest
from pyemv import tlv as pyemv_tlv

from taprig import TLV, Command, Settings, SettingsError, StatusError, TLVError, _wire, crypto, parse_hex

GOLDEN = json.loads((Path(__file__).parents[1] / "Fixtures" / "golden-frames.json").read_text())
FRAMES = {frame["name"]: frame for frame in GOLDEN["frames"]}


@pytest.mark.parametrize("name", FRAMES)
def test_a_golden_frame_is_read_and_written(name):
    frame = bytes.fromhex(FRAMES[name]["hex"])
    records = list(_wire.records(frame))
    for record, fields in zip(records, FRAMES[name]["records"], strict=True):
        assert record._asdict() | {"payload": record.payload.hex().upper()} == {k: fields[k] for k in record._fields}
        if "opening" in fields:
            opening = _wire.opening(record.payload)
            assert opening._asdict() | {"uid": opening.uid.hex().upper()} == fields["opening"]
    assert b"".join(record.encode() for record in records) == frame


@pytest.mark.parametrize("frame", GOLDEN["malformed"], ids=lambda frame: frame["name"])
def test_a_malformed_frame_is_refused(frame):
    with pytest.raises(ValueError, match="middle of a record"):
        list(_wire.records(bytes.fromhex(frame["hex"])))


def test_hellos_are_the_golden_ones():
    assert _wire.hello("worker", name="purse", types=["purse"]).encode().hex().upper() == FRAMES["hello-worker"]["hex"]
    assert _wire.hello("reader").encode().hex().upper() == FRAMES["hello-reader"]["hex"]


@pytest.mark.parametrize(
    ("text", "data", "expected"),
    [
        ("00B00102", b"", None),
        ("00B0010200", b"", 256),
        ("00B0010201AA", b"\xaa", None),
        ("00B0010201AA05", b"\xaa", 5),
        ("00B00102000000", b"", 65_536),
        ("00B00102000001AA0101", b"\xaa", 257),
        ("00B00102000100" + "AA" * 256, b"\xaa" * 256, None),
    ],
    ids=["1", "2S", "3S", "4S", "2E", "4E", "3E"],
)
def test_each_case_of_command(text, data, expected):
    command = Command(0x00, 0xB0, 1, 2, data, expected)
    assert Command.parse(parse_hex(text)) == command
    assert bytes(command) == parse_hex(text)


@pytest.mark.parametrize("text", ["", "00B001", "00B0010202AA", "00B0010201AA0102", "00B001020005", "00B00102000002AA"])
def test_lengths_that_disagree_are_6700(text):
    with pytest.raises(StatusError, match="6700"):
        Command.parse(parse_hex(text))


def test_tlv_agrees_with_another_library():
    rng = random.Random(6)
    for length in (0, 1, 127, 128, 255, 256, 70_000):
        value = rng.randbytes(length)
        encoded = bytes(TLV.template(0xBF0C, TLV(0x9F36, value), TLV(0x5A, b"\x01")))
        assert pyemv_tlv.decode(encoded) == {"BF0C": {"9F36": value, "5A": b"\x01"}}
        assert TLV.parse(b"\x00" + encoded + b"\xff")[0].children() == [TLV(0x9F36, value), TLV(0x5A, b"\x01")]


@pytest.mark.parametrize("text", ["5A", "5A02AA", "9F", "5A80", "5A8400000001AA", "9F8181810100"])
def test_malformed_tlv_is_refused(text):
    with pytest.raises(TLVError):
        TLV.parse(parse_hex(text))


def test_aes_matches_the_published_vectors():
    """NIST SP 800-38A and RFC 4493."""
    key, block = parse_hex("2b7e151628aed2a6abf7158809cf4f3c"), parse_hex("6bc1bee22e409f96e93d7e117393172a")
    assert crypto.aes_encrypt(key, block).hex() == "3ad77bb40d7a3660a89ecaf32466ef97"
    assert crypto.aes_decrypt(key, parse_hex("7649abac8119b246cee98e9b12e9197d"), iv=bytes(range(16))) == block
    assert crypto.aes_cmac(key, block).hex() == "070a16b46b4d4144f79bdd9dd04a287c"


def test_settings_are_read_as_people_write_them():
    values = {"Fare-Limit": "1_000", "code": "0x1F", "key": "0xCA:FE be", "on": "Yes", "zones": ["a", "b"], "no": None}
    settings = Settings(values | {"file": "keys/a", "mode": "Read-Only", "nested": {"zero": "010"}}, Path("/lab"))
    assert (settings["fare_limit"].integer(0, 1000), settings["code"].integer(0, 99)) == (1000, 31)
    assert (settings["key"].hex(3), settings["on"].boolean()) == (b"\xca\xfe\xbe", True)
    assert [zone.text() for zone in settings["zones"].items()] == ["a", "b"]
    assert (settings["file"].path(), settings["mode"].choice("read_only")) == (Path("/lab/keys/a"), "read_only")
    assert (settings["nested"].settings()["zero"].integer(0, 99), settings.get("no", 4).integer(0, 9)) == (10, 4)
    settings._refuse_unknown_keys()


@pytest.mark.parametrize(
    ("values", "read", "reason"),
    [
        (
            {"fare": "12.5"},
            lambda s: s["fare"].integer(0, 99),
            "'fare' must be a whole number from 0 to 99, not '12.5'",
        ),
        ({"fare": ["1"]}, lambda s: s["fare"].integer(0, 99), "must be a single value"),
        ({"key": "A B"}, lambda s: s["key"].hex(), "whole bytes of hex"),
        ({"key": "AB"}, lambda s: s["key"].hex(16, 32), "16 or 32 bytes, and has 1"),
        ({"faer": "1"}, lambda s: s["fare"], "is 'faer' a misspelling"),
        ({"faer": "1"}, lambda s: s.get("fare", 0), "did you mean 'fare'"),
        ({"zones": [{"x": "1"}]}, lambda s: s["zones"].items()[0].settings(), "'x' is not a key here"),
    ],
)
def test_a_wrong_setting_is_named(values, read, reason):
    settings = Settings(values, Path("/"))
    with pytest.raises(SettingsError, match=reason):
        read(settings)
        settings._refuse_unknown_keys()
