"""How one state of the repositories differs from another, as a list that anyone may read."""

from collections.abc import Iterator
from itertools import chain, islice

from agent_time_machine.store.git.refs_model import HEAD
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.git_changes import (
    BRANCHES,
    REMOTES,
    GitAction,
    GitChange,
    GitPart,
)
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.objects import Objects, ids_in_refs
from agent_time_machine.store.repositories.state import (
    GitDir,
    GitState,
    States,
    changed_files,
    target_of,
)

# Commits are counted for this many refs. A script may delete thousands.
_MOST_COUNTED = 20


def describe(
    states: States, objects: Objects, before: GitState, after: GitState
) -> list[GitChange]:
    """What loses history comes first."""
    found: list[GitChange] = []
    whole: set[bytes] = set()
    for place in sorted({*before.dirs, *after.dirs}):
        old, new = before.dirs.get(place), after.dirs.get(place)
        if old and new and old.formats == new.formats:
            if not old.holds_the_same(new):
                found += _Comparison(states, objects, before, after, place).changes()
        elif not paths.within(place, whole):
            whole.add(place)
            found += _whole(states, place, old, GitAction.DELETED)
            found += _whole(states, place, new, GitAction.ADDED)
    for path in sorted({*before.pointers, *after.pointers}):
        if (was := before.pointers.get(path)) != (now := after.pointers.get(path)):
            found.append(GitChange(GitPart.FILE, _action(was, now), path))
    return sorted(found, key=lambda change: not change.loses_history)


def _whole(states: States, place: bytes, one: GitDir | None, action: GitAction) -> list[GitChange]:
    if one is None:
        return []
    part = GitPart.REPOSITORY if one.common == place else GitPart.WORKTREE
    branches = sum(name.startswith(BRANCHES) for name in states.refs(one))
    return [GitChange(part, action, place, number=branches)]


def _action(old: object, new: object) -> GitAction:
    if old is None:
        return GitAction.ADDED
    return GitAction.DELETED if new is None else GitAction.CHANGED


class _Comparison:
    def __init__(
        self, states: States, objects: Objects, before: GitState, after: GitState, place: bytes
    ) -> None:
        self._states, self._objects, self._place = states, objects, place
        self._before, self._after = before, after
        self._old, self._new = before.dirs[place], after.dirs[place]

    def changes(self) -> Iterator[GitChange]:
        old, new, place = self._old, self._new, self._place
        for name in sorted({*old.damaged} ^ {*new.damaged}):
            action = GitAction.ADDED if name in new.damaged else GitAction.DELETED
            yield GitChange(GitPart.DAMAGE, action, place, name)
        # What cannot be read now has not been seen to change.
        refs = self._states.changed_refs(old, new) if new.refs is not None else {}
        for counted, (name, sides) in enumerate(refs.items()):
            if not names.is_operation_ref(name):
                yield self._ref(name, *sides, counted < _MOST_COUNTED)
        yield from self._stash() if new.refs is not None else ()
        if new.staged is not None and (entries := self._states.changed_entries(old, new)):
            first = next(iter(entries))
            yield GitChange(GitPart.INDEX, GitAction.CHANGED, place, first, number=len(entries))
        files = changed_files(old, new)
        if any(map(names.is_operation_ref, refs)) or any(map(names.is_operation_file, files)):
            was, now = self._operation(old), self._operation(new)
            action = _action(was, now) if was or now else GitAction.CHANGED
            yield GitChange(GitPart.OPERATION, action, place, now or was or b"")
        folders = [self._objects.worktree_folder(self._states, place, one) for one in (old, new)]
        if all(folders) and folders[0] != folders[1] and b"gitdir" in files:
            del files[b"gitdir"]
            yield GitChange(
                GitPart.WORKTREE, GitAction.CHANGED, place, b"gitdir", folders[0], folders[1]
            )
        for name, pair in files.items():
            if not names.is_operation_file(name) and name not in (*old.damaged, *new.damaged):
                yield GitChange(GitPart.FILE, _action(*pair), place, name)

    def _ref(self, name: bytes, old: bytes | None, new: bytes | None, counts: bool) -> GitChange:
        part = GitPart.HEAD if name == HEAD else GitPart.REF
        change = GitChange(part, _action(old, new), self._place, name, old or b"", new or b"")
        holds_work = name == HEAD or name.startswith(BRANCHES)
        if target_of(old) or name.startswith(REMOTES) or (not holds_work and not old):
            return change
        objects = self._objects.of(self._new)
        if holds_work and old and new and not target_of(new) and objects.is_ancestor(old, new):
            change = change._replace(action=GitAction.ADVANCED)
        tip = new if change.only_adds else old
        if not (counts and tip) or target_of(tip):
            return change
        if change.only_adds:  # Every commit comes this way, and there may be thousands of tags.
            head = self._states.head_commit(self._before, self._place)
            others = {*islice(self._tips(self._before), _MOST_COUNTED), *ids_in_refs([old, head])}
        else:
            others = {*self._tips(self._after)}
        return change._replace(number=len(objects.only_in([tip], others)))

    def _tips(self, state: GitState) -> Iterator[bytes]:
        """Branches come before tags."""
        own = (one for one in state.dirs.values() if one.common == self._new.common)
        return ids_in_refs(chain.from_iterable(self._states.refs(one).values() for one in own))

    def _stash(self) -> Iterator[GitChange]:
        old, new = {*self._old.stash}, {*self._new.stash}
        for action, some in ((GitAction.DELETED, old - new), (GitAction.ADDED, new - old)):
            if some:
                yield GitChange(GitPart.STASH, action, self._place, number=len(some))

    def _operation(self, one: GitDir) -> bytes | None:
        found = map(names.operation_of, chain(one.files, self._states.refs(one)))
        return max(filter(None, found), default=None)
