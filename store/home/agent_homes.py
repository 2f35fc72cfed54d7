"""Which folders are agents' homes: the usual places, and any other that we have been told of."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.data_folders import DATA_FOLDER_PREFIX

BRAINS = "brains"
_MARKER = "agent"
_PRIVATE = "agent-homes"
# Returns the brain profile of each agent that has one, by the agent's name.
LoadProfiles = Callable[[], Mapping[str, Profile]]


@functools.lru_cache(256)
def folder_for(home: Path, root: Path) -> Path:
    """Where our own home keeps what it knows of this agent's."""
    return home / BRAINS / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def holds_settings(agent_home: str, path: str) -> bool:
    """Whether the path is in this agent's home, or is named after it, as `~/.claude.json` is."""
    agent_home, path = slashed(agent_home), slashed(path)
    return path == agent_home or path.startswith((f"{agent_home}/", f"{agent_home}."))


class AgentHomes:
    def __init__(self, home: Path, user_home: Path, load: LoadProfiles) -> None:
        self._home = home
        self._user_home = user_home
        self._load = load

    @functools.cached_property
    def profiles(self) -> Mapping[str, Profile]:
        return self._load()

    def profile_at(self, root: Path) -> Profile | None:
        """Every hook asks this of its project, so it must be quick."""
        marker = f"{folder_for(self._home, root)}/{_MARKER}"
        if os.access(marker, os.F_OK):
            with contextlib.suppress(OSError):
                return self.profiles.get(Path(marker).read_text("ascii", "replace"))
        # Usual homes are hidden folders, so an ordinary project needs no profile loaded.
        below = slashed(str(root).removeprefix(f"{self._user_home}{os.sep}"))
        if not below.startswith((".", DATA_FOLDER_PREFIX)):
            return None
        names = {below, f"{os.path.dirname(below)}/*"}
        return next((one for one in self.profiles.values() if names & {*one.homes}), None)

    def keep_private(self, folder: str) -> None:
        """From now on, what is saved of this agent's home apart from its brain is private."""
        marker = self._home / _PRIVATE / folder_for(self._home, Path(folder)).name
        if not marker.exists():
            durable.make_folder(marker.parent)
            durable.replace(marker, os.fsencode(folder))

    def private(self) -> list[str]:
        try:
            markers = [one for one in (self._home / _PRIVATE).iterdir() if one.name.isalnum()]
        except FileNotFoundError:
            return []
        return [os.fsdecode(marker.read_bytes()) for marker in markers]

    def declare(self, root: Path, profile: Profile) -> None:
        """From now on, only the brain is recorded in this folder."""
        if self.profile_at(root) != profile:
            folder = folder_for(self._home, root)
            durable.make_folder(folder.parent)
            durable.make_folder(folder)
            durable.replace(folder / _MARKER, profile.agent.encode())
