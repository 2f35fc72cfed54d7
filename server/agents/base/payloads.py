"""Reading JSON that another program wrote. A field of the wrong type counts as missing."""

from __future__ import annotations

import json
from typing import Any

from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.patterns import lazy_pattern

# What no file's name can hold: NUL, and the surrogates that stand for no byte.
_UNSPELLABLE = lazy_pattern("[\0\ud800-\udc7f\udd00-\udfff]")


class Payload:
    def __init__(self, value: object) -> None:
        self.fields: dict[str, Any] = value if isinstance(value, dict) else {}

    @classmethod
    def read(cls, raw: bytes) -> Payload:
        try:
            value = json.loads(raw.decode("utf-8-sig", "surrogateescape"), strict=False)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise BadInput(
                "What it sent was not a JSON object.",
                hint="If that goes on, upgrade agent-time-machine and run `tm setup`.",
            )
        return cls(value)

    def __contains__(self, name: str) -> bool:
        return self.fields.get(name) is not None

    def text(self, *names: str) -> str:
        """The first of these fields that holds text."""
        return next(filter(None, (_text(self.fields.get(name)) for name in names)), "")

    def texts(self, name: str) -> list[str]:
        return list(filter(None, map(_text, self._list(name))))

    def number(self, *names: str) -> int | None:
        values = (self.fields.get(name) for name in names)
        return next((one for one in values if type(one) is int and abs(one) < 1 << 32), None)

    def flag(self, name: str) -> bool:
        return self.fields.get(name) is True

    def part(self, name: str) -> Payload:
        """An object, which some agents send as a string of JSON."""
        value = self.fields.get(name)
        if isinstance(value, str) and value.startswith("{"):
            try:
                value = json.loads(value)
            except (ValueError, RecursionError):
                value = None
        return Payload(value)

    def parts(self, name: str) -> list[Payload]:
        return [Payload(value) for value in self._list(name)]

    def _list(self, name: str) -> list[object]:
        value = self.fields.get(name)
        return value if isinstance(value, list) else []


def _text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    return value if value.isascii() and "\0" not in value else _UNSPELLABLE.sub("\ufffd", value)
