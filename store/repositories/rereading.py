"""Reading the git directories that have changed, and keeping the objects that they need."""

import os
from collections.abc import Callable, Collection, Iterator

from agent_time_machine.store.git.refs_model import HEAD
from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.kept.pool import pool_key
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Reason
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.platform.locating import relative
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.credentials import WorkspaceKeeper, newly_named
from agent_time_machine.store.repositories.describing import describe
from agent_time_machine.store.repositories.known import GitLook, Known, Markers, Stamps
from agent_time_machine.store.repositories.objects import (
    Objects,
    ids_in_index,
    ids_in_refs,
    shallow_commits,
)
from agent_time_machine.store.repositories.reading import DirReader, dirs_below, read_pointer
from agent_time_machine.store.repositories.state import OBJECTS, GitDir, GitState, States, target_of
from agent_time_machine.store.repositories.tables import records_in
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.workspace import Workspace

_REF_FOLDERS = (b"refs", b"refs/heads")


class Rereading(Objects):
    def __init__(
        self,
        workspace: Workspace,
        rules: Rules,
        batch: Batch,
        known: Known | None,
        began_ns: int,
        stop: Callable[[], bool] | None,
    ) -> None:
        super().__init__(workspace.home, rules.root, WorkspaceKeeper(workspace, rules, batch.read))
        self._add, self._began_ns, self._stop = batch.add, began_ns, stop
        self._states = States(batch.read)
        self._reader = DirReader(self._states, batch.add, rules)
        try:
            self._old = self._states.get(known.state if known else b"")
        except Damaged:
            self._old, known = GitState(), known and known._replace(state=b"", stamps={})
            self._is_first = True
        else:
            self._is_first = known is None
        self._known = known or Known(b"", frozenset(), {})
        self._stamps: dict[str, Stamps] = {}
        self._is_thorough = False

    def run(
        self,
        markers: Markers,
        is_left_out: Callable[[bytes], bool],
        *,
        trusts_stamps: bool,
        thorough: bool,
    ) -> GitLook:
        known, old, self._is_thorough = self._known, self._old, thorough
        every = {*known.markers, *markers.made, *markers.found}
        # A repository around the workspace has no say once the workspace has its own.
        dropped = {m for m in every if is_left_out(m) or (os.path.isabs(m) and b".git" in every)}
        present = sorted(one for one in every - dropped if os.path.lexists(self.absolute(one)))
        self._note("markers", [self.absolute(one) for one in every - dropped])
        now = self._read(present, dropped, trusts_stamps)
        after = self._store(now)
        before = after
        changes = []
        if after != known.state and not self._is_first:
            old = self._caught_up(old, now, dropped | (markers.found - known.markers))
            if changes := describe(self._states, self, old, now):
                before = self._store(old)
        # What a repository outside still holds is followed even when its checkout here is gone.
        kept = frozenset(present) if present or not now.dirs else known.markers - dropped
        folders = [*self._traces(now)]
        fact = Known(after, kept, self._stamps, folders, dict(_gaps(now)))
        return GitLook(before, after, changes, fact, after != known.state, folders)

    def _traces(self, state: GitState) -> Iterator[str]:
        for place, one in state.dirs.items():
            if one.checkout is not None:
                below = (b"reftable",) if one.ref_format == "reftable" else _REF_FOLDERS
                shared = (paths.join(one.common, name) for name in below)
                for folder in (place, one.common, *shared):
                    yield paths.decode_path(self.absolute(folder))

    def _store(self, state: GitState) -> bytes:
        if state == self._old:
            return self._known.state
        return self._states.store(state, self._add) if state.dirs or state.pointers else b""

    def _place(self, absolute: bytes) -> bytes:
        inside = relative(self._root, absolute)
        return absolute if inside is None else inside

    def _read(self, markers: list[bytes], dropped: set[bytes], trusts_stamps: bool) -> GitState:
        checkouts, commons, pointers = {}, set(), {}
        for marker in markers:
            path = self.absolute(marker)
            if not os.path.isabs(marker) and (pointer := read_pointer(path)) is not None:
                pointers[marker] = pointer
            if repository := Repository.at(os.path.dirname(path)):
                checkouts[spelling.real_path(repository.git_dir)] = paths.split(marker)[0]
                commons.add(spelling.real_path(repository.common_dir))
        for place, one in self._old.dirs.items():
            if one.checkout is not None and paths.join(one.checkout, b".git") not in dropped:
                checkouts.setdefault(self.absolute(place), one.checkout)
                commons.add(self.absolute(one.common))
            elif not (markers or dropped):  # This worktree was removed, and may come back.
                commons.add(self.absolute(one.common))
        tops = (top for top in commons if os.path.isdir(top) and not os.path.islink(top))
        found = dict(pair for top in tops for pair in dirs_below(top, top))
        dirs, stale = {}, set()
        for path, common in sorted(found.items()):
            place = self._place(path)
            was = self._old.dirs.get(place)
            where = self._place(common), checkouts.get(path)
            known = GitDir(*where, 20, "files", pool_key(common))
            known = (
                was._replace(common=where[0], checkout=where[1], pool=known.pool) if was else known
            )
            kinds = ("git", "packs", "loose") if path == common else ("git",)
            if not (was == known and trusts_stamps and all(self._still(place, k) for k in kinds)):
                stale.add(known.common)
                known = self._read_dir(path, common, known, was == known and trusts_stamps)
            dirs[place] = known
        state = GitState(dirs, pointers)
        for place in stale:
            dirs[place] = self._with_objects_kept(state, place)
        return state

    def _read_dir(self, path: bytes, common: bytes, known: GitDir, is_known: bool) -> GitDir:
        place = self._place(path)
        same_index = is_known and self._still(place, "index")
        read, sources = self._reader.read(path, common, known, same_index)
        if path == common:
            sources += [path + b"/objects", path + b"/objects/pack"]
        sources += [path + b"/worktrees", path + b"/modules"]
        self._note(_name(place, "git"), sources)
        self._note(_name(place, "index"), [path + b"/index", common + b"/config"])
        return read

    def _with_objects_kept(self, state: GitState, place: bytes) -> GitDir:
        one, path, was = state.dirs[place], self.absolute(place), self._old.dirs.get(place)
        pool, head = self.pool(one), self._states.head_commit(state, place)
        credentials = {*self._credentials(state, place, is_new=not pool.path.is_dir())}
        if not pool.keep(path, credentials=credentials, stop=self._stop):
            self._stamps[_name(place, "git")] = Stamps()
        self._stamps[_name(place, "loose")] = Stamps.of_loose(path + b"/objects", self._began_ns)
        is_sound = was is not None and OBJECTS not in was.damaged
        is_same_head = head == self._states.head_commit(self._old, place)
        if not (is_sound and is_same_head and self._still(place, "packs")):
            # In a look that is not thorough, the folder of HEAD's commit stands for all 256.
            folders = (b"pack", *([head[:2]] if head else []))
            self._note(_name(place, "packs"), [path + b"/objects/" + name for name in folders])
            shallow = shallow_commits(self._states, one)
            is_sound = os.path.isdir(path + b"/objects") and (
                not head or self.holds_history(one, head, shallow)
            )
        is_sound = is_sound and not pool.has_spoilt()
        is_sound = is_sound and not pool.has_lost(path, self._named_ids(state, place))
        damaged = [name for name in one.damaged if name != OBJECTS]
        return one._replace(damaged=(*damaged, *[OBJECTS] * (not is_sound)))

    def _credentials(self, state: GitState, common: bytes, *, is_new: bool) -> Iterator[bytes]:
        """A pool that `is_new` has been told of none."""
        for place, one in state.dirs.items():
            if one.common == common:
                was = self._old.dirs.get(place)
                was = was if was and was.pool == one.pool and not is_new else None
                yield from newly_named(self._states, was, one, self.absolute(one.checkout or b""))

    def _named_ids(self, state: GitState, common: bytes) -> Iterator[bytes]:
        for one in (one for one in state.dirs.values() if one.common == common):
            yield from ids_in_refs(self._states.refs(one).values())
            yield from ids_in_index(records_in(one.staged or (), self._states.read))
            yield from (entry.new for entry in one.stash)

    def _still(self, place: bytes, kind: str) -> bool:
        """Whether its stamps hold. If so, they are carried over, with those that they include."""
        known = self._known.stamps
        if not known.get(_name(place, kind), Stamps()).hold(self._is_thorough):
            return False
        for each in ("git", "index", "packs") if kind == "git" else (kind,):
            if (name := _name(place, each)) in known:
                self._stamps[name] = known[name]
        return True

    def _note(self, name: str, sources: list[bytes]) -> None:
        self._stamps[name] = Stamps.of(sources, self._began_ns)

    def _caught_up(self, old: GitState, now: GitState, passed: Collection[bytes]) -> GitState:
        """`old`, with the changes that are no news in this workspace.

        Those are what another worktree did in its own checkout and on its own branch, and the
        repositories at the `passed` markers, which only came into view or went out of it.
        """
        dirs, pointers, refs = dict(old.dirs), dict(old.pointers), self._states.refs
        unseen = {
            one.common
            for one in (*old.dirs.values(), *now.dirs.values())
            if one.checkout is not None and paths.join(one.checkout, b".git") in passed
        }
        for place in old.dirs.keys() ^ now.dirs.keys():
            if paths.within(place, unseen) and dirs.pop(place, None) is None:
                dirs[place] = now.dirs[place]
        for marker in passed:
            pointers.pop(marker, None)
            pointers |= {marker: now.pointers[marker]} if marker in now.pointers else {}
        for place in old.dirs.keys() & now.dirs.keys():
            was, new = dirs[place], now.dirs[place]
            if was.checkout is not None or was.damaged or new.damaged or was.formats != new.formats:
                continue
            branch = target_of(refs(new).get(HEAD))
            self._catch_up(dirs, now, place, lambda name: not names.is_shared_ref(name))
            if branch and was.common in dirs and was.common in now.dirs:
                self._catch_up(dirs, now, was.common, branch.__eq__)
            files = {name: e for name, e in was.files.items() if not names.is_operation_file(name)}
            files |= {name: e for name, e in new.files.items() if names.is_operation_file(name)}
            dirs[place] = dirs[place]._replace(staged=new.staged, files=files)
        return GitState(dirs, pointers)

    def _catch_up(
        self,
        dirs: dict[bytes, GitDir],
        now: GitState,
        place: bytes,
        chosen: Callable[[bytes], bool],
    ) -> None:
        """Give the chosen refs their present values. A branch that is gone stays news."""
        was, refs = dirs[place], dict(self._states.refs(dirs[place]))
        if was.refs is None or now.dirs[place].refs is None:
            return
        for name, (_, new) in self._states.changed_refs(was, now.dirs[place]).items():
            if chosen(name) and new:
                refs[name] = new
            elif chosen(name) and not names.is_shared_ref(name):
                del refs[name]
        dirs[place] = was._replace(refs=self._states.store_refs(refs, self._add, was.refs))


def _gaps(state: GitState) -> Iterator[tuple[str, str]]:
    checkouts = {one.checkout for one in state.dirs.values()}
    for path in state.pointers:
        if paths.split(path)[0] not in checkouts:
            yield paths.decode_path(path), Reason.GIT_DAMAGED
    for place, one in state.dirs.items():
        unsaved = {name: entry.reason for name, entry in one.files.items() if entry.reason}
        for name, reason in (unsaved | dict.fromkeys(one.damaged, Reason.GIT_DAMAGED)).items():
            yield paths.decode_path(paths.join(place, name)), reason


def _name(place: bytes, kind: str) -> str:
    return f"{kind} {paths.decode_path(place)}"
