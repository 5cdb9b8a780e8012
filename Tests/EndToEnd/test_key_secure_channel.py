"""ykman and its library open SCP03 channels, through pcscd."""

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from key_clients import MANAGEMENT_KEY, PIN, card, insert, ykman, yubikit
from yubikit.core import InvalidPinError, Tlv
from yubikit.core.smartcard import ApduError, SmartCardProtocol
from yubikit.core.smartcard.scp import KeyRef, Scp03KeyParams, StaticKeys
from yubikit.management import ManagementSession
from yubikit.piv import KEY_TYPE, OBJECT_ID, SLOT, PivSession
from yubikit.securitydomain import SecurityDomainSession

pytestmark = pytest.mark.pcscd

OTHER_KEYS = StaticKeys(b"\x11" * 16, b"\x22" * 16, b"\x33" * 16)
SCRIPT_AID = bytes.fromhex("F0534352495054")


def test_piv_works_inside_a_channel(rig):
    insert(rig)
    with yubikit() as connection:
        assert ManagementSession(connection, Scp03KeyParams()).read_device_info().serial == 10000001
        piv = PivSession(connection, Scp03KeyParams())
        piv.authenticate(bytes.fromhex(MANAGEMENT_KEY))
        public_key = piv.generate_key(SLOT.AUTHENTICATION, KEY_TYPE.RSA2048)
        with pytest.raises(InvalidPinError) as refusal:
            piv.verify_pin("000000")
        assert refusal.value.attempts_remaining == 2
        piv.verify_pin(PIN)
        signature = piv.sign(SLOT.AUTHENTICATION, KEY_TYPE.RSA2048, b"text", hashes.SHA256(), padding.PKCS1v15())
        public_key.verify(signature, b"text", padding.PKCS1v15(), hashes.SHA256())
        large = bytes(range(250)) * 12
        piv.put_object(OBJECT_ID.CHUID, large)
        assert piv.get_object(OBJECT_ID.CHUID) == large


def test_new_keys_hold_for_every_applet_until_a_reset(rig):
    insert(rig)
    with yubikit() as connection:
        domain = SecurityDomainSession(connection)
        assert Tlv.parse_list(domain.get_card_recognition_data())[0].value.hex() == "2a864886fc6b01"
        domain.authenticate(Scp03KeyParams())
        domain.put_key(KeyRef(1, 5), OTHER_KEYS)
        with pytest.raises(ValueError, match="Incorrect SCP parameters"):
            PivSession(connection, Scp03KeyParams())
    assert "KVN=0x05" in ykman(rig, "sd info")
    keys = ":".join(key.hex() for key in OTHER_KEYS)
    ykman(rig, f"--scp {keys} oath accounts add -f -o hotp demo GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ")
    assert ykman(rig, f"--scp {keys} oath accounts code -s demo").strip() == "755224"
    ykman(rig, "sd reset -f")
    assert "Default key set" in ykman(rig, "sd info")


def test_store_data_personalizes_an_instance(rig):
    enc, mac, dek = (key.hex() for key in OTHER_KEYS)
    domain = f"{{type: security-domain, scp03: {{enc: {enc}, mac: {mac}, dek: {dek}}}}}"
    script = "{type: script, rules: [{command: 80CA0000, secure: true, response: <personalization> 9000}]}"
    insert(rig, card(domain, script, "{type: oath}"))
    keys, data = Scp03KeyParams(keys=OTHER_KEYS), bytes(range(200)) * 3
    with yubikit() as connection:
        session = SecurityDomainSession(connection)
        session.authenticate(keys)
        send = session.protocol.send_apdu
        send(0x80, 0xE6, 0x20, 0, b"\0\0\x07" + SCRIPT_AID + b"\0\0\0")
        send(0x80, 0xE2, 0x00, 0, data[:200])
        send(0x80, 0xE2, 0x80, 1, data[200:])
        entries = [Tlv.parse_dict(each.value) for each in Tlv.parse_list(send(0x80, 0xF2, 0x40, 2, b"\x4f\0"))]
        assert {each[0x4F]: each[0x9F70] for each in entries} == {
            SCRIPT_AID: b"\x0f",
            bytes.fromhex("A0000005272101"): b"\x07",
        }

        reader = SmartCardProtocol(connection)
        reader.select(SCRIPT_AID)
        with pytest.raises(ApduError) as refusal:
            reader.send_apdu(0x80, 0xCA, 0, 0)
        assert refusal.value.sw == 0x6982
        reader.init_scp(keys)
        assert reader.send_apdu(0x80, 0xCA, 0, 0) == data
