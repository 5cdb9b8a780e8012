"""ykman against the `oath` and `management` applets, through pcscd."""

import base64

import pytest
from key_clients import card, insert, ykman, yubikit
from yubikit.oath import HASH_ALGORITHM, OATH_TYPE, CredentialData, OathSession

pytestmark = pytest.mark.pcscd

RFC_4226 = ["755224", "287082", "359152", "969429", "338314", "254676", "287922", "162583", "399871", "520489"]
RFC_6238 = {
    59: ("94287082", "46119246", "90693936"),
    1111111109: ("07081804", "68084774", "25091201"),
    1111111111: ("14050471", "67062674", "99943326"),
    1234567890: ("89005924", "91819424", "93441116"),
    2000000000: ("69279037", "90698825", "38618901"),
    20000000000: ("65353130", "77737706", "47863826"),
}


def secret(length):
    return base64.b32encode((b"1234567890" * 7)[:length]).decode()


def test_ykman_adds_accounts_and_gets_the_rfc_values(rig):
    insert(rig)
    ykman(rig, f"oath accounts add -f -o hotp counter {secret(20)}")
    for name, length in (("sha1", 20), ("sha256", 32), ("sha512", 64)):
        ykman(rig, f"oath accounts add -f -d 8 -a {name} {name} {secret(length)}")
    assert [ykman(rig, "oath accounts code -s counter").strip() for _ in range(2)] == RFC_4226[:2]
    with yubikit() as connection:
        oath = OathSession(connection)
        counter = next(each for each in oath.list_credentials() if each.name == "counter")
        assert [oath.calculate_code(counter).value for _ in RFC_4226[2:]] == RFC_4226[2:]
        for time, expected in RFC_6238.items():
            codes = {account.name: code.value for account, code in oath.calculate_all(time).items() if code}
            assert codes == dict(zip(("sha1", "sha256", "sha512"), expected, strict=True))


def test_ykman_manages_a_full_key_behind_a_password(rig):
    insert(rig)
    names = [f"account-{index:02}-{'x' * 40}" for index in range(32)]
    with yubikit() as connection:
        oath = OathSession(connection)
        for name in names:
            oath.put_credential(CredentialData(name, OATH_TYPE.TOTP, HASH_ALGORITHM.SHA1, b"secret"), name == names[5])
    ykman(rig, "oath access change -n sesame")
    assert "Authentication to the YubiKey failed" in ykman(rig, "oath accounts list -p wrong", succeeds=False)
    ykman(rig, "oath accounts rename -f -p sesame account-00 renamed")
    ykman(rig, "oath accounts delete -f -p sesame account-01")
    assert ykman(rig, "oath accounts list -p sesame").split() == [*names[2:], "renamed"]
    ykman(rig, "oath reset -f")
    assert ykman(rig, "oath accounts list") == ""


def test_one_entry_gives_the_version_and_serial_of_all(rig):
    insert(rig, card("{type: oath}", "{type: piv}", "{type: management, version: 5.2.7, serial: 4711}"))
    info = ykman(rig, "info")
    assert "Serial number: 4711" in info and "Firmware version: 5.2.7" in info
    assert "5.2.7" in ykman(rig, "oath info")
    assert "5.2.7" in ykman(rig, "piv info")
    rig.run("withdraw", "key")
    assert rig.apdu("key", "00A4040005A000000308", "00F80000")[1] == "000012679000"
