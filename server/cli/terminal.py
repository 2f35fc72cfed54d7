"""Writing to a terminal or a pipe. Lines may carry colours; they are dropped where unwanted."""

import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.store.platform import system


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and system.is_terminal(stream)


def columns() -> int | None:
    """The terminal's width. None in a pipe, where nothing is cut to fit."""
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or 80
    except (OSError, ValueError, AttributeError):
        return None


def say(*lines: str, err: bool = False, end: str = "\n") -> None:
    if not lines:
        return
    stream = sys.stderr if err else sys.stdout
    coloured = (
        is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    click.echo("\n".join(lines) + end, err=err, nl=False, color=coloured)


def warning(text: str) -> str:
    return f"{yellow('warning:')} {printable(text)}"


def _style(**attributes: Any) -> Callable[[str], str]:
    """Empty text stays empty, so that a cell or a remark can be left out."""
    return lambda text: text and click.style(text, **attributes)


bold = _style(bold=True)
dim = _style(dim=True)
red = _style(fg="red")
green = _style(fg="green")
yellow = _style(fg="yellow")
cyan = _style(fg="cyan")


def ident(text: str) -> str:
    """An id that the reader may want to type."""
    return text and click.style(printable(text), fg="magenta", bold=True)


def folder(path: str) -> str:
    """An absolute path as people write it."""
    home = os.path.expanduser("~")
    if home != "/" and Path(path).is_relative_to(home):
        path = str("~" / Path(path).relative_to(home))
    return printable(path)


def width(text: str) -> int:
    """How many cells the text takes up."""
    text = click.unstyle(text)
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def clip(text: str, room: int) -> str:
    """Uncoloured text, cut to at most `room` cells."""
    if width(text) <= room:
        return text
    used = 1
    for position, character in enumerate(text):
        used += _cells(character)
        if used > room:
            return text[:position] + "…"
    return text


def pad(text: str, room: int) -> str:
    return text + " " * (room - width(text))


def table(
    rows: Iterable[Sequence[str]], *, heading: Sequence[str] = (), indent: str = ""
) -> list[str]:
    """Rows in aligned columns. A row's last cell may run on without widening its column."""
    filled = [list(row) for row in ([list(map(dim, heading))] if heading else []) + list(rows)]
    widths: dict[int, int] = {}
    for row in filled:
        while row and not row[-1]:
            row.pop()
        for column, cell in enumerate(row[:-1]):
            widths[column] = max(widths.get(column, 0), width(cell))
    return [
        indent + "  ".join([*(pad(cell, widths[n]) for n, cell in enumerate(row[:-1])), *row[-1:]])
        for row in filled
    ]
