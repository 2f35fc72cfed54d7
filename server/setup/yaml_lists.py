"""Adding a name to a list in YAML, and taking it out, with every other byte left as it was.

The list is `SECTION: {KEY: [...]}`. Everything here raises ValueError.
"""

from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

_Pair = tuple[Node, Node]


def add(text: str, section: str, key: str, name: str) -> str:
    if name in (names := listed(text, section, key)):
        return text
    root = yaml.compose(text, yaml.SafeLoader)
    outer = _pair(root, section)
    inner = _pair(outer[1], key) if outer else None
    if outer is None:
        edited = _insert(text, root, f"{section}:\n  {key}:\n    - {name}")
        if isinstance(root, MappingNode) and root.flow_style:
            edited = _insert(text, root, f"{section}: {{{key}: [{name}]}}")
    elif isinstance(outer[1], ScalarNode):
        edited = _fill(text, outer, f"{{{key}: [{name}]}}")
    elif inner is None:
        edited = _insert(text, outer[1], f"{key}: [{name}]")
    elif isinstance(inner[1], SequenceNode):
        edited = _insert(text, inner[1], name if inner[1].flow_style else f"- {name}")
    else:
        edited = _fill(text, inner, f"[{name}]")
    return _checked(text, edited, section, key, [*names, name])


def remove(text: str, section: str, key: str, name: str) -> str:
    """A list or section that is left empty goes too."""
    while name in (names := listed(text, section, key)):
        root = yaml.compose(text, yaml.SafeLoader)
        outer = _pair(root, section)
        inner = _pair(outer[1], key) if outer else None
        if outer is None or inner is None:
            raise ValueError(_cannot_edit(section, key))
        item = next(one for one in inner[1].value if one.value == name)
        if len(names) > 1:
            edited = _cut(text, inner[1], item, item)
        elif len(outer[1].value) > 1:
            edited = _cut(text, outer[1], inner[0], _last(inner[1]))
        else:
            edited = _cut(text, root, outer[0], _last(outer[1]))
        names.remove(name)
        text = _checked(text, edited, section, key, names)
    return text


def listed(text: str, section: str, key: str) -> list[Any]:
    part = _load(text).get(section) or {}
    if not isinstance(part, dict):
        raise ValueError(f"its `{section}` is not a mapping")
    if not isinstance(names := part.get(key) or [], list):
        raise ValueError(f"its `{section}.{key}` is not a list")
    return list(names)


def _load(text: str) -> dict[Any, Any]:
    try:
        settings = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"it is not valid YAML{place}") from error
    if settings is not None and not isinstance(settings, dict):
        raise ValueError("it does not hold settings")
    return settings or {}


def _pair(mapping: Node | None, key: str) -> _Pair | None:
    """Of a repeated key, the last counts."""
    pairs = mapping.value if isinstance(mapping, MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), None)


def _is_flow(node: Node | None) -> bool:
    return bool(getattr(node, "flow_style", False))


def _last(node: Node) -> Node:
    """A block's own end is past the comments that follow it, so take that of its last value."""
    if isinstance(node, ScalarNode) or _is_flow(node):
        return node
    return _last(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _insert(text: str, holder: Node | None, entry: str) -> str:
    """As the last entry of a list or a mapping."""
    if holder is not None and _is_flow(holder):
        if not holder.value:
            return _splice(text, holder.end_mark.index - 1, holder.end_mark.index - 1, entry)
        last = holder.value[-1][1] if isinstance(holder, MappingNode) else holder.value[-1]
        return _splice(text, last.end_mark.index, last.end_mark.index, f", {entry}")
    at, indent = len(text), 0
    if isinstance(holder, MappingNode | SequenceNode):
        first = holder.value[0][0] if isinstance(holder, MappingNode) else holder.value[0]
        line = text[_line_start(text, first.start_mark.index) :]
        indent = len(line) - len(line.lstrip(" "))
        at = _line_end(text, _last(holder).end_mark.index - 1)
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = newline.join(" " * indent + line for line in entry.split("\n"))
    ended = not text or text[at - 1] == "\n"
    return _splice(text, at, at, lines + newline if ended else newline + lines)


def _cut(text: str, holder: Node | None, first: Node, last: Node) -> str:
    """One entry of a list or a mapping."""
    start, end = first.start_mark.index, last.end_mark.index
    if _is_flow(holder):
        before, after = text[:start].rstrip(" "), text[end:].lstrip(" ")
        if before.endswith(","):
            return before[:-1] + text[end:]
        return text[:start] + (after[1:].lstrip(" ") if after.startswith(",") else text[end:])
    before, end = text[: _line_start(text, start)], _line_end(text, end - 1)
    if text[end - 1] != "\n":
        before = before.removesuffix("\n").removesuffix("\r")
    return before + text[end:]


def _fill(text: str, pair: _Pair, value: str) -> str:
    start, end = pair[1].start_mark.index, pair[1].end_mark.index
    return _splice(text, start, end, value if end > start else f" {value}")


def _splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + new + text[end:]


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _line_end(text: str, index: int) -> int:
    return text.find("\n", index) + 1 or len(text)


def _checked(text: str, edited: str, section: str, key: str, names: list[Any]) -> str:
    """Aliases and merges can make an edit mean more than it says, so read the result back."""

    def rest(source: str) -> tuple[object, object]:
        settings = _load(source)
        part = settings.pop(section, None) or {}
        return repr(settings), repr({name: one for name, one in part.items() if name != key})

    try:
        if listed(edited, section, key) == names and rest(edited) == rest(text):
            return edited
    except ValueError:
        pass
    raise ValueError(_cannot_edit(section, key))


def _cannot_edit(section: str, key: str) -> str:
    return f"its `{section}.{key}` is written in a way that cannot be edited safely"
