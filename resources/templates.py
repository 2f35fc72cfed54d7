"""One message's sentence, with its fields and commands still to be filled in."""

import re
from collections.abc import Mapping
from string import Formatter
from typing import Any, NamedTuple

from agent_time_machine.resources.readers import Command, Reader

_COMMAND = re.compile(r"<tm(?: -C (?P<root>[^ >]+))?(?P<words>[^>]*)>")
_FOR_THE_USER = " (`tm` commands and their flags are for the user to run, in a terminal.)"


class Sentence(NamedTuple):
    """In the text, "{name}" is a field, and "<tm undo {id}>" a command as the reader would run it.

    "{name:?yes|no}" chooses by whether the field is set; "|no" may be left out. A reader who needs
    other words gets them by keyword. The page's words also serve the app, unless it has its own.
    """

    text: str
    model: str = ""
    page: str = ""
    app: str = ""

    def worded(self, fields: Mapping[str, Any], reader: Reader) -> str:
        own = {Reader.MODEL: self.model, Reader.PAGE: self.page, Reader.APP: self.app or self.page}
        text, values = own.get(reader) or self.text, dict(fields)
        needs_user = " --" in _COMMAND.sub("", text)
        # Each command becomes one more field, so that no value is ever read as notation.
        for number, pattern in enumerate(_COMMAND.finditer(text)):
            command = _filled_command(pattern, fields)
            call = command.tool_call() if reader is Reader.MODEL else None
            text = text.replace(pattern[0], f"{{{number}}}")
            values[str(number)] = call or f"`{command.line(reader)}`"
            needs_user |= call is None
        remind = needs_user and reader is Reader.MODEL and not self.model
        return _filled(text, values) + _FOR_THE_USER * remind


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


def _filled_command(pattern: re.Match[str], fields: Mapping[str, Any]) -> Command:
    """A word that comes out empty is dropped, and "*name" stands for each item of a field."""
    words: list[str] = []
    for word in pattern["words"].split():
        words += fields[word[1:]] if word.startswith("*") else [_filled(word, fields)]
    return Command(*filter(None, words), root=_filled(pattern["root"] or "", fields))
