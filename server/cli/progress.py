"""A progress bar on stderr, for work that turns out to be long, in a terminal only."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.cli.terminal import clip, columns, is_terminal

_QUIET_SECONDS = 0.3
_FRAME_SECONDS = 0.08
_BAR_CELLS = 24
_ERASE_LINE = "\r\x1b[K"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None] | None]:
    """Yields what an action takes as `progress`. The bar is erased at the end."""
    if not is_terminal(sys.stderr) or os.environ.get("TERM") == "dumb":
        yield None
        return
    due = time.monotonic() + _QUIET_SECONDS
    drawn = False

    def draw(what: str, done: int, total: int | None) -> None:
        nonlocal due, drawn
        if time.monotonic() < due:
            return
        due, drawn = time.monotonic() + _FRAME_SECONDS, True
        line = f"{printable(what)}  {done:,}"
        if total:
            full = min(_BAR_CELLS, _BAR_CELLS * done // total)
            line = f"{'█' * full}{'░' * (_BAR_CELLS - full)}  {line} of {total:,}"
        _write(_ERASE_LINE + clip(line, (columns() or 80) - 1))

    try:
        yield draw
    finally:
        if drawn:
            _write(_ERASE_LINE)


def _write(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()
