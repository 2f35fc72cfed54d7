"""What a restore does with each of the backup's files: a three-way merge into the agent's home."""

import os
import stat
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.brain import ancestry, collecting, layout, mixed_file, undone_restores
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.collecting import Content
from agent_time_machine.store.brain.merging import lasting, merge_file, stable_digest
from agent_time_machine.store.brain.translation import ABOUT_NOTE, Translation
from agent_time_machine.store.home import vault
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import BadInput, Damaged, WrongKey
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import decode_path, encode_path, path_text
from agent_time_machine.store.platform import fs, system
from agent_time_machine.store.remote.commits import EXECUTABLE, File, Files
from agent_time_machine.store.remote.packs import FetchedObjects
from agent_time_machine.store.remote.push_journal import BranchState

MINE, THEIRS = "mine", "theirs"
_BOTH_CHANGED = "changed here and in the backup, in ways that do not merge"
_NO_BASE = "differs from the backup's, and the two have no common version"
_DELETED_THERE = "changed here, and deleted in the backup"
_WIPED_THERE = "changed or deleted in a backup that has lost many of its files"
_BROUGHT_BACK = "deleted here, but changed in the backup"
_NOT_BACKED_UP = "has changes that are not backed up"


# A file of settings, less what `tm setup` put there.
WithoutOurs = Callable[[bytes, bytes], bytes]


class Write(NamedTuple):
    # None to delete the file.
    data: bytes | None
    mode: int
    # What the path held at the preview, if anything.
    replaces: bytes | None
    merged: bool = False
    note: str = ""


class Choices:
    """Which side wins, as the user said with `--keep-mine` and `--take-theirs`.

    A file that is named takes that side in any case. A folder settles only the conflicts in it.
    """

    def __init__(self, mine: Collection[bytes] = (), theirs: Collection[bytes] = ()) -> None:
        if both := sorted({*mine} & {*theirs}):
            raise BadInput(
                f"{path_text(both[0]) or '.'} is named for both sides.", hint="Choose one of them."
            )
        self._sides = dict.fromkeys(mine, MINE) | dict.fromkeys(theirs, THEIRS)
        self.unmatched = {*self._sides} - {b""}

    def side(self, path: bytes, *, conflict: bool) -> str | None:
        nearest_first = (path, *paths.parents(path), b"")
        self.unmatched.difference_update(nearest_first)
        named = nearest_first if conflict else (path,)
        return next((self._sides[one] for one in named if one in self._sides), None)


class Incoming:
    def __init__(
        self,
        brain: Brain,
        key: Key | None,
        choices: Choices,
        without_ours: WithoutOurs,
        *,
        key_named: bool,
    ) -> None:
        """A key that does not fit is an error if it was named, and else leaves the file locked."""
        self._brain, self._key, self._choices, self._key_named = brain, key, choices, key_named
        self._without_ours, self._translation = without_ours, Translation(brain, {}, None)
        self._tip: BranchState | None = None
        self._bases: Files = {}
        # Most of the files that this home had are gone.
        self._wiped = False
        # A third or more are gone from the backup, which may come from a home that was wiped.
        self._wiped_there = False
        # Skills that are as they were installed, and so hold no work of this machine's.
        self._pristine: set[bytes] = set()
        # For each path that is dealt with: its name on the remote, and the mark of its new base.
        self._taken: dict[bytes, tuple[bytes, str]] = {}
        self.writes: dict[bytes, Write] = {}
        self.conflicts: dict[bytes, Text] = {}
        self.excluded: list[bytes] = []
        # Changed only here, and so left as they are.
        self.kept: list[bytes] = []
        # Settings that were merged without what `tm setup` had put there.
        self.stripped: list[bytes] = []
        # Another machine's newer version will give way to ours at the next backup.
        self.superseded: list[bytes] = []

    def read(
        self,
        objects: FetchedObjects,
        tip: BranchState,
        older: Files | None,
        translation: Translation,
    ) -> None:
        """With `older`, those files are brought back in place of a merge, and none is deleted."""
        brain, excluded = self._brain, collecting.exclusions(self._brain)
        tip = undone_restores.with_old_bases(brain, tip)
        self._tip, self._translation = tip, translation
        # What is in a project's new folder does not come from the backup.
        self._bases = {
            name: file
            for name, file in ancestry.bases(tip).items()
            if translation.project_of(name) not in translation.followed
        }
        self._look_at_home()
        source = layout.brain_part(tip.files if older is None else older)
        gone = len(self._bases.keys() - source.keys())
        self._wiped_there = older is None and gone > 1 and gone * 3 >= len(self._bases)
        names = source.keys() | (self._bases.keys() if older is None else set())
        for name in sorted(names - {*layout.forbidden(brain.profile, source)}):
            if (path := translation.path_of(name)) is None:
                continue
            if excluded(path):
                self.excluded.append(path)
            else:
                versions = source.get(name), tip.files.get(name)
                self._take(objects, name, path, *versions, merge=older is None)

    def _look_at_home(self) -> None:
        brain = self._brain
        if brain.root.is_dir():
            collected = collecting.collect(brain)
            known = {self._translation.path_of(name) or name for name in self._bases}
            self._wiped = len(collecting.deleted(brain, collected, known)) * 2 > len(known)
            self._pristine = {one for one in collected.stock if _is_writable(brain.root, one)}

    def _take(
        self,
        objects: FetchedObjects,
        name: bytes,
        path: bytes,
        wanted: File | None,
        newest: File | None,
        *,
        merge: bool,
    ) -> None:
        """`wanted` is the version that is restored, and `newest` the one at the branch's tip."""
        base, side = self._bases.get(name), self._choices.side(path, conflict=False)
        problem: Text = obstacle(self._brain, path)
        ours = None if problem else content_at(self._brain, path)
        if wanted is None and ours is None:
            self._taken[path] = name, ""
            return
        theirs = self._open(objects, name, path, wanted, required=True)
        if wanted is not None and theirs is None:
            if ours is not None and wanted == base and side is None:
                return
            problem = problem or Conflict.ENCRYPTED()
        was = self._open(objects, name, path, base)
        if self._wiped and was and ours and not self._same(path, ours, was):
            # A new install's MEMORY.md is not the old one with every line deleted.
            del self._bases[name]
            base = was = None
        latest = theirs if merge else self._open(objects, name, path, newest)
        result: Content | Text | None
        if problem:
            result = problem
        elif ours is None or (theirs is not None and paths.within(path, self._pristine)):
            result = theirs
        elif merge:
            result = self._merge(path, was, ours, theirs)
        elif any(self._same(path, ours, saved) for saved in (was, latest, theirs)):
            result = theirs
        else:
            result = _NOT_BACKED_UP
        if self._wiped_there and ours and base and result != ours and not isinstance(result, Text):
            result = _WIPED_THERE
        side = self._choices.side(path, conflict=isinstance(result, Text))
        changed_there = newest not in (None, base)
        note = _BROUGHT_BACK if merge and ours is None and base and changed_there else ""
        if side == MINE:
            result = ours
        elif side == THEIRS and not problem and result != theirs:
            result, note = theirs, "replaces changes that are not backed up"
        if isinstance(result, Text):
            self.conflicts[path] = result
            return
        self._taken[path] = name, self._mark(path, latest)
        if result != ours:
            self._write(path, ours, result, merged=result != theirs, note=note)
        elif side is None and newest == base and not self._same(path, ours, theirs):
            self.kept.append(path)
        if (side == MINE or not merge) and changed_there and result != latest:
            self.superseded.append(path)

    def taken_in(self, missed: Collection[str]) -> BranchState | None:
        """The branch with its new bases. A path that was `missed` keeps its old one.

        The old bases are noted, in case the restore is taken back.
        """
        if (tip := self._tip) is None:
            return None
        bases = dict(self._bases)
        marks = {name: mark for name, mark in tip.notes.items() if encode_path(name) in bases}
        marks |= {ABOUT_NOTE: tip.notes[ABOUT_NOTE], **self._translation.notes()}
        settled = {path for path in self._taken if path_text(path) not in missed}
        for path in sorted(settled):
            name, mark = self._taken[path]
            bases.pop(name, None)
            marks.pop(decode_path(name), None)
            if name in tip.files:
                bases[name] = tip.files[name]
            if mark:
                marks[decode_path(name)] = mark
        # The local history has only the files that are not encrypted.
        names = {p: self._taken[p][0] for p in settled if not self._brain.profile.is_encrypted(p)}
        moved = {
            path: undone_restores.Moved(name, self._bases.get(name), write.replaces, write.data)
            for path, write in self.writes.items()
            if (name := names.get(path, b"")) and bases.get(name) != self._bases.get(name)
        }
        undone_restores.note_restore(self._brain, moved, settled)
        return tip._replace(bases=bases, notes=marks)

    def _merge(
        self, path: bytes, base: Content | None, ours: Content, theirs: Content | None
    ) -> Content | str | None:
        """The file as it should be, None if it should go, or the reason for a conflict."""
        if theirs is None:
            return None if self._same(path, ours, base) else _DELETED_THERE
        was = base.data if base else None
        data = merge_file(self._brain.profile, path, was, ours.data, theirs.data)
        if data is None and base is None:  # `tm setup` may have run before the first restore.
            own = self._without_ours(path, ours.data)
            data = merge_file(self._brain.profile, path, None, own, theirs.data)
            self.stripped += [path] * (own != ours.data)
        if data is None:
            return _BOTH_CHANGED if base else _NO_BASE
        changed_here = ours.executable != (base is not None and base.executable)
        return Content(data, ours.executable if changed_here else theirs.executable)

    def _same(self, path: bytes, one: Content | None, other: Content | None) -> bool:
        if one is None or other is None or one == other:
            return one == other
        digest = stable_digest(self._brain.profile, path, one.data)
        return bool(digest) and digest == stable_digest(self._brain.profile, path, other.data)

    def _open(
        self,
        objects: FetchedObjects,
        name: bytes,
        path: bytes,
        file: File | None,
        *,
        required: bool = False,
    ) -> Content | None:
        """None if there is no such version, or if it cannot be read or decrypted."""
        if file is None:
            return None
        try:
            data = objects.read(file.oid)
        except Damaged:
            if not required:
                return None  # A base, from a history that has been rewritten since.
            raise
        if not self._brain.profile.is_encrypted(path):
            return Content(data, file.mode == EXECUTABLE)
        if self._key is None:
            return None
        try:
            data = self._translation.inward(path, self._key.unseal(data, path_text(name)))
            return Content(data, file.mode == EXECUTABLE)
        except WrongKey:
            if required and self._key_named:
                raise
            return None

    def _mark(self, path: bytes, base: Content | None) -> str:
        """The mark that a backup would record. One for other recipients makes it encrypt again."""
        if base is None:
            return ""
        if not self._brain.profile.is_encrypted(path) or self._key is None:
            return stable_digest(self._brain.profile, path, base.data)
        ours = self._brain.policy.recipients if self._brain.has_policy else []
        opener = self._key.recipients
        return vault.mark_of(
            lasting(self._brain.profile, path, base.data),
            opener if {*opener}.isdisjoint(ours) else ours,
        )

    def _write(
        self, path: bytes, ours: Content | None, new: Content | None, *, merged: bool, note: str
    ) -> None:
        mode = 0o700 if new and new.executable else 0o600
        if ours and new and ours.executable == new.executable:
            mode = stat.S_IMODE(place_of(self._brain, path).stat().st_mode)
        held = ours.data if ours else None
        self.writes[path] = Write(new.data if new else None, mode, held, merged, note)


def place_of(brain: Brain, path: bytes) -> Path:
    is_mixed = mixed_file.is_mixed(brain, path)
    return mixed_file.place(brain) if is_mixed else brain.root / os.fsdecode(path)


def obstacle(brain: Brain, path: bytes) -> str:
    """Why a file cannot be written there without following a link or removing a folder."""
    if not system.can_hold(path):
        return "this system cannot hold its name"
    for part in (path, *filter(None, paths.parents(path))):
        try:
            mode = fs.lstat(place_of(brain, part)).st_mode
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            return "it cannot be read"
        if not (stat.S_ISREG if part == path else stat.S_ISDIR)(mode):
            kind = "a symlink" if stat.S_ISLNK(mode) else "something of another kind"
            return f"{kind} stands at {path_text(part)}"
        if not os.access(place_of(brain, part), os.R_OK):
            return "it cannot be read"
    try:
        if mixed_file.is_mixed(brain, path):
            mixed_file.read(brain)
    except ValueError:
        return "it is not a JSON object"
    return ""


def _is_writable(root: Path, folder: bytes) -> bool:
    place = root / os.fsdecode(folder)
    return bool(place.stat().st_mode & 0o222) and os.access(place, os.W_OK)


def content_at(brain: Brain, path: bytes) -> Content | None:
    if mixed_file.is_mixed(brain, path):
        return Content(data, False) if (data := mixed_file.read(brain)) else None
    place = place_of(brain, path)
    try:
        return Content(place.read_bytes(), bool(place.stat().st_mode & 0o100))
    except FileNotFoundError:
        return None
