"""An agent's own record of a session, for what it tells no hook. See `Event.missed`.

No agent promises its format. What cannot be read is passed over.
"""

import contextlib
import os
from collections.abc import Iterator
from datetime import datetime

from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform.reading import read_or_empty

# Enough for all that a model says between two calls.
_TAIL_BYTES = 1 << 20


def last_rows(path: str, *marks: bytes) -> Iterator[Payload]:
    """Of the last lines in a file of JSON lines, those that hold any of these bytes."""
    try:
        start = max(os.stat(path).st_size - _TAIL_BYTES, 0)
    except OSError:
        return
    for line in read_or_empty(os.fsencode(path), offset=start).split(b"\n"):
        if any(mark in line for mark in marks):
            with contextlib.suppress(BadInput):  # The first is cut, and the last half written.
                yield Payload.read(line)


def document(path: str) -> Payload:
    with contextlib.suppress(BadInput):
        return Payload.read(read_or_empty(os.fsencode(path)))
    return Payload(None)


def time_of(row: Payload) -> float:
    """Unix time, or 0."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(row.text("timestamp")).timestamp()
    return 0
