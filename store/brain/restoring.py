"""Restoring a backup into an agent's home. `incoming` decides what each file becomes.

All is downloaded, decrypted and checked before the preview. Plain files then go through an ordinary
plan, so what they replace is in the local history. What that history never holds in the clear, the
sealed files and the database, is put aside in a folder of the agent's home instead.
"""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from agent_time_machine.store.brain import ancestry, database, incoming, layout, mixed_file
from agent_time_machine.store.brain.backup import find_main
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.finding import Archive, choose_archive
from agent_time_machine.store.brain.incoming import (
    MINE,
    THEIRS,
    Choices,
    Incoming,
    WithoutOurs,
    Write,
)
from agent_time_machine.store.brain.running import refuse_while_running
from agent_time_machine.store.brain.translation import Places, Translation, Whereabouts
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind
from agent_time_machine.store.model.errors import BadInput, StalePlan, WrongKey, writing_in
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import path_text, some_names
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.plans.draft import Draft, Want
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.commits import Files
from agent_time_machine.store.remote.packs import FetchedObjects
from agent_time_machine.store.remote.remotes import Remote

_SHORTEST_PREFIX = 7
_OWN_MESSAGES = "holds conversations that the archive lacks"


class Machine(NamedTuple):
    """What a backup is fitted to."""

    places: Places
    projects: Whereabouts
    without_ours: WithoutOurs


class Restore:
    def __init__(
        self, brain: Brain, key: Key | None, choices: Choices, machine: Machine, *, key_named: bool
    ) -> None:
        self._machine, self.translation = machine, Translation(brain, machine.places, None)
        self.brain = brain
        self._key = key
        self._choices = choices
        self._commits_at_preview = self._journal_commits()
        self._database_stamp: list[tuple[int, int]] = []
        self._from_older_backup = False
        self.files = Incoming(brain, key, choices, machine.without_ours, key_named=key_named)
        self.plain: dict[bytes, Write] = {}
        self.sealed: dict[bytes, Write] = {}
        self.archive: Archive | None = None
        # By its path here, each of the archive's files.
        self._in_archive: dict[bytes, bytes] = {}
        # For each path of the archive that is written: whether it replaces a file.
        self.archived: dict[bytes, bool] = {}
        self.conflicts: dict[bytes, Text] = {}
        self._markers: dict[bytes, Path] = {}
        self.refused: list[bytes] = []
        self.other_archives: list[str] = []
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        self.aside = brain.root / f"before-restore-{stamp}"

    @contextlib.contextmanager
    def downloaded(
        self, remote: Remote, scratch: Path, *, sessions: bool, archive: str | None, at: str | None
    ) -> Iterator[None]:
        """Fetches and checks the backup, and writes nothing in the agent's home."""
        profile = self.brain.profile
        refuse_while_running(self.brain.root, profile)
        if sessions and self._key is None:
            raise WrongKey("The sessions are encrypted.", hint=Hint.GIVE_IDENTITY())
        branches = remote.branches()
        branch, files = find_main(remote, branches, profile)
        has_files = files and (
            layout.ABOUT in files or len(layout.forbidden(profile, files)) < len(files)
        )
        if not (has_files or sessions):
            raise BadInput(
                f"{remote.address} holds no backup of {profile.agent}'s files.",
                hint=Hint.CHECK_AGENT(),
            )
        with contextlib.ExitStack() as stack:
            if sessions:
                chosen, self.other_archives = choose_archive(remote, branches, profile, archive)
                objects = stack.enter_context(remote.fetch(commit := branches[chosen]))
                self.archive = Archive.read(profile, chosen, objects, commit)
            if has_files:
                self._read_files(remote, branch, branches[branch], at)
            else:
                self._follow({}, {})
            if self.archive is not None:
                self._read_archive(self.archive, scratch)
            if unmatched := sorted(self._choices.unmatched):
                raise BadInput(
                    f"This restore has nothing at {some_names(unmatched)}; nothing was written.",
                    hint="Give each path as the plan shows it, from the agent's home.",
                )
            yield

    def _read_files(self, remote: Remote, branch: str, commit: bytes, at: str | None) -> None:
        profile = self.brain.profile
        self._from_older_backup = at is not None
        has_bases = bool(self._commits_at_preview)
        with remote.fetch(commit, history=has_bases or at is not None) as objects:
            tip = ancestry.read_tip(self.brain, objects, branch, commit)
            older = (
                None if at is None else commits.files_in(objects, _find_commit(objects, commit, at))
            )
            self.refused = layout.forbidden(profile, tip.files if older is None else older)
            self.translation = Translation(self.brain, self._machine.places, tip)
            self._follow(tip.files | (older or {}), ancestry.bases(tip))
            self.files.read(objects, tip, older, self.translation)
        self.conflicts |= self.files.conflicts
        for path, write in self.files.writes.items():
            (self.sealed if profile.is_encrypted(path) else self.plain)[path] = write

    def _follow(self, files: Files, bases: Files) -> None:
        names = [*files, *(self.archive.files if self.archive else ())]
        self.translation.follow(names, bases, self._machine.projects)
        self._markers = self.translation.missing_markers(names)

    def _read_archive(self, archive: Archive, scratch: Path) -> None:
        self._in_archive = {self.translation.moved(name): name for name in archive.files}
        for path, name in self._in_archive.items():
            place, side = self._place(path), self._choices.side(path, conflict=False)
            exists = os.path.lexists(place)
            is_database = path == self.brain.profile.database.encode()
            # A transcript that is here may have gone on since its copy was made.
            if side == MINE or (exists and not is_database and side != THEIRS):
                continue
            if not self._is_clear(path):
                continue
            archive.open(name, self._key)
            if is_database:
                side = self._choices.side(path, conflict=True)
                self._database_stamp = database.stamp(place)
                at_risk = exists and side != THEIRS
                if at_risk and database.has_own_messages(place, self._unpacker(path), scratch):
                    self.conflicts |= {} if side == MINE else {path: _OWN_MESSAGES}
                    continue
            self.archived[path] = exists

    def plan(self, tracker: Tracker, title: str) -> Plan:
        """For the plain files. Needs the lock."""
        present = capture(tracker, CaptureRequest(touched=[*self.plain], flush=True)).present
        draft = Draft(tracker, present)
        self._refuse_if_changed(self.plain)
        for path, write in self.plain.items():
            entry = None
            if write.data is not None:
                entry = Entry(Kind.FILE, write.mode, tracker.writer.add(BLOB, write.data))
            draft.want(path, Want(entry, None))
        # A deleted skill's folder goes too, if that leaves it empty.
        emptied, needed = set[bytes](), set[bytes]()
        for path, write in self.plain.items():
            (emptied if write.data is None else needed).update(paths.parents(path))
        for folder in emptied - needed:
            if folder.startswith(self.brain.profile.skills.encode() + b"/"):
                draft.want(folder, Want(None, None))
        plan = draft.finish(title)
        tracker.writer.commit()
        return plan

    @contextlib.contextmanager
    def writing_sealed_and_sessions(self) -> Iterator[None]:
        """Prepares the sealed files and the archive, and puts them in place after the block."""
        brain = self.brain
        refuse_while_running(brain.root, brain.profile)
        self._refuse_if_changed(self.sealed)
        name = brain.profile.database.encode()
        for path, existed in self.archived.items():
            written = path == name and database.stamp(self._place(path)) != self._database_stamp
            if written or os.path.lexists(self._place(path)) != existed:
                raise _stale(path)
        if self._journal_commits() != self._commits_at_preview:
            raise StalePlan(
                "A backup has run since the preview; nothing was written.",
                hint="Run the restore again.",
            )
        with writing_in(brain.root):
            durable.make_folder(brain.root)
            with contextlib.ExitStack() as stack:
                new = None
                if name in self.archived:
                    new = stack.enter_context(
                        _temporary_beside(self._place(name), self._unpacker(name))
                    )
                    database.check_file(new, "The archived database", "Nothing was written.")
                yield
                if new is not None:
                    refuse_while_running(brain.root, brain.profile)
                    database.swap(new, self._place(name), self.aside)
            for path, write in self.sealed.items():
                self._put_sealed(path, write)
            for path in self.archived.keys() - {name}:
                self._put(path, self._unpacker(path))
            for path, project in self._markers.items():
                if self._place(path).parent.is_dir() and not os.path.lexists(self._place(path)):
                    self._put_sealed(path, Write(os.fsencode(project), 0o600, None))

    def adopt(self, missed: Collection[str]) -> None:
        """Records the new merge bases, so that the next backup may build on it, and ends a loss."""
        if (sent := self.files.taken_in(missed)) is not None:
            self.brain.files.keep(sent)
        if self._from_older_backup:
            self.brain.end_loss(Topic.FILES_LOST)
        if self.archived:
            self.brain.end_loss(Topic.SESSIONS_LOST)

    def _journal_commits(self) -> list[bytes]:
        return [sent.commit for sent in self.brain.files.candidates()]

    def _unpacker(self, path: bytes) -> Callable[[IO[bytes]], object]:
        archive = self.archive
        assert archive is not None
        return lambda out: archive.open(self._in_archive[path], self._key, out)

    def _put_sealed(self, path: bytes, write: Write) -> None:
        data = write.data
        if mixed_file.is_mixed(self.brain, path):
            data = mixed_file.with_settings(self.brain, data)
        if data is None:
            durable.link_or_copy(self._place(path), self.aside / os.fsdecode(path))
            self._place(path).unlink()
        else:
            self._put(path, lambda out: out.write(data), write.mode)

    def _put(self, path: bytes, fill: Callable[[IO[bytes]], object], mode: int = 0o600) -> None:
        place = self._place(path)
        if self._is_clear(path):
            for folder in reversed([*paths.parents(path)]):
                durable.make_folder(self._place(folder))
            with _temporary_beside(place, fill) as new:
                new.chmod(mode)
                if place.exists():
                    durable.link_or_copy(place, self.aside / os.fsdecode(path))
                fs.replace(new, place)
            durable.sync(place.parent)

    def _is_clear(self, path: bytes) -> bool:
        if problem := incoming.obstacle(self.brain, path):
            self.conflicts[path] = problem
        return not problem

    def _refuse_if_changed(self, writes: dict[bytes, Write]) -> None:
        for path, write in writes.items():
            now = incoming.content_at(self.brain, path)
            if (now.data if now else None) != write.replaces:
                raise _stale(path)

    def _place(self, path: bytes) -> Path:
        return incoming.place_of(self.brain, path)


def _find_commit(objects: FetchedObjects, commit: bytes, prefix: str) -> bytes:
    while commit and len(prefix) >= _SHORTEST_PREFIX:
        if commit.hex().startswith(prefix.lower()):
            return commit
        commit = commits.parse(objects, commit).parent
    raise BadInput(
        f"{prefix[:50]!r} is not a commit of this backup.",
        hint=f"Give {_SHORTEST_PREFIX} or more digits of one, as `git log` there shows it.",
    )


@contextlib.contextmanager
def _temporary_beside(place: Path, fill: Callable[[IO[bytes]], object]) -> Iterator[Path]:
    """A synced temporary file, ready to be renamed. It replaces one that a kill left behind."""
    temporary = place.with_name(f".{place.name[:200]}.tm-restore.tmp")
    temporary.unlink(missing_ok=True)
    try:
        with os.fdopen(durable.create(temporary), "wb") as out:
            fill(out)
            out.flush()
            durable.sync_file(out.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def _stale(path: bytes) -> StalePlan:
    return StalePlan(
        f"{path_text(path)} has changed since the preview; nothing was written.",
        hint="Run the restore again.",
    )
