"""What the purse and the gate agree on: commands, keys and MACs."""

import struct
from enum import IntEnum

from taprig.crypto import aes_cmac

AID = bytes.fromhex("F05055525345")
TEST_MASTER_KEY = bytes.fromhex("000102030405060708090A0B0C0D0E0F")
UID_TAG = 0x85
GET_CHALLENGE = 0x84
GET_BALANCE = 0x5C
INSUFFICIENT_FUNDS = 0x6A8A

ORDER = struct.Struct(">I8s")
"""An amount, and a reference that the terminal keeps the same when it repeats the order."""
RECEIPT = struct.Struct(">II")
"""The balance after an order, and the order's number."""


class Operation(IntEnum):
    """The instruction byte. Each operation has a key of its own, so a gate's key for a card cannot add value."""

    TOP_UP = 0x52
    DEBIT = 0x54


def card_key(master_key: bytes, operation: Operation, uid: bytes) -> bytes:
    return aes_cmac(master_key, bytes([operation]) + uid)


def order_mac(key: bytes, challenge: bytes, order: bytes) -> bytes:
    return aes_cmac(key, b"\x01" + challenge + order)[:8]


def receipt_mac(key: bytes, challenge: bytes, order: bytes, receipt: bytes) -> bytes:
    return aes_cmac(key, b"\x02" + challenge + order + receipt)[:8]
