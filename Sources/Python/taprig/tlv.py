"""BER-TLV."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


class TLVError(ValueError):
    """Bytes that are not BER-TLV. Raised in an applet, it answers `6A80`."""


@dataclass(frozen=True, slots=True)
class TLV:
    """One object. Its tag is written as it is sent: `0x9F36`. `bytes()` encodes it."""

    tag: int
    value: bytes = b""

    @classmethod
    def template(cls, tag: int, *children: TLV) -> TLV:
        """An object whose value is other objects."""
        return cls(tag, b"".join(map(bytes, children)))

    @classmethod
    def parse(cls, data: bytes) -> list[TLV]:
        """Reads objects that follow one another, skipping `00` and `FF` filler between them."""
        objects = []
        offset = 0

        def take(count: int) -> bytes:
            nonlocal offset
            offset += count
            if offset > len(data):
                raise TLVError("an object is longer than the bytes that hold it")
            return data[offset - count : offset]

        while offset < len(data):
            tag = take(1)[0]
            if tag in (0x00, 0xFF):
                continue
            continues = tag & 0x1F == 0x1F
            while continues:
                if tag >> 24:
                    raise TLVError("a tag is longer than four bytes")
                tag = tag << 8 | take(1)[0]
                continues = bool(tag & 0x80)
            length = take(1)[0]
            if length >= 0x80:
                if not 0x81 <= length <= 0x83:
                    raise TLVError("a length is indefinite or longer than three bytes")
                length = int.from_bytes(take(length - 0x80))
            objects.append(cls(tag, take(length)))
        return objects

    @staticmethod
    def find(objects: Iterable[TLV], tag: int) -> TLV:
        """The first of these objects that has the tag. Raises a `TLVError` when none has."""
        for each in objects:
            if each.tag == tag:
                return each
        raise TLVError(f"no object has the tag {tag:02X}")

    def children(self) -> list[TLV]:
        """The value, read as a list of objects."""
        return self.parse(self.value)

    def __bytes__(self) -> bytes:
        length = _shortest(len(self.value))
        if len(self.value) >= 0x80:
            length = bytes([0x80 | len(length)]) + length
        return _shortest(self.tag) + length + self.value


def _shortest(number: int) -> bytes:
    return number.to_bytes(max(1, (number.bit_length() + 7) // 8))
