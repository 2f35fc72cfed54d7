"""Edits to JSON, with comments and trailing commas, that touch only the text of what changes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

_SPACE = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|[-+.\w]+')

Key = str | int


@dataclass
class _Node:
    # For a member of an object, `start` is its name's.
    start: int
    opening: int
    end: int = 0
    value: Any = None
    name: Key = 0
    children: list[_Node] = field(default_factory=list)
    # Where the comma after it is.
    comma: int | None = None


class Document:
    """Raises ValueError, with the line, for text that it cannot read."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if _skip(text, 0) == len(text):  # Empty, or only comments.
            text += self._newline * (text[-1:] not in ("", "\n")) + "{}" + self._newline
        self._load(text)
        if not isinstance(self._root.value, dict):
            raise ValueError("it does not hold a JSON object")
        members = self._root.children
        self._indent = (members and self._margin(members[0].start)) or "  "

    def get(self, *path: Key) -> Any:
        node = self._find(path)
        return node and node.value

    def put(self, path: Sequence[Key], value: object) -> None:
        """Objects on the way are made if they are missing. An index past the end appends."""
        node = self._find(path)
        if node is not None:
            if node.value != value:
                self._splice(
                    (node.opening, node.end, self._serialize(value, self._margin(node.start)))
                )
            return
        parent, key = self._find(path[:-1]), path[-1]
        if parent is None or parent.value is None:
            self.put(path[:-1], {key: value} if isinstance(key, str) else [value])
        elif isinstance(parent.value, dict if isinstance(key, str) else list):
            self._append(parent, f"{json.dumps(key)}: " if isinstance(key, str) else "", value)
        else:
            kind = "an object" if isinstance(key, str) else "a list"
            raise ValueError(f"{'.'.join(map(str, path[:-1]))} is not {kind}")

    def remove(self, *path: Key) -> None:
        parent, node = self._find(path[:-1]), self._find(path)
        if parent is None or node is None:
            return
        text = self.text
        start = len(text[: node.start].rstrip())
        after = node.end if node.comma != node.end else node.end + 1
        # What follows on this line must not slide into a comment on the one before.
        if "\n" in text[start : node.start] and text[after] not in "\r\n":
            start = node.start
        cuts = [(start, node.end, "")]
        comma = node.comma
        if comma is None and len(parent.children) > 1:
            comma = parent.children[-2].comma
        if comma is not None:
            cuts.append((comma, comma + 1, ""))
        self._splice(*cuts)
        parent = self._find(path[:-1])
        if parent and not self.text[parent.opening + 1 : parent.end - 1].strip():
            self._splice((parent.opening + 1, parent.end - 1, ""))

    def _append(self, parent: _Node, label: str, value: object) -> None:
        text, last = self.text, parent.children[-1] if parent.children else None
        at = len(text[: parent.end - 1].rstrip())
        outer = self._margin(parent.opening)
        if last and "\n" not in text[parent.opening : parent.end]:
            addition = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            own_line = last and "\n" in text[parent.opening : last.start]
            margin = self._margin(last.start) if last and own_line else outer + self._indent
            addition = f"{self._newline}{margin}{label}{self._serialize(value, margin)}"
        if last is None:
            closing = "" if "\n" in text[at : parent.end] else self._newline + outer
            self._splice((at, at, addition + closing))
        elif last.comma is not None:
            self._splice((at, at, addition + ","))
        else:
            self._splice((last.end, at, "," + text[last.end : at] + addition))

    def _serialize(self, value: object, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._newline + margin)

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _find(self, path: Sequence[Key]) -> _Node | None:
        node: _Node | None = self._root
        for key in path:
            # Of two members with one name, the last counts.
            node = node and next((one for one in node.children[::-1] if one.name == key), None)
        return node

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _load(self, text: str) -> None:
        try:
            root = _read(text, _skip(text, 0))
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        if (rest := _skip(text, root.end)) < len(text):
            raise _invalid(text, rest)
        self.text, self._root = text, root


def _read(text: str, at: int) -> _Node:
    node = _Node(at, at)
    closing = {"{": "}", "[": "]"}.get(text[at : at + 1])
    if closing is None:
        found = _SCALAR.match(text, at)
        try:
            node.value = json.loads(found[0] if found else "", strict=False)
        except ValueError:
            raise _invalid(text, at) from None
        node.end = found.end() if found else at
        return node
    at = _skip(text, at + 1)
    while not text.startswith(closing, at):
        if node.children and node.children[-1].comma is None:
            raise _invalid(text, at)
        child = _read(text, at)
        child.name = len(node.children)
        if closing == "}":
            name, colon = child.value, _skip(text, child.end)
            if not isinstance(name, str) or not text.startswith(":", colon):
                raise _invalid(text, at)
            child = _read(text, _skip(text, colon + 1))
            child.start, child.name = at, name
        node.children.append(child)
        at = _skip(text, child.end)
        if text.startswith(",", at):
            child.comma, at = at, _skip(text, at + 1)
    node.end = at + 1
    members = {child.name: child.value for child in node.children}
    node.value = members if closing == "}" else [*members.values()]
    return node


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at


def _invalid(text: str, at: int) -> ValueError:
    line = text.count("\n", 0, at) + 1
    return ValueError(f"it is not valid JSON at line {line}")
