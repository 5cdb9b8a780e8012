"""What an applet is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from .apdu import Command, Response
from .context import Context, Deferred
from .settings import Settings


class Applet(ABC):
    """The code behind an application on a card or a phone.

    One object is made for each entry in the config, and serves every device of that entry. It holds settings only:
    what belongs to one device is kept through the `Context`.

    Return bytes to answer with them and `9000`. Raise a `StatusError` to answer with a status word; what the command
    stored is kept. Any other exception answers `6F00`, is logged, and rolls that command's writes back.
    """

    type_name: ClassVar[str]
    """The config's `type`."""

    def __init__(self, settings: Settings) -> None:  # noqa: B027
        """Reads the applet's own keys. A key that is not read here is reported to the user as a mistake."""

    def select(self, command: Command, context: Context) -> bytes | Response | Deferred:
        """Answers SELECT by name, which may also arrive while it is selected. An error status refuses selection."""
        return b""

    @abstractmethod
    def process(self, command: Command, context: Context) -> bytes | Response | Deferred:
        """Answers any other command. Chained commands arrive joined, and long answers are split for GET RESPONSE."""

    def process_frame(self, frame: bytes, context: Context) -> bytes | Response | Deferred:
        """Answers in place of `process` when the config says `raw: true`. Bytes that it returns get no status word."""
        return _with_status(self.process(Command.parse(frame), context))

    def deselect(self, context: Context) -> None:  # noqa: B027
        """Called once when another instance is selected in this one's place, or the tap ends."""


def _with_status(answer: bytes | Response | Deferred) -> Response | Deferred:
    if isinstance(answer, Deferred):
        return Deferred(answer.work, lambda product: _with_status(answer.then(product)))
    return Response(bytes(answer)) if isinstance(answer, bytes | bytearray) else answer
