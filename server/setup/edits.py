"""Our part of one file, as a way to add it and a way to remove it. Both raise ValueError."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.server.agents.base.scope import (
    MARK,
    SERVER_MODULE,
    SERVER_NAME,
    JsonHooks,
    McpServer,
    PluginFile,
    PluginFolder,
    Setup,
    is_our_hook,
    python,
)
from agent_time_machine.server.runtime.address import socket_path
from agent_time_machine.server.setup import toml, yaml_lists
from agent_time_machine.server.setup.jsonc import Document, Key


class Edit(NamedTuple):
    path: Path
    # For the person: "hooks", "MCP server".
    what: str
    # A missing file is "". Adding to text that has our part leaves it as it is.
    add: Callable[[str], str]
    # With the lists and tables that this leaves empty.
    remove: Callable[[str], str]
    # What is left of a file that held nothing else, without its spaces.
    blank: str = ""


def edits_for(setup: Setup, home: Path) -> Iterator[Edit]:
    for entry in setup.entries:
        match entry:
            case JsonHooks():
                yield _json_hooks(entry)
            case McpServer():
                yield (_toml_server if entry.path.suffix == ".toml" else _json_server)(*entry)
            case PluginFile():
                yield _plugin_file(*entry)
            case PluginFolder():
                yield from _plugin_folder(entry, home)


def _plugin_file(path: Path, text: str, what: str) -> Edit:
    def add(old: str) -> str:
        if old and MARK not in old:
            raise ValueError("tm did not write it")
        return text

    return Edit(path, what, add, lambda old: "" if MARK in old else old)


def _plugin_folder(plugin: PluginFolder, home: Path) -> list[Edit]:
    folder = plugin.path

    def checked(text: str) -> str:
        if folder.is_symlink():  # It may lead into a clone of this project.
            raise ValueError(f"{folder} is a link")
        return text

    def file(name: str, text: str) -> Edit:
        return Edit(
            folder / name, "plugin", lambda _: checked(text), lambda old: old and checked("")
        )

    def enable(text: str) -> str:
        text = yaml_lists.add(text, "plugins", "enabled", folder.name)
        return yaml_lists.remove(text, "plugins", "disabled", folder.name)

    def unlist(text: str) -> str:
        return yaml_lists.remove(text, "plugins", "enabled", folder.name)

    texts = {name: at.read_bytes().decode() if at else "" for name, at in plugin.files.items()}
    places = {"python": python(), "home": str(home), "socket": str(socket_path(home))}
    texts[plugin.link] = json.dumps(places, indent=1) + "\n"
    listing = Edit(plugin.config, "the plugin's name", enable, unlist)
    return [*map(file, texts, texts.values()), listing]


def _json_hooks(entry: JsonHooks) -> Edit:
    path, events, hook, grouped, required, section = entry

    def add(document: Document) -> None:
        for name, value in required.items():
            if document.get(name) is None:
                document.put([name], value)
        for event in events:
            if place := next(_our_hooks(document, [*section, event]), None):
                document.put([*place, "command"], hook["command"])
            else:
                end = len(_as_list(document.get(*section, event)))
                document.put([*section, event, end], {"hooks": [hook]} if grouped else hook)

    def remove(document: Document) -> None:
        for event in _keys(document.get(*section)):
            while place := next(_our_hooks(document, [*section, event]), None):
                group = place[: len(section) + 2]
                alone = place != group and len(document.get(*place[:-1])) == 1
                _remove(document, group if alone else place)

    blank = json.dumps(required, separators=(",", ":"))
    return Edit(path, "hooks", _on_text(add), _on_text(remove), blank)


def _json_server(path: Path, section: str, entry: Mapping[str, Any]) -> Edit:
    def add(document: Document) -> None:
        found = document.get(section, SERVER_NAME)
        if found is None:
            document.put([section, SERVER_NAME], entry)
        for name, value in _updates(found, entry).items():
            document.put([section, SERVER_NAME, name], value)

    def remove(document: Document) -> None:
        if SERVER_MODULE in _command_line(document.get(section, SERVER_NAME)):
            _remove(document, [section, SERVER_NAME])

    return Edit(path, "MCP server", _on_text(add), _on_text(remove), "{}")


def _toml_server(path: Path, section: str, entry: Mapping[str, Any]) -> Edit:
    def add(text: str) -> str:
        found = toml.table(text, section, SERVER_NAME)
        values = entry if found is None else _updates(found, entry)
        return toml.put(text, section, SERVER_NAME, values) if values else text

    def remove(text: str) -> str:
        ours = SERVER_MODULE in _command_line(toml.table(text, section, SERVER_NAME))
        return toml.remove(text, section, SERVER_NAME) if ours else text

    return Edit(path, "MCP server", add, remove)


def _updates(found: Any, entry: Mapping[str, Any]) -> dict[str, Any]:
    """What to change in a server that is there already. Options that were added to it stay."""
    words, wanted = _command_line(found), _command_line(entry)
    by_hand = "serve" in words and any(os.path.basename(str(word)) == "tm" for word in words)
    if found is None or words[: len(wanted)] == wanted or (by_hand and SERVER_MODULE not in words):
        return {}
    if SERVER_MODULE not in words:
        raise ValueError(f'it has another MCP server named "{SERVER_NAME}"')
    added = words[words.index("serve") + 1 :] if "serve" in words else []
    words = wanted + added
    return {"command": words[0], "args": words[1:]} if "args" in entry else {"command": words}


def _command_line(server: Any) -> list[Any]:
    if not isinstance(server, Mapping):
        return []
    command = server.get("command")
    return command if isinstance(command, list) else [command, *_as_list(server.get("args"))]


def _on_text(edit: Callable[[Document], None]) -> Callable[[str], str]:
    def edited(text: str) -> str:
        document = Document(text)
        before = document.text  # With braces, even if the text had none.
        edit(document)
        return text if document.text == before else document.text

    return edited


def _our_hooks(document: Document, event: Sequence[Key]) -> Iterator[list[Key]]:
    for index, entry in enumerate(_as_list(document.get(*event))):
        place: list[Key] = [*event, index]
        inner = _as_list(entry.get("hooks")) if isinstance(entry, dict) else []
        for one in (place, *([*place, "hooks", number] for number in range(len(inner)))):
            if is_our_hook(document.get(*one, "command")):
                yield one


def _remove(document: Document, path: Sequence[Key]) -> None:
    """With the lists and objects above it that it leaves empty."""
    document.remove(*path)
    above = path[:-1]
    if above and not document.get(*above):
        _remove(document, above)


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _keys(value: object) -> list[str]:
    return list(value) if isinstance(value, dict) else []
