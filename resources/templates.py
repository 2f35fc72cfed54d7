"""One message's sentence, with its fields and commands still to be filled in."""

from __future__ import annotations

from string import Formatter
from typing import Any

from agent_time_machine.resources.readers import Command, Reader

_FOR_THE_USER = " (`tm` commands and their flags are for the user to run, in a terminal.)"


class Sentence:
    """In the text, "{name}" is a field, and "{0}" the first command as the reader would run it.

    "{name:?yes|no}" chooses by whether the field is set; "|no" may be left out. A reader who needs
    other words gets them by keyword. The page's words also serve the app, unless it has its own.
    """

    def __init__(
        self,
        text: str,
        *commands: Command,
        model: str | None = None,
        page: str | None = None,
        app: str | None = None,
    ) -> None:
        self.text = text
        self.commands = commands
        self.own = {Reader.MODEL: model, Reader.PAGE: page, Reader.APP: app or page}

    def worded(self, fields: dict[str, Any], reader: Reader) -> str:
        commands = [command.filled(fields) for command in self.commands]
        calls = [command.tool_call() if reader is Reader.MODEL else None for command in commands]
        lines = [f"`{command.line(reader)}`" for command in commands]
        spelt = [call or line for call, line in zip(calls, lines, strict=True)]
        own = self.own.get(reader)
        text = _Choosing().format(own or self.text, *spelt, **fields)
        needs_user = reader is Reader.MODEL and not own and not all(calls)
        return text + _FOR_THE_USER * needs_user


class _Choosing(Formatter):
    def format_field(self, value: Any, format_spec: str) -> Any:
        if not format_spec.startswith("?"):
            return super().format_field(value, format_spec)
        yes, _, no = format_spec[1:].partition("|")
        return yes if value else no
