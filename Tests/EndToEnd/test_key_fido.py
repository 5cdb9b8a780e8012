"""python-fido2 against the `fido` applet, through pcscd."""

import hashlib

import pytest
from fido2.attestation import FidoU2FAttestation, PackedAttestation
from fido2.client import ClientError, DefaultClientDataCollector, Fido2Client, UserInteraction
from fido2.ctap import CtapError
from fido2.ctap1 import APDU, ApduError, Ctap1
from fido2.ctap2 import ClientPin, Ctap2
from fido2.pcsc import CtapPcscDevice
from fido2.server import Fido2Server
from fido2.webauthn import AttestationObject
from key_clients import insert, ykman

pytestmark = pytest.mark.pcscd


class User(UserInteraction):
    def __init__(self, pin):
        self.pin = pin

    def request_pin(self, permissions, rp_id):
        return self.pin


class Site:
    """python-fido2's own server and client, with the key between them."""

    def __init__(self, device, pin=None):
        self.verification = "required" if pin else "discouraged"
        self.attestations = []
        self.client = Fido2Client(device, DefaultClientDataCollector("https://example.com"), User(pin))
        self.server = Fido2Server(
            {"id": "example.com", "name": "Example"}, attestation="direct", verify_attestation=self.verify
        )

    def verify(self, attestation, client_data_hash):
        PackedAttestation().verify(attestation.att_stmt, attestation.auth_data, client_data_hash)
        self.attestations.append(attestation.fmt)

    def register(self, name, resident="discouraged", known=None):
        options, state = self.server.register_begin(
            {"id": name.encode(), "name": name},
            known,
            resident_key_requirement=resident,
            user_verification=self.verification,
        )
        return self.server.register_complete(state, self.client.make_credential(options.public_key))

    def authenticate(self, credentials, discover=False):
        """Returns every response, once the server has verified it."""
        options, state = self.server.authenticate_begin(None if discover else credentials, self.verification)
        selection = self.client.get_assertion(options.public_key)
        responses = [selection.get_response(index) for index in range(len(selection.get_assertions()))]
        for response in responses:
            self.server.authenticate_complete(state, credentials, response)
        return [each.response for each in responses]


def open_key():
    (device,) = CtapPcscDevice.list_devices()
    return device


def test_registers_and_authenticates_without_a_pin(rig):
    insert(rig)
    with open_key() as device:
        site = Site(device)
        made = site.register("one")
        assert site.attestations == ["packed"]
        (first,) = site.authenticate([made.credential_data])
        device.use_ext_apdu = True
        (second,) = site.authenticate([made.credential_data])
        assert made.counter < first.authenticator_data.counter < second.authenticator_data.counter
        assert not second.authenticator_data.is_user_verified()
        assert site.register("two").credential_data != made.credential_data
        with pytest.raises(ClientError) as refusal:
            site.register("one", known=[made.credential_data])
        assert refusal.value.code == ClientError.ERR.DEVICE_INELIGIBLE


def test_registers_and_authenticates_with_a_pin(rig):
    insert(rig)
    ykman(rig, "fido access change-pin -n 2468")
    ykman(rig, "fido access change-pin -P 2468 -n pässwörd")
    assert "8 attempt(s) remaining" in ykman(rig, "fido info")
    with open_key() as device:
        site = Site(device, pin="pässwörd")
        credentials = [site.register(name, resident="required").credential_data for name in ("one", "two")]
        responses = site.authenticate(credentials, discover=True)
        assert [each.user_handle for each in responses] == [b"two", b"one"]
        assert all(each.authenticator_data.is_user_verified() for each in responses)

        with pytest.raises(ClientError) as refusal:
            Site(device, pin="2468").authenticate(credentials)
        assert refusal.value.cause.code == CtapError.ERR.PIN_INVALID
        assert ClientPin(Ctap2(device)).get_pin_retries()[0] == 7

        Ctap2(device).reset()
        with pytest.raises(ClientError) as refusal:
            Site(device).authenticate(credentials)
        assert refusal.value.code == ClientError.ERR.DEVICE_INELIGIBLE


def test_a_u2f_credential_works_through_both_protocols(rig):
    insert(rig)
    party, challenge = hashlib.sha256(b"example.com").digest(), bytes(range(32))
    with open_key() as device:
        u2f = Ctap1(device)
        assert u2f.get_version() == "U2F_V2"
        made = u2f.register(challenge, party)
        attestation = AttestationObject.from_ctap1(party, made)
        FidoU2FAttestation().verify(attestation.att_stmt, attestation.auth_data, challenge)
        signed = u2f.authenticate(challenge, party, made.key_handle)
        signed.verify(party, challenge, made.public_key)
        for asker, status in ((party, APDU.USE_NOT_SATISFIED), (challenge, APDU.WRONG_DATA)):
            with pytest.raises(ApduError) as answer:
                u2f.authenticate(challenge, asker, made.key_handle, check_only=True)
            assert answer.value.code == status
        (response,) = Site(device).authenticate([attestation.auth_data.credential_data])
        assert response.authenticator_data.counter > signed.counter
