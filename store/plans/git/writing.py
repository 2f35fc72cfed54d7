"""Carrying out a plan's git step.

In each git directory the order is: its own files, the objects, the refs, the index. So a ref never
leads to what is not there. Every item is compared and swapped under git's own lock, and one that is
as wanted already is passed over, so the step can be run again after a kill.
"""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from agent_time_machine.store.git import locks
from agent_time_machine.store.git.errors import GitLocked, RefMoved
from agent_time_machine.store.git.index import update_index
from agent_time_machine.store.git.refs import LogEntry, RefStore, RefUpdate, create_ref_storage
from agent_time_machine.store.git.refs_model import HEAD, STASH
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, alike
from agent_time_machine.store.model.errors import writing_in
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.plans.git import worktrees
from agent_time_machine.store.plans.sealed import Opener
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.platform.reading import read_or_empty
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.credentials import WorkspaceKeeper, identity, is_masked
from agent_time_machine.store.repositories.needed import compared
from agent_time_machine.store.repositories.objects import Objects, object_path
from agent_time_machine.store.repositories.reading import DirReader, read_pointer
from agent_time_machine.store.repositories.state import (
    LINK,
    GitDir,
    States,
    changed_files,
    resolve,
    target_of,
)

_ALWAYS_RESPECTED = (b"index", HEAD, b"packed-refs", b"reftable/tables.list")
# A path, and whether what is there is as expected, and whether it is as wanted.
_Item = tuple[bytes, bool, bool]


class GitWriter:
    def __init__(self, tracker: Tracker, plan_id: str, plan: Plan) -> None:
        workspace, rules, batch = tracker.workspace, tracker.rules, tracker.writer.batch
        step = plan.git
        assert step is not None
        self._gaps = dict(plan.gaps)
        # A git directory that is not named `.git` is a folder like any other too.
        self._go_as_files = {one.path for one in plan.steps if one.wanted is None}
        self._moves = [change for change in step.changes if change.is_move]
        self._id = plan_id.encode()
        self._states = states = States(batch.read)
        self._objects = Objects(
            workspace.home, rules.root, WorkspaceKeeper(workspace, rules, batch.read)
        )
        self._absolute = self._objects.absolute
        self._reader = DirReader(states, batch.add, rules)
        self._opener = Opener(workspace, batch.read)
        self._expected, self._wanted = old, new = states.get(step.expected), states.get(step.wanted)
        sides = ((p, old.dirs.get(p), new.dirs.get(p)) for p in sorted({*old.dirs, *new.dirs}))
        self._compared = functools.partial(compared, self._objects, states, new)
        self._dirs = [(place, one, two) for place, one, two in sides if one != two]
        every = {*old.pointers, *new.pointers}
        self._pointers = sorted(p for p in every if old.pointers.get(p) != new.pointers.get(p))

    def stale(self, *, is_begun: bool) -> bytes | None:
        """The path of something that is neither as the plan expects nor as it wants."""
        moved = (path for path, expected, wanted in self._items() if not (expected or wanted))
        return next(chain(moved, () if is_begun else self._moved_heads()), None)

    def check(self) -> None:
        """Raises if a git is at work, or if a saved file cannot be read. Nothing is written."""
        deadline = time.monotonic() + locks.PATIENCE_SECONDS
        while held := next(filter(os.path.lexists, self._lock_files()), None):
            if time.monotonic() > deadline:
                raise GitLocked(held)
            time.sleep(0.01)
        for _, old, new in self._dirs:
            for entry in chain.from_iterable(changed_files(old, new).values()):
                if entry and entry.is_content:
                    self._open(entry)
            if new:
                with self._compared(old if _same_kind(old, new) else None, new) as both:
                    both.check_credentials(self._is_named_gap(new))

    def remove(self) -> None:
        """Comes before the workspace's files, so that a folder around a `.git` can go too."""
        for path in self._pointers:
            if path not in self._wanted.pointers and self._pointer(path) is not None:
                fs.unlink(self._absolute(path))
        for place, old, new in (one for one in self._dirs if one[0] not in self._go_as_files):
            if old and not _same_kind(old, new) and _same_kind(old, self._live(place, old)):
                # In one rename, so that git never finds half a repository.
                fs.rename(self._absolute(place), self._temporary(place))
                durable.sync(os.fsdecode(os.path.dirname(self._absolute(place))))
                durable.remove_tree(self._temporary(place))

    def write(self) -> None:
        for change in self._moves:
            worktrees.move(change.old, change.new, self._absolute(change.git_dir))
        # A worktree's directory comes after the one that it shares.
        for place, old, new in sorted(self._dirs, key=lambda one: self._common(one[0]) != one[0]):
            if new is not None:
                with contextlib.suppress(RefMoved):  # `unfinished` names it.
                    self._write_dir(place, old if _same_kind(old, new) else None, new)
        for path in self._pointers:
            text = self._wanted.pointers.get(path)
            if text is not None and self._pointer(path) == self._expected.pointers.get(path):
                os.makedirs(folder := os.path.dirname(self._absolute(path)), exist_ok=True)
                _write_pointer(waiting := self._temporary(path), text)
                fs.replace(waiting, self._absolute(path))
                durable.sync(os.fsdecode(folder))

    def unfinished(self) -> list[bytes]:
        """Reads git again, and gives what is not as wanted."""
        return [*dict.fromkeys(path for path, _, wanted in self._items() if not wanted)]

    def sweep(self) -> None:
        """Clear away what a kill left: our locks, and a directory that was being removed."""
        for place, _, _ in self._dirs:
            durable.remove_tree(self._temporary(place), ignore_errors=True)
            locks.remove_own_locks(self._absolute(place), self._absolute(self._common(place)))
        for path in self._pointers:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                fs.unlink(self._temporary(path))

    def _is_named_gap(self, git_dir: GitDir) -> Callable[[bytes], bool]:
        return lambda oid: object_path(git_dir, oid) in self._gaps

    def _open(self, entry: Entry) -> bytes:
        return b"".join(self._opener(entry))

    def _common(self, place: bytes) -> bytes:
        return (self._wanted.dirs.get(place) or self._expected.dirs[place]).common

    def _temporary(self, place: bytes) -> bytes:
        return self._absolute(paths.join(paths.split(place)[0], b".tm-%s.git.tmp" % self._id))

    def _live(self, place: bytes, like: GitDir) -> GitDir | None:
        if not os.path.isdir(path := self._absolute(place)) or os.path.islink(path):
            return None
        states = self._expected, self._wanted
        stash = tuple(one for s in states if place in s.dirs for one in s.dirs[place].stash)
        known = like._replace(stash=stash)
        return self._reader.read(path, self._absolute(like.common), known, False).git_dir

    def _pointer(self, path: bytes) -> bytes | None:
        return read_pointer(self._absolute(path))

    def _items(self) -> Iterator[_Item]:
        for change in self._moves:
            has_arrived = os.path.lexists(change.new + b"/.git")
            yield change.path, has_arrived or not os.path.lexists(change.new), has_arrived
        for path in self._pointers:
            now = self._pointer(path)
            was, wanted = (one.pointers.get(path) for one in (self._expected, self._wanted))
            yield path, now == was, now == wanted
        for place, old, new in self._dirs:
            like = new or old
            assert like is not None
            live = self._live(place, like)
            if old and not _same_kind(old, new) and (new is None or _same_kind(old, live)):
                yield place, live is not None and live.holds_the_same(old), live is None
            elif new and old and live is None and _same_kind(old, new):
                yield place, False, False
            elif new:
                yield from self._dir_items(place, old if _same_kind(old, new) else None, new, live)

    def _dir_items(
        self, place: bytes, old: GitDir | None, new: GitDir, live: GitDir | None
    ) -> Iterator[_Item]:
        states, now = self._states, live or new.emptied()
        refs = states.refs(now)
        for name, (was, wanted) in states.changed_refs(old, new).items():
            yield paths.join(place, name), refs.get(name) == was, refs.get(name) == wanted
        if (stash := old.stash if old else ()) != new.stash:
            yield paths.join(place, STASH), now.stash == stash, now.stash == new.stash
        off_old, off_new = states.changed_entries(old, now), states.changed_entries(new, now)
        for path in states.changed_entries(old, new):
            yield paths.join(place, b"index"), path not in off_old, path not in off_new
        for name, sides in changed_files(old, new).items():
            found = now.files.get(name)
            yield paths.join(place, name), alike(found, sides[0]), self._is(found, sides[1])

    def _is(self, found: Entry | None, wanted: Entry | None) -> bool:
        """A credential may have been sealed to an older key."""
        if alike(found, wanted) or not (found and wanted and found.mark and wanted.mark):
            return alike(found, wanted)
        return found.is_content and wanted.is_content and self._open(found) == self._open(wanted)

    def _moved_heads(self) -> Iterator[bytes]:
        """What is staged goes with one commit, and no branch moves under a new checkout."""
        states, expected, wanted = self._states, self._expected, self._wanted
        changed = {place for place, old, new in self._dirs if old and _same_kind(old, new)}
        for place, old in expected.dirs.items():
            if not {place, old.common} & changed or place not in wanted.dirs:
                continue
            own, shared = self._live(place, old), self._live(old.common, expected.dirs[old.common])
            head = states.refs(own).get(HEAD)
            now = head, resolve(head, states.refs(shared))
            if any(
                now == (states.refs(one.dirs[place]).get(HEAD), states.head_commit(one, place))
                for one in (expected, wanted)
            ):
                continue
            moving = states.changed_refs(expected.dirs[old.common], wanted.dirs.get(old.common))
            if old.staged != wanted.dirs[place].staged or target_of(head) in moving:
                yield paths.join(place, HEAD)

    def _lock_files(self) -> Iterator[bytes]:
        for place, old, new in self._dirs:
            refs = self._states.changed_refs(old, new) if old and new else ()
            for name in (*_ALWAYS_RESPECTED, STASH, *refs, *changed_files(old, new)):
                yield self._absolute(place) + b"/" + name + b".lock"

    def _write_dir(self, place: bytes, old: GitDir | None, new: GitDir) -> None:
        path, common = self._absolute(place), self._absolute(new.common)
        os.makedirs(path + b"/objects/pack" if path == common else path, exist_ok=True)
        self._write_files(path, old, new)
        if path == common and b"config" not in new.files and old is None:
            with locks.locked(path + b"/config") as file:
                if not os.path.lexists(file.path):
                    file.commit(_plain_config(new))
        with writing_in(Path(os.fsdecode(common))), self._compared(old, new) as both:
            both.check_credentials(self._is_named_gap(new))
            both.bring_back()
        if old is None or (old.refs, old.stash) != (new.refs, new.stash):
            create_ref_storage(path, new.ref_format, new.hash_size, is_common=path == common)
            self._write_refs(RefStore(path, common), old, new)
        if entries := self._states.changed_entries(old, new):
            done = entries.keys() - self._states.changed_entries(new, self._live(place, new))
            if left := {path: sides for path, sides in entries.items() if path not in done}:
                update_index(path, new.hash_size, left)

    def _write_files(self, git_dir: bytes, old: GitDir | None, new: GitDir) -> None:
        for name, (was, wanted) in changed_files(old, new).items():
            path = git_dir + b"/" + name
            if wanted is None and not os.path.lexists(path):
                continue
            os.makedirs(folder := os.path.dirname(path), exist_ok=True)
            with locks.Locks(folder) as held:
                held.take(path)
                is_link = os.path.islink(path)
                now = os.readlink(path) if is_link else read_or_empty(path)
                if os.path.lexists(path) and (was is None or now != self._open(was)):
                    continue
                if wanted is None or wanted.kind is Kind.LINK or is_link:
                    held.delete(path)
                if wanted and wanted.kind is Kind.LINK:
                    durable.make_link(path, self._open(wanted))
                elif wanted:
                    held.stage(path, self._open(wanted), wanted.mode)
                    held.commit(path)
            # To git, an empty `rebase-merge` is a rebase in progress.
            while wanted is None and folder != git_dir and not os.listdir(folder):
                os.rmdir(folder)
                folder = os.path.dirname(folder)

    def _write_refs(self, store: RefStore, old: GitDir | None, new: GitDir) -> None:
        live, logs = store.read(), {}
        changes = self._states.changed_refs(old, new).items()
        updates = [RefUpdate(name, *sides) for name, sides in changes if live.get(name) != sides[1]]
        if old and old.refs is None:
            # No value was read, so none is expected. One that leads nowhere is part of the damage.
            updates = [
                one._replace(old=live.get(one.name)) if self._dangles(new, one.name, live) else one
                for one in updates
            ]
        was = old.stash if old else ()
        if was != new.stash:
            log = store.log(STASH)
            if [*map(identity, log)] not in ([*map(identity, one)] for one in (was, new.stash)):
                raise RefMoved(STASH)
            logged = {identity(entry): entry for entry in log}
            whole = (logged.get(identity(one)) or self._unmasked(new, one) for one in new.stash)
            tips = [b"00" * new.hash_size, *(entry.new for entry in new.stash)]
            logs[STASH] = [one._replace(old=tip) for one, tip in zip(whole, tips, strict=False)]
            updates.append(RefUpdate(STASH, live.get(STASH), tips[-1] if new.stash else None))
        store.update(updates, logs=logs, message=b"time-machine: plan " + self._id)

    def _unmasked(self, git_dir: GitDir, stash: LogEntry) -> LogEntry:
        commit = self._objects.of(git_dir).commit(stash.new) if is_masked(stash) else None
        return (
            stash._replace(message=commit.subject.encode()) if commit and commit.subject else stash
        )

    def _dangles(self, git_dir: GitDir, name: bytes, refs: dict[bytes, bytes]) -> bool:
        oid = resolve(refs.get(name), refs)
        return oid is None or self._objects.of(git_dir).commit(oid) is None


def _write_pointer(path: bytes, text: bytes) -> None:
    with contextlib.suppress(FileNotFoundError):
        fs.unlink(path)
    if text.startswith(LINK):
        durable.make_link(path, text.removeprefix(LINK))
        return
    with open(path, "wb") as file:
        file.write(text)
        file.flush()
        durable.sync_file(file.fileno())


def _same_kind(one: GitDir | None, other: GitDir | None) -> bool:
    return bool(one and other and one.formats == other.formats)


def _plain_config(git_dir: GitDir) -> bytes:
    """For a repository whose own config was not saved."""
    extensions = [b"objectformat = sha256"] * (git_dir.hash_size == 32)
    extensions += [b"refstorage = reftable"] * (git_dir.ref_format == "reftable")
    core = b"[core]\n\trepositoryformatversion = %d\n\tbare = false\n" % bool(extensions)
    return core + b"".join(b"[extensions]\n\t%s\n" % line for line in extensions)
