"""An applet's own keys from the config."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from pathlib import Path

from .apdu import parse_hex

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class SettingsError(ValueError):
    """A setting is missing, unknown or wrong. The message names its key."""


def _canonical(word: str) -> str:
    return re.sub("[- ]", "_", word.lower())


class Setting:
    """One value. The config keeps scalars as text, and each reader here gives them a type or names the mistake."""

    def __init__(self, name: str, value: object, directory: Path) -> None:
        self.name = name
        self._value = value.hex() if isinstance(value, bytes) else value
        self._directory = directory
        self._nested: Settings | None = None
        self._items: list[Setting] | None = None

    def error(self, problem: str) -> SettingsError:
        """An error to raise. `problem` continues a sentence that starts with the key: "must be even"."""
        return SettingsError(f"'{self.name}' {problem}")

    def text(self) -> str:
        """The value as it was written."""
        if isinstance(self._value, Mapping | list | tuple):
            raise self.error("must be a single value")
        return str(self._value)

    def integer(self, minimum: int, maximum: int) -> int:
        """A decimal number, or a hex one after `0x`. Digits may be grouped with `_`."""
        digits = self.text().lower().replace("_", "")
        if re.fullmatch("[-+]?[0-9]{1,80}|0x[0-9a-f]{1,80}", digits):
            number = int(digits, 16 if "x" in digits else 10)
            if minimum <= number <= maximum:
                return number
        raise self._mismatch(f"a whole number from {minimum} to {maximum}")

    def boolean(self) -> bool:
        """True or false, yes or no, on or off."""
        if (truth := _TRUTH.get(self.text().lower())) is None:
            raise self._mismatch("true or false")
        return truth

    def hex(self, *lengths: int) -> bytes:
        """Bytes written as hex, of one of these lengths if any is given."""
        text = self.text()
        try:
            value = parse_hex(text)
        except ValueError:
            # The value is not quoted, because it may be a key.
            raise self.error("must be whole bytes of hex") from None
        if lengths and len(value) not in lengths:
            raise self.error(f"must have {' or '.join(map(str, lengths))} bytes, and has {len(value)}")
        return value

    def choice(self, *choices: str) -> str:
        """One of these words, which may be written in any letter case."""
        for choice in choices:
            if _canonical(choice) == _canonical(self.text()):
                return choice
        raise self._mismatch(f"one of {', '.join(choices)}")

    def path(self) -> Path:
        """A path. A relative one starts from the config file's folder."""
        return self._directory / self.text()

    def items(self) -> list[Setting]:
        """The items of a list. A lone value counts as a list of one."""
        if self._items is None:
            values = self._value if isinstance(self._value, list | tuple) else [self._value]
            self._items = [Setting(self.name, each, self._directory) for each in values if each is not None]
        return self._items

    def settings(self) -> Settings:
        """Nested keys and values."""
        if not isinstance(self._value, Mapping):
            raise self.error("must be keys and values")
        if self._nested is None:
            self._nested = Settings(self._value, self._directory)
        return self._nested

    def _mismatch(self, expected: str) -> SettingsError:
        return self.error(f"must be {expected}, not '{self.text()[:80]}'")

    def _refuse_unknown_keys(self) -> None:
        if self._nested is not None:
            self._nested._refuse_unknown_keys()
        for item in self._items or []:
            item._refuse_unknown_keys()


class Settings:
    """Keys and values. Ask in lower case, with `_`. A key that the applet never asks for is reported as a mistake."""

    def __init__(self, values: Mapping[str, object], directory: Path) -> None:
        self._directory = directory
        self._asked: set[str] = set()
        self._entries: dict[str, Setting] = {}
        for name, value in values.items():
            if _canonical(name) in self._entries:
                raise SettingsError(f"'{name}' is given twice")
            self._entries[_canonical(name)] = Setting(name, value, directory)

    def __contains__(self, key: str) -> bool:
        """Whether the key is there, with a value."""
        self._asked.add(key)
        return key in self._entries and self._entries[key]._value is not None

    def __getitem__(self, key: str) -> Setting:
        """The value of a key that must be there."""
        if key in self:
            return self._entries[key]
        near = difflib.get_close_matches(key, self._entries.keys() - self._asked, 1)
        raise SettingsError(f"'{key}' is missing" + (f"; is '{near[0]}' a misspelling of it?" if near else ""))

    def get(self, key: str, default: object) -> Setting:
        """The value of a key, or the default as if the config had given it."""
        return self._entries[key] if key in self else Setting(key, default, self._directory)

    def all(self) -> list[Setting]:
        """Every value, for keys that are the user's to choose."""
        return [setting for key, setting in self._entries.items() if key in self]

    def _refuse_unknown_keys(self) -> None:
        """Raises for a key, at any depth, that nothing asked for. Workers and the harness call it."""
        for key, setting in self._entries.items():
            if key not in self._asked:
                near = difflib.get_close_matches(key, self._asked, 1)
                known = ", ".join(sorted(self._asked)) or "none"
                raise setting.error(
                    "is not a key here; " + (f"did you mean '{near[0]}'?" if near else f"the applet reads {known}")
                )
            setting._refuse_unknown_keys()
