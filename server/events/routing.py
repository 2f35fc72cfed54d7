"""The workspace that each of a call's paths belongs to."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.events import Event
from agent_time_machine.store.git.repository import checkout_kind
from agent_time_machine.store.home.agent_homes import holds_settings
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.paths import from_folder, is_inside, slashed
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.platform.locating import is_link, relative
from agent_time_machine.store.platform.system import DEVICE_FOLDERS, TEMPORARY_FOLDERS

_LONGEST_PATH = 4096


def real_paths(cwd: str, typed: str) -> list[str]:
    """Where a path is, as the disk spells it, and where a write lands if it is a link."""
    if "\0" in typed or "\0" in cwd or len(typed) + len(cwd) > _LONGEST_PATH:
        return []
    path = os.path.join(cwd, typed)
    if not os.path.isabs(path) or is_inside(os.path.normpath(path), *DEVICE_FOLDERS):
        return []
    folder, name = os.path.split(path)
    if name in ("", ".", ".."):
        return [spelling.real_path(path)]
    path = os.fsdecode(spelling.on_disk(os.fsencode(os.path.join(os.path.realpath(folder), name))))
    # Removing or replacing a link to a folder leaves that folder alone.
    if is_link(path) and not os.path.isdir(path):
        return [
            one for one in (path, spelling.real_path(path)) if not is_inside(one, *DEVICE_FOLDERS)
        ]
    return [path]


class Router:
    """Maps paths to workspaces, for one event."""

    def __init__(self, home: Home, event: Event, workspace: str = "", agent: str = "") -> None:
        self._home = home
        self._registry = home.registry
        self._own_home = spelling.real_path(event.agent_home) if event.agent_home else ""
        self._agent_homes = [*_usual_homes(home), *filter(None, [self._own_home])]
        self._profile = home.profiles.get(agent)
        self._around: dict[str, Path | None] = {}
        start = Path(spelling.real_path(workspace or event.root))
        root = start if workspace else self._project(str(start)) or start
        # None in the home of an agent that has no brain profile.
        self.root = self._brain(str(root)) if self.in_agent_home(str(root)) else root

    def workspace(self, path: str) -> Path | None:
        """The root that records this real path. None if no workspace does."""
        root = self.root
        if is_inside(path, str(self._home.path)):
            return None
        in_project = root and not (
            self._registry.never_scanned(root) or self._registry.brain_at(root)
        )
        if root and in_project and is_inside(path, str(root)):
            return self._worktree(root, path) or root
        if self.in_agent_home(path):
            return self._brain(path, only_if_saved=True) or self._never_scanned_around(path)
        if project := self._project(path):
            return project
        around = self._never_scanned_around(path)
        return None if around != self._home.user_home and self.is_scratch(path) else around

    def beside_brain(self, root: Path, path: str) -> Iterator[str]:
        """What a brain's timeline leaves out of a folder in it, as `settings.json` in the root."""
        profile, below = self._registry.brain_at(root), from_folder(path, str(root))
        own = b"" if below == "." else os.fsencode(below)
        if profile is None or profile.allows(own) or is_link(path):
            return
        if not profile.allows(own, is_dir=True):
            yield path
        elif os.path.isdir(path) and os.access(path, os.R_OK):
            for name in sorted(os.listdir(path)):
                yield from self.beside_brain(root, os.path.join(path, name))

    def keep_settings_private(self, path: str) -> bool:
        """Before a path in no project is saved. Says whether it has any agent's settings."""
        homes = [o for o in self._agent_homes if holds_settings(o, path) or is_inside(o, path)]
        for folder in homes:
            self._home.create()
            self._home.agent_homes.keep_private(folder)
        return bool(homes)

    def _never_scanned_around(self, path: str) -> Path:
        user_home = self._home.user_home
        return user_home if is_inside(path, str(user_home)) else Path(Path(path).anchor)

    def in_agent_home(self, path: str) -> bool:
        """Agents also keep worktrees there, and those are projects like any other."""
        around = next((one for one in self._agent_homes if is_inside(path, one)), None)
        if around is None:
            return False
        project = self._project(path)
        return project is None or not is_inside(str(project.parent), around)

    def _brain(self, path: str, *, only_if_saved: bool = False) -> Path | None:
        """The agent's home around this path, if we know which part of it is worth recording."""
        home = self._home
        for folder in (Path(path), *Path(path).parents):
            if self._registry.never_scanned(folder):
                break
            profile = self._registry.brain_at(folder)
            if profile is None and self._profile and self._is_own_home(folder, self._profile):
                profile = self._profile
                home.create()
                home.agent_homes.declare(folder, profile)
            if profile is not None:
                below = relative(os.fsencode(folder), os.fsencode(path)) or b""
                saved = not only_if_saved or profile.allows(below, is_dir=True)
                return folder if saved and folder.is_dir() else None
        return None

    def _is_own_home(self, folder: Path, profile: Profile) -> bool:
        """A variable or a link may put it anywhere, but a recorded project stays a project."""
        usual = spelling.real_path(self._home.user_home / profile.homes[0])
        return str(folder) == (self._own_home or usual) and not self._registry.find(folder)

    def _project(self, path: str) -> Path | None:
        is_file = is_link(path) or os.path.isfile(path)
        folder = os.path.dirname(path) if is_file else path
        if folder not in self._around:
            self._around[folder] = self._registry.enclosing(Path(folder))
        return self._around[folder]

    @staticmethod
    def _worktree(root: Path, path: str) -> Path | None:
        folder = os.path.dirname(path) if is_link(path) else path
        while len(folder) > len(str(root)):
            if (
                os.path.isfile(f"{folder}/.git")
                and checkout_kind(os.fsencode(folder)) == "worktree"
            ):
                return Path(folder)
            folder = os.path.dirname(folder)
        return None

    def is_scratch(self, path: str) -> bool:
        """In a temporary folder, and not beside a project that lives in one."""
        for temporary in TEMPORARY_FOLDERS:
            if is_inside(path, temporary):
                top = slashed(path)[len(temporary) + 1 :].partition("/")[0]
                return not (top and is_inside(str(self.root), f"{temporary}/{top}"))
        return False


def _usual_homes(home: Home) -> Iterator[str]:
    """The user's home is a real path already, and resolving it again would show in every hook."""
    brains = (profile.homes[0] for profile in home.profiles.values())
    for folder in dict.fromkeys([*(agent.home for agent in agents().values()), *brains]):
        path = str(home.user_home)
        for name in folder.split("/"):
            path = path.rstrip(os.sep) + os.sep + name
            if is_link(path):
                path = spelling.real_path(path)
        yield path
