"""Which folders are agents' homes: the usual places, and any other that we have been told of."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from pathlib import Path

from agent_time_machine.store.home.profiles import PROFILES, Profile
from agent_time_machine.store.platform import durable

BRAINS = "brains"
_MARKER = "agent"


@functools.lru_cache(256)
def folder_for(home: Path, root: Path) -> Path:
    """Where our own home keeps what it knows of this agent's."""
    return home / BRAINS / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def profile_at(home: Path, user_home: Path, root: Path) -> Profile | None:
    """Every hook asks this of its project."""
    marker = f"{folder_for(home, root)}/{_MARKER}"
    if os.access(marker, os.F_OK):
        with contextlib.suppress(OSError):
            return PROFILES.get(Path(marker).read_text("ascii", "replace"))
    places = _usual_places(user_home)
    return places.get(str(root)) or places.get(f"{os.path.dirname(root)}/*")


@functools.lru_cache(8)
def _usual_places(user_home: Path) -> dict[str, Profile]:
    return {f"{user_home}/{usual}": one for one in PROFILES.values() for usual in one.homes}


def declare(home: Path, user_home: Path, root: Path, profile: Profile) -> None:
    """From now on, only the brain is recorded in this folder."""
    if profile_at(home, user_home, root) != profile:
        folder = folder_for(home, root)
        durable.make_folder(folder.parent)
        durable.make_folder(folder)
        durable.replace(folder / _MARKER, profile.agent.encode())
