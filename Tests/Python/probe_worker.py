"""An applet that stores the data of any command, and then does what its instruction says."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from taprig import TLV, Applet, Response, Status, StatusError, run_worker

AID = "F050524F4245"


@dataclass
class Count:
    value: int = 0


class Probe(Applet):
    type_name = "sample"

    def __init__(self, settings):
        self.first = settings.get("first", 0).integer(0, 1000)

    def select(self, command, context):
        context.memory(Count).value += 0x10
        return Response(b"", 0x6A82) if command.p2 else b""

    def deselect(self, context):
        if "watch" in context.storage:
            context.storage["value"] = b"left"

    def process(self, command, context):
        storage = context.credential_storage if command.p1 else context.storage
        if command.data:
            storage["value"] = command.data
        match command.ins:
            case 0x01:
                return storage.get("value", b"")
            case 0x02:
                raise StatusError(Status.CONDITIONS_NOT_SATISFIED)
            case 0x03:
                raise RuntimeError("the probe crashed")
            case 0x04:
                storage.commit()
                raise RuntimeError("the probe crashed")
            case 0x05:
                counts = [context.memory(Count), context.memory(Count, until_reset=True)]
                for count in counts:
                    count.value += 1
                return bytes(count.value for count in counts)
            case 0x06:
                return b"".join(each.value for each in TLV.parse(command.data))
            case 0x07:
                return context.respond_after(lambda: 7 // (1 - command.p2), lambda product: bytes([product]))
            case 0x08:
                context.notify_app(b"\x08")
                context.record_payment()
                return bytes([context.may_pay // (1 - command.p2)])
            case 0x09:
                facts = [context.device.name, context.device.uid.hex(), context.device.index_in_group]
                facts += [context.credential, context.interface.value, context.authorization.value]
                return " ".join(map(str, facts)).encode()
            case 0x0A:
                storage["count"] = (int.from_bytes(storage.get("count", self.first.to_bytes(4))) + 1).to_bytes(4)
                return storage["count"] + os.getpid().to_bytes(4)
            case 0x0B:
                return context.respond_after(lambda: wait_for_file(Path(command.data.decode())), lambda _: b"done")
            case 0x0C:
                storage["watch"] = b""
                return bytes(1000)
            case 0x0D:
                storage["number"] = 5
        return None


def wait_for_file(path):
    path.with_suffix(".started").touch()
    while not path.exists():
        time.sleep(0.005)


if __name__ == "__main__":
    run_worker(Probe)
