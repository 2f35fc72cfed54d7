"""One workspace's timeline, opened for reading. Writing goes through `recording.tracker`."""

from __future__ import annotations

import os
from pathlib import Path

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import STORE, Registration
from agent_time_machine.store.home.settings import Settings, follow_move
from agent_time_machine.store.ledger.changes import Changes
from agent_time_machine.store.ledger.connection import Connection
from agent_time_machine.store.ledger.facts import Facts
from agent_time_machine.store.ledger.formers import Formers
from agent_time_machine.store.ledger.log import Log
from agent_time_machine.store.ledger.plans import Plans
from agent_time_machine.store.ledger.runs import Runs
from agent_time_machine.store.ledger.snapshots import Snapshots
from agent_time_machine.store.model.errors import BadInput, NotRecorded, writing_in
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.objects import siblings
from agent_time_machine.store.objects.database import Database
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.platform import descriptors, mounts

LEDGER = "ledger.db"


class Workspace:
    def __init__(self, home: Home, registration: Registration) -> None:
        descriptors.raise_limit()
        self.home = home
        self.id = registration.id
        self.root = Path(registration.path)
        self.origin = registration.origin
        self._opened_as = registration
        self.folder = home.registry.folder / self.id
        self.sql = Connection(self.folder / LEDGER)
        self.snapshots = Snapshots(self.sql)
        self.changes = Changes(self.sql)
        self.formers = Formers(self.sql)
        self.runs = Runs(self.sql)
        self.plans = Plans(self.sql)
        self.facts = Facts(self.sql)
        self.log = Log(self.sql)
        self.objects = Database(self.folder / STORE, self.log.find)
        self.trees = Trees(self.objects.read)

    @classmethod
    def open(cls, home: Home, root: Path) -> Workspace:
        registration = home.registry.find(root)
        if registration is None:
            around = home.registry.enclosing(root.parent)
            recorded = around is not None and home.registry.find(around)
            raise NotRecorded(
                f"Nothing has been recorded in {root}.",
                hint=f"It lies in the workspace {around}; name that one."
                if recorded
                else Hint.START_RECORDING(),
            )
        return cls(home, registration)

    @property
    def registration(self) -> Registration:
        for registration in self.home.registry.all():
            if registration.id == self.id:
                return registration
        raise NotRecorded(f"The timeline of {self.root} was erased.", hint=Hint.START_AGAIN())

    def settings(self) -> Settings:
        known = self._opened_as
        if known.parent:  # Which may have moved since.
            known = next((one for one in self.home.registry.all() if one.id == self.id), known)
        return self.home.settings_of(known)

    def close(self) -> None:
        self.objects.close()
        self.sql.close()


def register(home: Home, root: Path, *, fork_of: Workspace | None = None) -> Registration:
    """Find or make a folder's timeline.

    A new one shares the objects and settings of `fork_of`, or else of its repository's checkouts.
    """
    found = home.registry.find(root)
    if found is not None and found in home.registry.all():
        return found
    if found is None:
        if not root.is_dir():
            raise BadInput(
                f"{root} is not a folder, and was never recorded.",
                hint=Hint.SEE_WORKSPACES(),
            )
        if root.is_relative_to(home.path):
            raise BadInput(
                f"{root} is part of the store in {home.path}, which never records itself.",
                hint="Run this in a project, or point TM_HOME at a folder of its own.",
            )
        home.config()  # A broken setting is refused before anything is written.
        home.create()
    with writing_in(home.path):
        for known in home.registry.all():
            if found and known.id == found.id and known.path != found.path:
                # First, so that what it excluded is never read at the new place.
                follow_move(home.config_file, home.user_home, known.path, found.path)
                for child in [one for one in home.registry.all() if one.parent == known.path]:
                    home.registry.save(child._replace(parent=found.path))
        parent = str(fork_of.root) if fork_of else siblings.main_checkout(root)
        registration = home.registry.register(root, prepare_folder, parent)
        if fork_of is not None and not fork_of.origin:
            siblings.join_source(home, registration, fork_of.registration)
        else:
            siblings.join_worktrees(home, [registration])
    return registration


def prepare_folder(folder: Path) -> None:
    Database.create(folder / STORE)
    Connection.create(folder / LEDGER)


def disk_usage(folder: str | Path) -> int:
    """The space that a folder of ours takes, in bytes."""
    total = 0
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    total += mounts.space_taken(entry.stat(follow_symlinks=False))
                except FileNotFoundError:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    total += disk_usage(entry.path)
    except FileNotFoundError:
        pass
    return total
