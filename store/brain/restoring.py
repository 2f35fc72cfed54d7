"""From a remote back into an agent's home. It adds and replaces, and never deletes.

All is downloaded, decrypted and checked before the preview. Plain files then go through an ordinary
plan, so what they replace is in the local history. What that history never holds in the clear, the
sealed files and the database, is put aside in a folder of the agent's home instead.
"""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from agent_time_machine.store import durable, paths
from agent_time_machine.store.brain import database, layout
from agent_time_machine.store.brain.backup import find_main
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.finding import Archive, choose_archive
from agent_time_machine.store.brain.running import refuse_while_running
from agent_time_machine.store.errors import BadInput, StalePlan, WrongKey
from agent_time_machine.store.home import cannot_write
from agent_time_machine.store.model import Entry, Kind
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.paths import path_text
from agent_time_machine.store.plans.draft import Draft, Want
from agent_time_machine.store.plans.plan import Plan
from agent_time_machine.store.recording.capture import Occasion, capture
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.commits import EXECUTABLE
from agent_time_machine.store.remote.memory import Sent
from agent_time_machine.store.remote.packs import Objects
from agent_time_machine.store.remote.remotes import Remote
from agent_time_machine.store.sealing import Key

_SHORTEST_PREFIX = 7


class Write(NamedTuple):
    data: bytes
    mode: int
    # What the path held at the preview, if anything.
    replaces: bytes | None


class Restore:
    def __init__(self, brain: Brain, key: Key | None) -> None:
        self.brain = brain
        self._key = key
        self.base: Sent | None = None
        self.plain: dict[bytes, Write] = {}
        self.sealed: dict[bytes, Write] = {}
        self.archive: Archive | None = None
        # For each path of the archive that is written: whether it replaces a file.
        self.archived: dict[bytes, bool] = {}
        self.conflicts: dict[bytes, str] = {}
        self.refused: list[bytes] = []
        self.locked: list[bytes] = []
        self.other_archives: list[str] = []
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        self.aside = brain.root / f"before-restore-{stamp}"

    def read_files(self, remote: Remote, branch: str, commit: bytes, at: str | None) -> None:
        profile = self.brain.profile
        with remote.fetch(commit, history=at is not None) as objects:
            files = commits.files_in(objects, commit)
            self.base = Sent(branch, commit, time.time(), files, {})
            if at is not None:
                files = commits.files_in(objects, _older(objects, commit, at))
            self.refused = layout.forbidden(profile, files)
            for name, file in layout.brain_part(files).items():
                path = layout.source_of(profile, name)
                if path is None or name in self.refused:
                    continue
                data = objects.read(file.oid)
                if path != name:
                    if self._key is None:
                        self.locked.append(path)
                        continue
                    data = self._key.unseal(data, path_text(name))
                write = self._write(path, data, file.mode == EXECUTABLE)
                if write is not None:
                    (self.plain if path == name else self.sealed)[path] = write

    def read_archive(self, archive: Archive) -> None:
        self.archive = archive
        for path in archive.files:
            exists = os.path.lexists(self._place(path))
            # A transcript that is here is at least as long as its copy.
            if exists and path != self.brain.profile.database.encode():
                continue
            if self._is_clear(path):
                archive.open(path, self._key)
                self.archived[path] = exists

    def plan(self, tracker: Tracker, title: str) -> Plan:
        """For the plain files. Needs the lock."""
        present = capture(tracker, Occasion(touched=[*self.plain], flush=True)).present
        draft = Draft(tracker, present)
        for path, write in self.plain.items():
            if self._held_by(path) != write.replaces:
                raise _stale(path)
            entry = Entry(Kind.FILE, write.mode, tracker.writer.add(BLOB, write.data))
            draft.want(path, Want(entry, None))
        plan = draft.finish(title)
        tracker.writer.commit()
        return plan

    @contextlib.contextmanager
    def the_rest(self) -> Iterator[None]:
        """Readies the sealed files and the archive, and puts them in place after the block."""
        brain = self.brain
        refuse_while_running(brain.root, brain.profile)
        for path, write in self.sealed.items():
            if self._held_by(path) != write.replaces:
                raise _stale(path)
        name = brain.profile.database.encode()
        try:
            durable.make_folder(brain.root)
            with contextlib.ExitStack() as stack:
                new = None
                if name in self.archived:
                    new = stack.enter_context(_beside(self._place(name), self._unpacking(name)))
                    database.check_file(new, "The archived database", "Nothing was written.")
                yield
                if new is not None:
                    refuse_while_running(brain.root, brain.profile)
                    database.swap(new, self._place(name), self.aside)
            for path, write in self.sealed.items():
                self._put(path, lambda out, data=write.data: out.write(data))  # type: ignore[misc]
            for path in self.archived.keys() - {name}:
                self._put(path, self._unpacking(path))
        except OSError as error:
            raise cannot_write(brain.root, error) from error

    def adopt(self) -> None:
        """The branch is now known here, so the next backup may follow on from it."""
        if self.base is not None and not (self.conflicts or self.locked):
            self.brain.files.keep(self.base)

    def _unpacking(self, path: bytes) -> Callable[[IO[bytes]], object]:
        archive = self.archive
        assert archive is not None
        return lambda out: archive.open(path, self._key, out)

    def _put(self, path: bytes, fill: Callable[[IO[bytes]], object]) -> None:
        place = self._place(path)
        if self._is_clear(path):
            for folder in reversed([*paths.parents(path)]):
                durable.make_folder(self._place(folder))
            with _beside(place, fill) as new:
                if place.exists():
                    database.put_aside(place, self.aside / os.fsdecode(path))
                os.replace(new, place)
            durable.sync(place.parent)

    def _write(self, path: bytes, data: bytes, executable: bool) -> Write | None:
        if not self._is_clear(path):
            return None
        held, mode = self._held_by(path), 0o700 if executable else 0o600
        if held is not None:
            now = stat.S_IMODE(self._place(path).stat().st_mode)
            mode = now if bool(now & 0o100) == executable else mode
            if (held, now) == (data, mode):
                return None
        return Write(data, mode, held)

    def _is_clear(self, path: bytes) -> bool:
        """Whether a file can be written there without following a link or removing a folder."""
        for part in (path, *filter(None, paths.parents(path))):
            try:
                mode = os.lstat(self._place(part)).st_mode
            except (FileNotFoundError, NotADirectoryError):
                continue
            if not (stat.S_ISREG if part == path else stat.S_ISDIR)(mode):
                kind = "a symlink" if stat.S_ISLNK(mode) else "something of another kind"
                self.conflicts[path] = f"{kind} stands at {path_text(part)}"
                return False
        return True

    def _held_by(self, path: bytes) -> bytes | None:
        try:
            return self._place(path).read_bytes()
        except FileNotFoundError:
            return None

    def _place(self, path: bytes) -> Path:
        return self.brain.root / os.fsdecode(path)


@contextlib.contextmanager
def prepared(
    brain: Brain,
    remote: Remote,
    key: Key | None,
    *,
    sessions: bool,
    archive: str | None,
    at: str | None,
) -> Iterator[Restore]:
    """Writes nothing in the agent's home."""
    refuse_while_running(brain.root, brain.profile)
    if sessions and key is None:
        raise WrongKey("The sessions are encrypted.", hint="Name the key with --identity FILE.")
    restore, branches = Restore(brain, key), remote.branches()
    branch, files = find_main(remote, branches, brain.profile)
    if files and (
        layout.ABOUT in files or len(layout.forbidden(brain.profile, files)) < len(files)
    ):
        restore.read_files(remote, branch, branches[branch], at)
    elif not sessions:
        raise BadInput(
            f"{remote.address} holds no backup of {brain.profile.agent}'s files.",
            hint="Check the address and --agent.",
        )
    if not sessions:
        yield restore
        return
    branch, restore.other_archives = choose_archive(remote, branches, brain.profile, archive)
    with remote.fetch(branches[branch]) as objects:
        restore.read_archive(Archive.read(brain.profile, branch, objects, branches[branch]))
        yield restore


def _older(objects: Objects, commit: bytes, prefix: str) -> bytes:
    while commit and len(prefix) >= _SHORTEST_PREFIX:
        if commit.hex().startswith(prefix.lower()):
            return commit
        commit = commits.parse(objects, commit).parent
    raise BadInput(
        f"{prefix[:50]!r} is not a commit of this backup.",
        hint=f"Give {_SHORTEST_PREFIX} or more digits of one, as `git log` there shows it.",
    )


@contextlib.contextmanager
def _beside(place: Path, fill: Callable[[IO[bytes]], object]) -> Iterator[Path]:
    """A whole, synced file, ready to be renamed. One that a kill left is written over."""
    temporary = place.with_name(f".{place.name[:200]}.tm-restore.tmp")
    temporary.unlink(missing_ok=True)
    try:
        with os.fdopen(durable.create(temporary), "wb") as out:
            fill(out)
            out.flush()
            os.fsync(out.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def _stale(path: bytes) -> StalePlan:
    return StalePlan(
        f"{path_text(path)} has changed since the preview; nothing was written.",
        hint="Run the restore again.",
    )
