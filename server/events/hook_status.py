"""When each agent's hook last fired and failed, and how long it takes.

These are plain files in `<home>/hooks/`, since they matter most when a ledger cannot be written.
AGENT.fired holds the latest costs, AGENT.failed a message, and AGENT.told the sessions that have
shown it. A file's own time says when.
"""

import contextlib
import os
import zlib
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.agents.base.scope import FOLDER
from agent_time_machine.store.platform import durable

_COSTS_KEPT = 25


class HookStatus(NamedTuple):
    # The last event that was handled without a failure.
    fired: float | None
    failed: float | None
    failure: str
    # The median of recent events, without the start of the hook's interpreter.
    milliseconds: float | None

    @property
    def failing(self) -> bool:
        return self.failed is not None and self.failed >= (self.fired or 0)


def statuses(home: Path) -> dict[str, HookStatus]:
    """For each agent whose hook has ever run."""
    try:
        names = os.listdir(home / FOLDER)
    except OSError:
        return {}
    agents = {name.rpartition(".")[0] for name in names if name.endswith((".fired", ".failed"))}
    return {agent: status_of(home, agent) for agent in sorted(agents)}


def status_of(home: Path, agent: str) -> HookStatus:
    fired, text = _read(home, agent, "fired")
    costs = sorted(int(word) for word in text.split() if word.isascii() and word.isdigit())
    median = round(costs[len(costs) // 2] / 1000, 1) if costs else None
    return HookStatus(fired, *_read(home, agent, "failed"), median)


def fired(home: Path, agent: str, seconds: float) -> None:
    costs = [*_read(home, agent, "fired")[1].split(), f"{max(round(seconds * 1e6), 0):09}"]
    _write(home, agent, "fired", " ".join(costs[-_COSTS_KEPT:]))


def failed(home: Path, agent: str, message: str) -> bool:
    """Says whether it could be written down."""
    return _write(home, agent, "failed", message)


def forget(home: Path, agent: str) -> None:
    for kind in ("fired", "failed", "told"):
        (home / FOLDER / f"{agent}.{kind}").unlink(missing_ok=True)


def take_untold(home: Path, agent: str, session: str, *, lasting: bool) -> str:
    """The last failure, if the person is yet to hear of it. Every session tells a `lasting` one."""
    when, message = _read(home, agent, "failed")
    if when is None:
        return ""
    told_at, text = _read(home, agent, "told")
    what, who = (f"{zlib.crc32(ascii(each).encode()):08x}" for each in (message, session))
    known, *sessions = text.split() or [""]
    if known != what:
        sessions = []
    elif who in sessions or (not lasting and when <= (told_at or 0)):
        return ""
    return message if _write(home, agent, "told", " ".join([what, *sessions[-50:], who])) else ""


def _read(home: Path, agent: str, kind: str) -> tuple[float | None, str]:
    try:
        with open(f"{home}/{FOLDER}/{agent}.{kind}", "rb", buffering=0) as file:
            return os.fstat(file.fileno()).st_mtime, file.read(4096).decode(errors="replace")
    except OSError:
        return None, ""


def _write(home: Path, agent: str, kind: str, text: str) -> bool:
    data = text.encode(errors="backslashreplace")
    try:
        with contextlib.suppress(FileExistsError):
            os.mkdir(f"{home}/{FOLDER}", 0o700)
        # In place: emptying the file first would make ext4 flush it, and fail on a full disk.
        fd = durable.open_private(f"{home}/{FOLDER}/{agent}.{kind}")
        try:
            os.ftruncate(fd, os.write(fd, data))
        finally:
            os.close(fd)
    except OSError:
        return False
    return True
