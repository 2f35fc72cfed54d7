"""Whether the agent is running, judged by its open databases, lock files and pid files."""

import os
from pathlib import Path

from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform import holders, processes
from agent_time_machine.store.scanning import sqlite_files


def refuse_while_running(root: Path, profile: Profile) -> None:
    tests = ((profile.held, _is_held), (profile.locks, _is_locked), (profile.pid_files, _is_alive))
    for patterns, test in tests:
        for path in (path for pattern in patterns for path in root.glob(pattern)):
            if test(path):
                raise Busy(
                    f"{profile.agent} is running: {path} is in use. Nothing was written.",
                    hint="Quit it, and any gateway or app of its own, then try again.",
                )


def _is_held(path: Path) -> bool:
    return sqlite_files.in_use(os.fsencode(path))


def _is_locked(path: Path) -> bool:
    return holders.is_locked(os.fsencode(path))


def _is_alive(path: Path) -> bool:
    return path.stem.isdecimal() and processes.is_alive(int(path.stem))
