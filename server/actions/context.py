"""Where an action runs: the home, the workspace, and the way to the recorder."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.messages import error_text, worded
from agent_time_machine.resources.readers import Reader
from agent_time_machine.server.operations.requests import Answer, CatchUp, Request
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.server.runtime.environment import find_home, real_path, recorder_wanted
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import BadInput, Busy, CannotWrite, NotRecorded
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import path_bytes
from agent_time_machine.store.model.places import Reach
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.platform.locating import locate, locate_anywhere, relative

if TYPE_CHECKING:
    from agent_time_machine.store.workspace import Workspace

MOST_PATHS = 10_000


class Context:
    """Safe to share between threads. Those made by `at` and `rooted` close with their source."""

    def __init__(self, home: Home, root: Path, base: Path, recorder: RecorderClient) -> None:
        self.home = home
        self.root = root
        # Typed paths are relative to this folder.
        self.base = base
        self.recorder = recorder
        # Warnings and hints are worded for this reader.
        self.reader = Reader.TERMINAL
        # Where a plan's parts in other workspaces may be planned, read and applied.
        self.reach: Reach = None
        # The reader asks again at every change. Recording for it would cut a running call's work
        # into pieces, each of which is a change.
        self.is_following = False
        # What the MCP client that asks calls itself.
        self.client = ""
        self._opened: dict[Path, Workspace] = {}
        self._lock = threading.Lock()

    @classmethod
    def open(cls, home: str | None = None, directory: str | None = None) -> Context:
        found = find_home(home)
        recorder = RecorderClient(found, use_recorder=recorder_wanted())
        if directory is not None:
            root = real_path(directory)
            return cls(found, root, root, recorder)
        here = _current_folder()
        return cls(found, found.registry.enclosing(here) or here, here, recorder)

    def at(self, folder: Path) -> Context:
        """The workspace that holds this folder."""
        return self.of(self.home.registry.enclosing(folder) or folder)

    def of(self, root: Path) -> Context:
        """The workspace whose root this is."""
        derived = Context(self.home, root, root, self.recorder)
        derived._opened, derived._lock = self._opened, self._lock
        derived.reader, derived.reach, derived.client = self.reader, self.reach, self.client
        return derived

    def rooted(self) -> Context:
        """The same workspace, with typed paths relative to its root."""
        return self.of(self.root)

    def read_by(self, reader: Reader) -> Context:
        """The same workspace, with warnings and hints worded for this reader."""
        derived = self.rooted()
        derived.base, derived.reader = self.base, reader
        return derived

    @property
    def workspace(self) -> Workspace:
        """The timeline, for reading. Raises `NotRecorded` if there is none."""
        # A command that only asks the recorder, as `tm snapshot` does, never loads the store.
        from agent_time_machine.store.workspace import Workspace

        with self._lock:
            known = self._opened.get(self.root)
            if known is None or known.sql.replaced():
                known = self._opened[self.root] = Workspace.open(self.home, self.root)
            return known

    @property
    def root_text(self) -> str:
        """The root as results spell it."""
        return valid_text(str(self.root))

    @property
    def recorded(self) -> bool:
        return self.home.registry.find(self.root) is not None

    @property
    def pulled(self) -> bool:
        registration = self.home.registry.find(self.root)
        return registration is not None and bool(registration.origin)

    def path(self, typed: str) -> bytes:
        """A typed path, relative to the workspace."""
        return self._spelt(locate(self.root, self.base, path_bytes(typed)))

    def paths(self, typed: Iterable[str], *, anywhere: bool = False) -> list[bytes]:
        """With `anywhere`, one outside the workspace is no error, and begins with `../`."""
        if len(typed := [*typed]) > MOST_PATHS:
            raise BadInput(
                f"That is {len(typed):,} paths, and one request can name {MOST_PATHS:,}.",
                hint="Name their folders instead.",
            )
        find = locate_anywhere if anywhere else locate
        found = (find(self.root, self.base, path_bytes(one)) for one in typed)
        return list(dict.fromkeys(map(self._spelt, found)))

    def _spelt(self, path: bytes) -> bytes:
        """As on disk, unless the timeline has a file that was spelt just so before a rename."""
        root = os.fsencode(self.root)
        spelt = relative(root, spelling.on_disk(os.path.join(root, path))) or path
        if spelt == path or not self.recorded:
            return spelt
        return path if path in self.workspace.changes.paths_holding(path) else spelt

    def ask(self, request: Request[Answer], progress: Progress | None = None) -> Answer:
        """Have the workspace's writer carry out a request."""
        return self.recorder.ask(request, self.root, progress)

    def worded(self, text: Text) -> str:
        return worded(text, self.reader)

    def catch_up(self, paths: Iterable[bytes] = (), *, flush: bool = True) -> list[str]:
        """Record what is new before reading. Returns warnings if that could not be done.

        Without `flush`, what a running call has changed so far waits for that call's end.
        """
        if self.is_following or not self.recorded or self.pulled:
            return []
        try:
            return [*map(self.worded, self.ask(CatchUp(paths=[*paths], flush=flush)))]
        except (Busy, CannotWrite) as error:
            return [f"The newest changes are not recorded yet. {error_text(error, self.reader)}"]

    def version(self) -> tuple[int, ...] | None:
        """Differs whenever the timeline or its plans do."""
        try:
            workspace = self.workspace
        except NotRecorded:
            return None
        workspace.objects.release_packs()  # A server asks this every few seconds.
        latest = workspace.snapshots.latest()
        ended = workspace.runs.last_end()
        return hash((latest, ended, workspace.snapshots.count())), workspace.plans.version()

    def close(self) -> None:
        with self._lock:
            while self._opened:
                self._opened.popitem()[1].close()
        self.recorder.close()

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _current_folder() -> Path:
    with contextlib.suppress(FileNotFoundError):
        return Path(os.fsdecode(spelling.on_disk(os.getcwdb())))
    # The current folder was deleted. `tm restore` must still work there, and $PWD still names it.
    remembered = os.environ.get("PWD", "")
    if not os.path.isabs(remembered):
        raise BadInput(
            "The current folder no longer exists.",
            hint=Hint.NAME_THE_WORKSPACE(),
        )
    return Path(spelling.real_path(remembered))
