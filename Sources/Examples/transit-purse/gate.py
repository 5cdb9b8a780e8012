"""A fare gate: `python3 gate.py DEVICE FARE` taps a purse, and exits with status 0 if the gate opens."""

import argparse
import sys
from typing import Protocol

import scheme
from scheme import ORDER, RECEIPT, Operation

from taprig import TLV, Command, DeviceSilent, Response, Rig, RigError, Status, StatusError, TapLost, TLVError
from taprig.crypto import matches_secret, random_bytes

TAPS = 3
REASONS: dict[int, str] = {
    scheme.INSUFFICIENT_FUNDS: "the balance is too low",
    Status.SECURITY_STATUS_NOT_SATISFIED: "the fare is above the express limit, so the user must authenticate",
    Status.VERIFICATION_FAILED: "the purse has other keys",
    Status.FILE_NOT_FOUND: "there is no purse",
}


class Card(Protocol):
    def send(self, command: Command) -> Response: ...


class Declined(Exception):
    """The order was not carried out, or the purse could not prove that it was."""


class Terminal:
    """A gate, or a top-up service behind an app."""

    def __init__(self, master_key: bytes = scheme.TEST_MASTER_KEY) -> None:
        self._master_key = master_key
        self._unconfirmed: dict[tuple[bytes, Operation, int], bytes] = {}

    def order(self, card: Card, selection: Response, operation: Operation, amount: int) -> int:
        """Returns the new balance. If the tap is torn, the purse's next one repeats the order and pays once."""
        try:
            template = TLV.find(TLV.parse(selection.check()), 0x6F)
            uid = TLV.find(TLV.find(template.children(), 0xA5).children(), scheme.UID_TAG).value
            key = scheme.card_key(self._master_key, operation, uid)
            challenge = card.send(Command(0x00, scheme.GET_CHALLENGE, expected_length=8)).check()
            order = ORDER.pack(amount, self._unconfirmed.setdefault((uid, operation, amount), random_bytes(8)))
            data = order + scheme.order_mac(key, challenge, order)
            answer = card.send(Command(0x80, operation, data=data, expected_length=16)).check()
        except StatusError as refusal:
            raise Declined(REASONS.get(refusal.status, f"the purse answered {refusal.status:04X}")) from None
        except TLVError as error:
            raise Declined(f"the answer to SELECT is not a purse's: {error}") from None
        receipt, mac = answer[: RECEIPT.size], answer[RECEIPT.size :]
        if not matches_secret(mac, scheme.receipt_mac(key, challenge, order, receipt)):
            raise Declined("the purse's receipt is not genuine")
        del self._unconfirmed[uid, operation, amount]
        return int(RECEIPT.unpack(receipt)[0])


def collect(rig: Rig, device: str, fare: int) -> int:
    gate = Terminal()
    for _ in range(TAPS):
        try:
            with rig.tap(device, wait=1) as tap:
                return gate.order(tap, tap.select(scheme.AID), Operation.DEBIT, fare)
        except DeviceSilent as silence:
            raise Declined(str(silence)) from None
        except TapLost as loss:
            print(f"Tap again: {loss}.")
    raise Declined(f"{TAPS} taps were torn")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("fare", type=int, help="in cents")
    arguments = parser.parse_args()
    if not 0 <= arguments.fare < 2**31:
        parser.error(f"the fare must be from 0 to {2**31 - 1}")
    try:
        print(f"Open. The balance is {collect(Rig(), arguments.device, arguments.fare)}.")
    except Declined as reason:
        print(f"Closed: {reason}.")
        return 1
    except RigError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
