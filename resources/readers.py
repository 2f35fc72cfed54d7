"""Who reads a message, and how each of them runs a command."""

import json
from enum import StrEnum

from agent_time_machine.store.platform import typed_commands


class Reader(StrEnum):
    TERMINAL = "terminal"
    CHAT = "chat"  # a person who types `/tm` in an agent's chat
    MODEL = "model"
    PAGE = "page"  # the timeline, where its host lets it speak for the person
    APP = "app"  # the timeline as an MCP App, which cannot approve or force


CHAT_COMMANDS = frozenset(
    {"list", "show", "diff", "undo", "redo", "restore", "approve"}
    | {"recover", "search", "blame", "export", "status", "prune", "backup"}
)
# A command's tool, and the arguments that its words become.
TOOLS = {
    "list": ("time_machine_list_snapshots", ["file_path"]),
    "diff": ("time_machine_diff", ["snapshot_id", "compare_to_id"]),
    "restore": ("time_machine_restore", ["snapshot_id", "file_path"]),
    "undo": ("time_machine_undo", ["snapshot_id"]),
    "approve": ("time_machine_apply", ["plan_id"]),
    "snapshot": ("time_machine_snapshot", []),
    "status": ("time_machine_status", []),
    "recover": ("time_machine_recover", []),
}


class Command:
    """A `tm` command. `root` is the workspace to run it in, where that has to be said."""

    def __init__(self, *words: str, root: str = "") -> None:
        self.words = words
        self.root = root

    def line(self, reader: Reader) -> str:
        """As a person types it."""
        name = self.words[0] if self.words else "list"
        in_chat = name in CHAT_COMMANDS and "--to" not in self.words
        words = [*["-C", self.root] * bool(self.root), *self.words]
        if reader is Reader.CHAT and in_chat:  # We split that line ourselves, on every system.
            return " ".join(["/tm", *map(typed_commands.for_sh, words)])
        return typed_commands.joined(["tm", *words])

    def tool_call(self) -> str | None:
        """As a model calls it, if a tool does the same."""
        name, *words = self.words or [""]
        tool, parameters = TOOLS.get(name, ("", []))
        if not tool or len(words) > len(parameters) or any(word[:1] == "-" for word in words):
            return None
        given = dict(zip(parameters, words, strict=False))
        given |= {"workspace": self.root} if self.root else {}
        listed = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in given.items())
        return f"{tool}({', '.join(listed)})"
