"""Which folders are agents' homes: the usual places, and any other that we have been told of."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from agent_time_machine.store import durable
from agent_time_machine.store.brain.profiles import PROFILES, Profile

BRAINS = "brains"
_MARKER = "agent"


def folder_for(home: Path, root: Path) -> Path:
    """Where our own home keeps what it knows of this agent's."""
    return home / BRAINS / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def profile_at(home: Path, user_home: Path, root: Path) -> Profile | None:
    try:
        return PROFILES.get((folder_for(home, root) / _MARKER).read_text("ascii", "replace"))
    except OSError:
        pass
    for profile in PROFILES.values():
        for usual in profile.homes:
            place, star = usual.removesuffix("/*"), usual.endswith("/*")
            if str(root.parent if star else root) == f"{user_home}/{place}":
                return profile
    return None


def declare(home: Path, user_home: Path, root: Path, profile: Profile) -> None:
    """From now on, only the brain is recorded in this folder."""
    if profile_at(home, user_home, root) != profile:
        folder = folder_for(home, root)
        durable.make_folder(folder.parent)
        durable.make_folder(folder)
        durable.replace(folder / _MARKER, profile.agent.encode())
