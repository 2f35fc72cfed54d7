"""Our part of one file, as a way to add it and a way to remove it. Both raise ValueError."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.server.agents.base.scope import SERVER_MODULE, SERVER_NAME, is_our_hook
from agent_time_machine.server.setup import toml
from agent_time_machine.server.setup.jsonc import Document, Key


class Edit(NamedTuple):
    path: Path
    # For the person: "hooks", "MCP server".
    what: str
    # A missing file is "". Adding to text that has the piece leaves it as it is.
    add: Callable[[str], str]
    # With the lists and tables that this leaves empty.
    remove: Callable[[str], str]
    # What is left of a file that held nothing else, without its spaces.
    blank: str = ""


def whole_file(path: Path, what: str, text: str, mark: str) -> Edit:
    """A file of our own, which is known by a `mark` that every version of it holds."""

    def add(old: str) -> str:
        if old and mark not in old:
            raise ValueError("tm did not write it")
        return text

    return Edit(path, what, add, lambda old: "" if mark in old else old)


def json_hooks(
    path: Path,
    events: Iterable[str],
    hook: Mapping[str, object],
    *,
    grouped: bool = True,
    beside: Mapping[str, object] | None = None,
) -> Edit:
    """`beside` is what a file needs at its top level before it can have hooks."""

    def add(document: Document) -> None:
        for name, value in (beside or {}).items():
            if document.get(name) is None:
                document.put([name], value)
        for event in events:
            if place := next(_our_hooks(document, event), None):
                document.put([*place, "command"], hook["command"])
            else:
                end = len(_listed(document.get("hooks", event)))
                document.put(["hooks", event, end], {"hooks": [hook]} if grouped else hook)

    def remove(document: Document) -> None:
        for event in _names(document.get("hooks")):
            while place := next(_our_hooks(document, event), None):
                alone = len(place) > 3 and len(document.get(*place[:-1])) == 1
                _remove(document, place[:3] if alone else place)

    blank = json.dumps(beside or {}, separators=(",", ":"))
    return Edit(path, "hooks", _on_text(add), _on_text(remove), blank)


def json_server(path: Path, section: str, entry: Mapping[str, Any]) -> Edit:
    def add(document: Document) -> None:
        found = document.get(section, SERVER_NAME)
        if found is None:
            document.put([section, SERVER_NAME], entry)
        for name, value in _updates(found, entry).items():
            document.put([section, SERVER_NAME, name], value)

    def remove(document: Document) -> None:
        if SERVER_MODULE in _words(document.get(section, SERVER_NAME)):
            _remove(document, [section, SERVER_NAME])

    return Edit(path, "MCP server", _on_text(add), _on_text(remove), "{}")


def toml_server(path: Path, section: str, entry: Mapping[str, Any]) -> Edit:
    def add(text: str) -> str:
        found = toml.table(text, section, SERVER_NAME)
        values = entry if found is None else _updates(found, entry)
        return toml.put(text, section, SERVER_NAME, values) if values else text

    def remove(text: str) -> str:
        ours = SERVER_MODULE in _words(toml.table(text, section, SERVER_NAME))
        return toml.remove(text, section, SERVER_NAME) if ours else text

    return Edit(path, "MCP server", add, remove)


def command_and_args(words: Sequence[str]) -> dict[str, Any]:
    return {"command": words[0], "args": list(words[1:])}


def _updates(found: Any, entry: Mapping[str, Any]) -> dict[str, Any]:
    """What to change in a server that is there already. Options that were added to it stay."""
    words, wanted = _words(found), _words(entry)
    by_hand = "serve" in words and any(os.path.basename(str(word)) == "tm" for word in words)
    if found is None or words[: len(wanted)] == wanted or (by_hand and SERVER_MODULE not in words):
        return {}
    if SERVER_MODULE not in words:
        raise ValueError(f'it has another MCP server named "{SERVER_NAME}"')
    added = words[words.index("serve") + 1 :] if "serve" in words else []
    return command_and_args(wanted + added) if "args" in entry else {"command": wanted + added}


def _words(server: Any) -> list[Any]:
    if not isinstance(server, Mapping):
        return []
    command = server.get("command")
    return command if isinstance(command, list) else [command, *_listed(server.get("args"))]


def _on_text(edit: Callable[[Document], None]) -> Callable[[str], str]:
    def edited(text: str) -> str:
        document = Document(text)
        before = document.text  # With braces, even if the text had none.
        edit(document)
        return text if document.text == before else document.text

    return edited


def _our_hooks(document: Document, event: str) -> Iterator[list[Key]]:
    for index, entry in enumerate(_listed(document.get("hooks", event))):
        place: list[Key] = ["hooks", event, index]
        inner = _listed(entry.get("hooks")) if isinstance(entry, dict) else []
        for one in (place, *([*place, "hooks", number] for number in range(len(inner)))):
            if is_our_hook(document.get(*one, "command")):
                yield one


def _remove(document: Document, path: Sequence[Key]) -> None:
    """With the lists and objects above it that it leaves empty."""
    document.remove(*path)
    above = path[:-1]
    if above and not document.get(*above):
        _remove(document, above)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _names(value: object) -> list[str]:
    return list(value) if isinstance(value, dict) else []
