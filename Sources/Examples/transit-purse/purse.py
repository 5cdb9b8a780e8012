"""A stored-value transit purse. README.md lists its commands."""

from dataclasses import dataclass

import scheme
from scheme import ORDER, RECEIPT, Operation

from taprig import TLV, Applet, Authorization, Command, Context, Interface, Settings, Status, StatusError, run_worker
from taprig.crypto import matches_secret, random_bytes

JOURNAL_LENGTH = 16
MOST_VALUE = 2**31 - 1


@dataclass
class Session:
    challenge: bytes | None = None


class Purse(Applet):
    type_name = "purse"

    def __init__(self, settings: Settings) -> None:
        self.master_key = settings.get("master_key", scheme.TEST_MASTER_KEY).hex(16)
        self.capacity = settings.get("capacity", 50_000).integer(1, MOST_VALUE)
        self.first_balance = settings.get("balance", 0).integer(0, self.capacity)
        self.express_limit = settings.get("express_limit", 500).integer(0, MOST_VALUE)

    def select(self, command: Command, context: Context) -> bytes:
        context.memory(Session).challenge = None
        details = TLV.template(0xA5, TLV(scheme.UID_TAG, context.device.uid))
        return bytes(TLV.template(0x6F, TLV(0x84, context.aid), details))

    def process(self, command: Command, context: Context) -> bytes:
        match command.cla, command.ins:
            case 0x00, scheme.GET_CHALLENGE:
                challenge = context.memory(Session).challenge = random_bytes(8)
                return challenge
            case 0x80, scheme.GET_BALANCE:
                return self._account(context)
            case 0x80, Operation.DEBIT | Operation.TOP_UP:
                return self._obey(Operation(command.ins), command.data, context)
        raise StatusError(Status.INSTRUCTION_NOT_SUPPORTED)

    def _obey(self, operation: Operation, data: bytes, context: Context) -> bytes:
        session = context.memory(Session)
        challenge, session.challenge = session.challenge, None  # A challenge buys one try.
        if len(data) != ORDER.size + 8:
            raise StatusError(Status.WRONG_LENGTH)
        if challenge is None or (operation is Operation.TOP_UP and context.interface is not Interface.WIRED):
            raise StatusError(Status.CONDITIONS_NOT_SATISFIED)
        order, mac = data[: ORDER.size], data[ORDER.size :]
        key = scheme.card_key(self.master_key, operation, context.device.uid)
        if not matches_secret(mac, scheme.order_mac(key, challenge, order)):
            raise StatusError(Status.VERIFICATION_FAILED)

        # After a torn tap the terminal cannot know whether its order was carried out, so it sends the same one again.
        entry = bytes([operation]) + order
        journal = [context.storage[name] for name in context.storage if name.startswith("journal/")]
        receipt = next((each.removeprefix(entry) for each in journal if each.startswith(entry)), None)
        if receipt is None:
            receipt = self._move_value(operation, ORDER.unpack(order)[0], context)
            context.storage["account"] = receipt
            context.storage[f"journal/{RECEIPT.unpack(receipt)[1] % JOURNAL_LENGTH}"] = entry + receipt
        if operation is Operation.DEBIT and context.interface is Interface.CONTACTLESS:
            context.record_payment()
        return receipt + scheme.receipt_mac(key, challenge, order, receipt)

    def _move_value(self, operation: Operation, amount: int, context: Context) -> bytes:
        balance, number = RECEIPT.unpack(self._account(context))
        if operation is Operation.TOP_UP:
            if balance + amount > self.capacity:
                raise StatusError(Status.NOT_ENOUGH_MEMORY)
            return RECEIPT.pack(balance + amount, number + 1)
        if not context.may_pay:
            raise StatusError(Status.CONDITIONS_NOT_SATISFIED)
        if context.authorization is Authorization.EXPRESS and amount > self.express_limit:
            raise StatusError(Status.SECURITY_STATUS_NOT_SATISFIED)
        if amount > balance:
            raise StatusError(scheme.INSUFFICIENT_FUNDS)
        return RECEIPT.pack(balance - amount, number + 1)

    def _account(self, context: Context) -> bytes:
        return context.storage.get("account", RECEIPT.pack(self.first_balance, 0))


if __name__ == "__main__":
    run_worker(Purse)
