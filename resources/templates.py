"""One message's sentence, with its fields and commands still to be filled in."""

from collections.abc import Mapping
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
        self, text: str, *commands: Command, model: str = "", page: str = "", app: str = ""
    ) -> None:
        self.text = text
        self.commands = commands
        self.own = {Reader.MODEL: model, Reader.PAGE: page, Reader.APP: app or page}

    def worded(self, fields: Mapping[str, Any], reader: Reader) -> str:
        values, needs_user = dict(fields), " --" in self.text
        for number, pattern in enumerate(self.commands):
            command = _filled_command(pattern, fields)
            call = command.tool_call() if reader is Reader.MODEL else None
            values[str(number)] = call or f"`{command.line(reader)}`"
            needs_user |= call is None
        if own := self.own.get(reader):
            return _filled(own, values)
        return _filled(self.text, values) + _FOR_THE_USER * (needs_user and reader is Reader.MODEL)


def _filled(text: str, values: Mapping[str, Any]) -> str:
    parts = []
    for literal, name, spec, _ in Formatter().parse(text):
        parts.append(literal)
        if name and spec and spec.startswith("?"):
            yes, _, no = spec[1:].partition("|")
            parts.append(_filled(yes if values[name] else no, values))
        elif name:
            parts.append(format(values[name], spec or ""))
    return "".join(parts)


def _filled_command(pattern: Command, fields: Mapping[str, Any]) -> Command:
    """A word that comes out empty is dropped, and "*name" stands for each item of a field."""
    words: list[str] = []
    for word in pattern.words:
        words += fields[word[1:]] if word.startswith("*") else [_filled(word, fields)]
    return Command(*filter(None, words), root=_filled(pattern.root, fields))
