"""The transit example's rules, with no rig."""

import pytest
from gate import Declined, Terminal
from purse import Purse
from scheme import RECEIPT, Operation

from taprig import Authorization, Device, Harness, Interface, Response, TapEnd, TapLost


def order(terminal, card, amount, operation=Operation.DEBIT, through=None):
    card.reset()
    return terminal.order(through or card, card.select(), operation, amount)


def account(card):
    return RECEIPT.unpack(card.send("805C0000").check())


class Tap:
    """Passes commands on, and lets `meddle` have the debit."""

    def __init__(self, card, meddle):
        self.card, self.meddle = card, meddle

    def send(self, command):
        return self.meddle(command) if command.ins == Operation.DEBIT else self.card.send(command)


@pytest.fixture
def card():
    return Harness(Purse, {"balance": 1000})


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_torn_tap_pays_once_even_with_another_gate_between(card, is_stored):
    def tear(command):
        if is_stored:
            card.send(command)
        raise TapLost("torn", TapEnd.READER_LEFT)

    gate = Terminal()
    with pytest.raises(TapLost):
        order(gate, card, 250, through=Tap(card, tear))
    order(Terminal(), card, 100)
    order(gate, card, 250)
    assert account(card) == (650, 2)
    assert order(gate, card, 250) == 400


def test_a_recorded_debit_cannot_be_played_again(card):
    recorded = []
    order(Terminal(), card, 250, through=Tap(card, lambda command: recorded.append(command) or card.send(command)))
    assert card.send(recorded[0]).status == 0x6985
    card.send("0084000008")
    assert card.send(recorded[0]).status == 0x6300


def test_the_gate_wants_a_genuine_receipt(card):
    with pytest.raises(Declined, match="not genuine"):
        order(Terminal(), card, 250, through=Tap(card, lambda _: Response(bytes(16))))


def test_keys_depend_on_the_master_key_and_the_uid(card):
    with pytest.raises(Declined, match="other keys"):
        order(Terminal(bytes(16)), card, 250)
    other = Harness(Purse, {"balance": 1000}, device=Device(uid=b"\x08\x09\x09\x09"))
    with pytest.raises(Declined, match="other keys"):
        Terminal().order(other, card.select(), Operation.DEBIT, 250)


def test_top_up_is_for_the_wired_interface_only(card):
    with pytest.raises(Declined, match="6985"):
        order(Terminal(), card, 500, Operation.TOP_UP)
    card.interface = Interface.WIRED
    assert order(Terminal(), card, 500, Operation.TOP_UP) == 1500
    with pytest.raises(Declined, match="6A84"):
        order(Terminal(), card, 49_000, Operation.TOP_UP)


def test_limits_decline_and_cost_nothing(card):
    with pytest.raises(Declined, match="too low"):
        order(Terminal(), card, 1001)
    card.authorization = Authorization.EXPRESS
    with pytest.raises(Declined, match="express limit"):
        order(Terminal(), card, 501)
    assert account(card) == (1000, 0)
