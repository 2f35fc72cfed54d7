"""Adding one table to a TOML file, and removing it again."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

import tomlkit


def table(text: str, outer: str, name: str) -> dict[str, Any] | None:
    """Raises ValueError for text that is not TOML."""
    try:
        tables = tomllib.loads(text).get(outer, {})
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}") from None
    if not isinstance(tables, dict) or not isinstance(tables.get(name, {}), dict):
        raise ValueError(f"{outer}.{name} is not a table")
    found: dict[str, Any] | None = tables.get(name)
    return found


def put(text: str, outer: str, name: str, values: Mapping[str, Any]) -> str:
    """Other keys of the table stay."""
    newline = "\r\n" if "\r\n" in text else "\n"
    # At the end, where it can be taken out again without a trace.
    block = tomlkit.dumps({outer: {name: dict(values)}}).replace("\n", newline)
    appended = text + newline + block if text else block
    if table(text, outer, name) is None and _is_valid(appended):
        return appended
    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    document[outer].setdefault(name, tomlkit.inline_table()).update(values)
    return tomlkit.dumps(document).replace("\n", newline)


def remove(text: str, outer: str, name: str) -> str:
    # tomlkit would also drop the comments above the next table, which it counts as this one's.
    section = rf"(?:\r?\n|\A)\[{outer}\.{name}[.\]].*(?:\n[^\[#\r\n].*)*\n?"
    cut = text
    while found := re.search(section, cut):
        before, after = cut[: found.start()], cut[found.end() :]
        cut = before + "\n" * bool(before and after and before[-1] != "\n") + after
    if _is_valid(cut) and _without(tomllib.loads(text), outer, name) == _without(
        tomllib.loads(cut), outer, ""
    ):
        return cut
    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    del document[outer][name]
    return tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")


def _without(values: dict[str, Any], outer: str, name: str) -> dict[str, Any]:
    return values | {outer: {k: v for k, v in values.get(outer, {}).items() if k != name}}


def _is_valid(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True
