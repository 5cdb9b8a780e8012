"""Returns the data field of any `80 EE` command. It measures the Python SDK with no applet work in it."""

from taprig import Applet, Command, Context, Status, StatusError, run_worker


class Echo(Applet):
    type_name = "python-echo"

    def process(self, command: Command, context: Context) -> bytes:
        if command.ins != 0xEE:
            raise StatusError(Status.INSTRUCTION_NOT_SUPPORTED)
        if command.cla != 0x80:
            raise StatusError(Status.CLASS_NOT_SUPPORTED)
        return command.data


if __name__ == "__main__":
    run_worker(Echo)
