"""Which folder each timeline belongs to, and which workspace a folder belongs to."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.agent_homes import AgentHomes
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.platform import durable, mounts
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.platform.spelling import on_disk
from agent_time_machine.store.platform.stamps import born_ns, changed_ns, inode_of

# In a workspace's folder.
RECORD, STORE, LOCK = "workspace.json", "store", "lock"
# Nothing else says which folder a timeline is of, so it is written twice.
_SPARE = "workspace.spare.json"
_MARKERS = (".git", ".jj", ".hg")


class Registration(NamedTuple):
    id: str
    path: str
    inode: int = 0
    # When the folder was made. Inodes are reused at once, so the number alone proves nothing.
    born_ns: int = 0
    # When another folder was first seen at this path.
    replaced_at: float = 0.0
    # Set on a timeline that was pulled. It is read-only, and its path is a folder of ours.
    origin: str = ""
    # The mount point and the id of the file system that the folder was last seen on, if known.
    mount: str = ""
    file_system: int = 0
    # The path whose settings apply here too: a worktree's main checkout, or a fork's source.
    parent: str = ""
    # Of a fork: its source's id, the point there that it began from, and its first snapshot.
    fork_source: str = ""
    fork_point: str = ""
    fork_seq: int = 0


class Registry:
    def __init__(self, folder: Path, user_home: Path, agent_homes: AgentHomes) -> None:
        self.folder = folder
        self._agent_homes = agent_homes
        self._never_scanned = {str(folder) for folder in (user_home, *user_home.parents)}
        self._cached: tuple[int, list[Registration]] | None = None

    def all(self) -> list[Registration]:
        try:
            stamp = os.stat(self.folder).st_mtime_ns
        except FileNotFoundError:
            return []
        cached = self._cached
        if cached is None or cached[0] != stamp:
            names = [name for name in sorted(os.listdir(self.folder)) if name.isalnum()]
            found = [r for name in names if (r := self._read(name, RECORD))]
            # A second change in the same clock tick would leave the stamp as it is.
            settled = time.time_ns() - stamp > 20_000_000
            self._cached = cached = (stamp if settled else -1, found)
        return cached[1]

    def find(self, root: Path) -> Registration | None:
        """The timeline of this very folder, following it if it was moved here."""
        everything, path = self.all(), str(root)
        if pulled := [known for known in everything if known.origin and known.path == path]:
            return pulled[0]
        known = [known for known in everything if not known.origin]
        here = next((r for r in known if r.path == path), None)
        inode = inode_of(root)
        if not inode or (here is not None and here.inode == inode):
            return here
        for moved in known:
            # Where case is ignored, `Shop` is still there after it was renamed to `shop`.
            if moved.inode == inode and (spelt := on_disk(bytes(root))) == on_disk(
                os.fsencode(moved.path)
            ):
                return moved._replace(path=os.fsdecode(spelt))
            arrived = moved.inode == inode and inode_of(moved.path) != inode
            if arrived and moved.born_ns and moved.born_ns == born_ns(root):
                return moved._replace(path=str(root), mount="")
        return here

    def register(
        self, root: Path, prepare: Callable[[Path], None], parent: str = ""
    ) -> Registration:
        """Find or make this folder's timeline. `prepare` fills a new timeline's folder."""
        with file_lock(self.folder.parent / "registry.lock", 30):
            self._cached = None
            found = self.find(root)
            if found is None:
                found = Registration(os.urandom(8).hex(), str(root), *identity(root), parent=parent)
                durable.make_folder(self.folder / found.id)
                prepare(self.folder / found.id)
            found = found if found.mount else with_mount(found)
            self.save(found)  # The workspace exists from this line on.
        return found

    def register_pulled(
        self, origin: str, path: Path, prepare: Callable[[Path], None]
    ) -> Registration:
        """Find or make the timeline that came from there. A taken `path` gets a suffix."""
        with file_lock(self.folder.parent / "registry.lock", 30):
            self._cached = None
            found = next((known for known in self.all() if known.origin == origin), None)
            if found is None:
                new = os.urandom(8).hex()
                found = Registration(new, f"{path}-{new[:4]}" if self.find(path) else str(path))
                durable.make_folder(self.folder / new)
                prepare(self.folder / new)
                self.save(found := found._replace(origin=origin))
        return found

    def save(self, registration: Registration) -> None:
        fields = registration._asdict()
        del fields["id"]
        # Passing through the shared folder changes its stamp, which tells other processes.
        folder, record = self.folder / registration.id, json.dumps(fields).encode()
        durable.replace(folder / _SPARE, record, synced=False, scratch=self.folder)
        durable.replace(folder / RECORD, record, scratch=self.folder)
        self._cached = None

    def ancestors(self, parent: str) -> list[str]:
        """This path, its own `parent`, and so on."""
        parents, found = {known.path: known.parent for known in self.all()}, []
        while parent and parent not in found:
            found.append(parent)
            parent = parents.get(parent, "")
        return found

    def spare(self, workspace_id: str) -> Registration | None:
        return self._read(workspace_id, _SPARE)

    def is_unmounted(self, known: Registration) -> bool:
        """Whether the folder is missing or empty only because its disk is not there."""
        if known.origin or known.mount == "/" or inode_of(known.path) == known.inode:
            return False
        try:
            with os.scandir(known.path) as entries:
                if any(entries):
                    return False
            if not known.mount:
                # An empty folder that was there before the recorded one was is its mount point.
                recorded = os.stat(self.folder / known.id / RECORD).st_mtime_ns
                return changed_ns(known.path, follow=True) < recorded
        except OSError:
            pass
        if not known.mount:
            return False
        return not Path(mounts.mount_point(Path(known.path))).is_relative_to(known.mount)

    def never_scanned(self, root: Path) -> bool:
        return str(root) in self._never_scanned or str(root) == root.anchor

    def brain_at(self, root: Path) -> Profile | None:
        """Whose home this is, if it is an agent's."""
        return self._agent_homes.profile_at(root)

    def enclosing(self, start: Path) -> Path | None:
        """The nearest folder upward that is recorded or is a checkout."""
        submodule = None
        for folder in (start, *start.parents):
            if self.never_scanned(folder):
                break
            if (brain := self.brain_at(folder)) is not None:
                # A project kept in an agent's home is not recorded with it, so is no part of it.
                below = b"/".join(map(os.fsencode, start.relative_to(folder).parts))
                return folder if brain.allows(below, is_dir=True) else submodule
            if self.find(folder):
                return folder
            if any(os.path.lexists(f"{folder}/{marker}") for marker in _MARKERS):
                from agent_time_machine.store.git.repository import checkout_kind

                if checkout_kind(os.fsencode(folder)) != "submodule":
                    return folder
                submodule = folder
        return submodule

    def _read(self, name: str, record: str) -> Registration | None:
        try:
            fields = json.loads(durable.read(self.folder / name / record))
            return Registration(name, **{k: fields[k] for k in Registration._fields if k in fields})
        except (OSError, ValueError, TypeError):
            return None  # Still being made, or damaged: `tm doctor` tells them apart.


def with_mount(known: Registration) -> Registration:
    """With the file system that its folder is on now."""
    mount = mounts.mount_point(Path(known.path))
    return known._replace(mount=mount, file_system=mounts.file_system_id(mount))


def identity(root: Path) -> tuple[int, int]:
    return inode_of(root), born_ns(root)
