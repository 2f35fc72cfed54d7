"""Taking back what the work did to one repository's refs, its HEADs and its stash."""

import itertools
from collections.abc import Iterable, Iterator

from agent_time_machine.store.git.refs_model import HEAD, STASH
from agent_time_machine.store.model.git_changes import (
    BRANCHES,
    REMOTES,
    TAGS,
    GitAction,
    GitChange,
    GitPart,
    short_name,
)
from agent_time_machine.store.model.kinds import Conflict, Warn
from agent_time_machine.store.model.paths import join
from agent_time_machine.store.plans.git.reversal import Reversal
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.objects import ids_in_refs
from agent_time_machine.store.repositories.state import GitDir, GitState, resolve, target_of

_RESCUED = BRANCHES + b"recovered"


class RefReversal:
    def __init__(self, reversal: Reversal, common: bytes) -> None:
        self._work, self._common = reversal, common
        self._draft = reversal.drafts[common]
        self._refs = self._draft.refs
        self._places = [p for p, one in reversal.drafts.items() if one.today.common == common]
        self._objects = reversal.objects.of(self._draft.today._replace(pool=self._draft.pool))
        self._runs = [
            run
            for run in reversal.chosen_runs(common, self._changed)
            if names.is_shared_ref(run[0])
        ]
        self._added = {name for name, old, _ in self._runs if old is None}
        self._deleted = {name: old for name, old, new in self._runs if new is None}
        # New refs that took the place of another, as `b` does in `git branch -m a b`.
        values = {value for name, value in self._deleted.items() if not name.startswith(REMOTES)}
        self._renamed = {name for name, old, new in self._runs if old is None and new in values}
        self._renamed |= self._of_renamed_remotes()
        self._lost: dict[bytes, bytes] = {}

    def take_back(self) -> None:
        work, before = self._work, dict(self._refs)
        heads = {place: work.drafts[place].refs.get(HEAD) for place in self._places}
        for place in self._places:
            self._own_refs(place)
        self._shared_refs()
        if stuck := [place for place in self._places if self._is_stuck(place, heads[place])]:
            # Its branch must not go from under a HEAD that stays, so decide the refs again.
            for place in stuck:
                work.drafts[place].refs[HEAD] = heads[place] or b""
                self._head_conflict(place)
            for name in [*filter(names.is_shared_ref, {*self._refs, *before})]:
                self._set(name, before.get(name))
            work.left = [one for one in work.left if one.git_dir != self._common]
            self._shared_refs()
        self._stash()
        self._rescue()

    def _of_renamed_remotes(self) -> set[bytes]:
        """All the refs of `b` after `git remote rename a b`, with those that were fetched since."""
        gone = {tail for name in self._deleted for _, tail in _remote_splits(name)}
        remotes = {
            top for name in self._added for top, tail in _remote_splits(name) if tail in gone
        }
        start = self._work.start.dirs.get(self._common)
        before = self._work.states.refs(start) if remotes else {}
        new = tuple(remotes - {top for name in before for top, _ in _remote_splits(name)})
        return {name for name in self._added if name.startswith(new)}

    def _changed(
        self, old: GitDir | None, new: GitDir | None
    ) -> dict[bytes, tuple[bytes | None, bytes | None]]:
        """Refs that could not be read before the work were not added by it."""
        return {} if old and old.refs is None else self._work.states.changed_refs(old, new)

    def _own_refs(self, place: bytes) -> None:
        work, refs = self._work, self._work.drafts[place].refs
        for name, old, new in work.chosen_runs(place, self._changed):
            if name == HEAD:
                self._head(place, old, new)
            elif name.startswith(b"refs/worktree/") and old and refs.get(name) == new:
                refs[name] = old

    def _head(self, place: bytes, old: bytes | None, new: bytes | None) -> None:
        work, refs = self._work, self._work.drafts[place].refs
        now, branch = refs.get(HEAD), target_of(new)
        if old is None or now == old:
            return
        replaces = target_of(old) in self._deleted
        if branch in self._added and replaces:
            self._renamed.add(branch or b"")
        is_new_branch = branch in self._added and not (replaces or work.options.switched)
        is_commit = not (branch or target_of(old)) and self._is_ancestor(old, new)
        if now is None:
            refs[HEAD] = old
            return
        if work.only_losses or (not work.everything and is_new_branch):
            pass
        elif is_commit and not (work.everything or work.options.switched):
            work.left.append(GitChange(GitPart.HEAD, GitAction.ADVANCED, place, HEAD, old, now))
        elif now == new or work.options.force:
            refs[HEAD] = old
        elif new is not None and (branch or target_of(old) or is_commit):
            self._head_conflict(place)
        if not target_of(old):
            self._lost[HEAD] = old

    def _is_stuck(self, place: bytes, today: bytes | None) -> bool:
        """Whether HEAD would switch back to other files than those that the plan puts back."""
        work, states = self._work, self._work.states
        wanted = work.drafts[place].refs.get(HEAD)
        if today is None or wanted == today or work.options.force:
            return False
        others = (work.drafts[other].refs.get(HEAD) for other in self._places if other != place)
        # After `git commit && git checkout main`, the branch keeps that commit.
        left_at = resolve(wanted, states.refs(work.end.dirs.get(self._common)))
        return bool(
            states.head_commit(work.today, place) != states.head_commit(work.end, place)
            or work.head_commit(place) not in (states.head_commit(work.start, place), left_at)
            or (target_of(wanted) and wanted in others)
        )

    def _head_conflict(self, place: bytes) -> None:
        self._work.conflict(place, HEAD, Conflict.GIT_MOVED_ON())
        self._work.stuck.append(place)

    def _shared_refs(self) -> None:
        # Deletions first: `a/b` can come back only once `a` has gone.
        for name, old, new in sorted(self._runs, key=lambda run: run[1] is not None):
            if self._refs.get(name) != old:
                self._shared_ref(name, old, new)
        for place in self._places:  # A worktree that comes back needs its branch.
            work, branch = self._work, target_of(self._work.drafts[place].refs.get(HEAD))
            if branch and place not in work.today.dirs and branch not in self._refs:
                self._set(branch, work.states.refs(work.start.dirs.get(self._common)).get(branch))

    def _shared_ref(self, name: bytes, old: bytes | None, new: bytes | None) -> None:
        work, now = self._work, self._refs.get(name)
        is_remote = name.startswith(REMOTES)
        only_adds = old is None or (not name.startswith(TAGS) and self._is_ancestor(old, new))
        goes_back = work.everything or not (only_adds or (is_remote and (new or work.only_losses)))
        goes_back |= name in self._renamed and not work.only_losses
        if is_remote and not only_adds and not work.only_losses:
            work.warnings.append(Warn.REMOTE_UNTOUCHED())
        if not goes_back and only_adds:
            action = GitAction.ADDED if old is None else GitAction.ADVANCED
            change = GitChange(GitPart.REF, action, self._common, name, old or b"", new or b"")
            work.left += [change] * (now is not None)
        elif goes_back and self._can_set(name, old, new):
            self._set(name, old)
        elif only_adds or target_of(old):
            if now is not None:
                in_use = now == new and self._checked_out(name)
                why = Conflict.GIT_CHECKED_OUT() if in_use else Conflict.GIT_MOVED_ON()
                work.conflict(self._common, name, why)
        elif old and not (is_remote and work.only_losses):
            self._lost[name] = old

    def _can_set(self, name: bytes, old: bytes | None, new: bytes | None) -> bool:
        work, now = self._work, self._refs.get(name)
        if now is None and new is None:
            return self._is_free(name) and not self._is_unborn_since(name)
        if now != new and not work.options.force:
            return False
        if work.only_losses and now and old and not self._is_ancestor(now, old):
            return False
        places = self._checked_out(name)
        # A branch does not move under a checkout that came to it later, or whose files stay.
        states = (work.start, work.end) if old else (work.start,)
        return all(self._is_ours(place) and self._is_on(place, name, states) for place in places)

    def _is_unborn_since(self, name: bytes) -> bool:
        """After `git checkout --orphan f`, an old `f` must not turn up under its files."""
        work = self._work
        came_later = (p for p in self._checked_out(name) if p in work.start.dirs)
        return any(not self._is_on(place, name, (work.start, work.end)) for place in came_later)

    def _checked_out(self, name: bytes) -> list[bytes]:
        drafts = self._work.drafts
        return [place for place in self._places if target_of(drafts[place].refs.get(HEAD)) == name]

    def _is_on(self, place: bytes, name: bytes, states: Iterable[GitState]) -> bool:
        heads = (self._work.states.refs(state.dirs.get(place)).get(HEAD) for state in states)
        return name in map(target_of, heads)

    def _is_ours(self, place: bytes) -> bool:
        """Whether its files are this plan's to put back, or it has none yet."""
        today = self._work.today.dirs.get(place)
        return today is None or today.checkout is not None

    def _is_free(self, name: bytes) -> bool:
        parts = name.split(b"/")
        if any(b"/".join(parts[:length]) in self._refs for length in range(3, len(parts))):
            return False
        return not any(other.startswith(name + b"/") for other in self._refs)

    def _set(self, name: bytes, value: bytes | None) -> None:
        if value is None:
            self._refs.pop(name, None)
        else:
            self._refs[name] = value

    def _is_ancestor(self, old: bytes | None, new: bytes | None) -> bool:
        if not old or not new or target_of(old) or target_of(new):
            return False
        return self._objects.is_ancestor(old, new)

    def _stash(self) -> None:
        work, stash = self._work, self._draft.stash
        if not work.is_chosen(self._common, STASH):
            return
        made = set()
        for old, new in reversed(work.edits(self._common)):
            before, after = (one.stash if one else () for one in (old, new))
            made |= {*after} - {*before} if old and old.refs is not None else set()
            for at, entry in enumerate(before):
                if entry not in after and entry not in stash:
                    below = [stash.index(one) for one in before[:at] if one in stash]
                    stash.insert(max(below, default=-1) + 1, entry)
        start = work.start.dirs.get(self._common)
        made -= {*start.stash} if start else set()
        staying = {one for one in made & {*self._draft.today.stash} if not self._can_drop(one.new)}
        stash[:] = [entry for entry in stash if entry not in made or entry in staying]
        if staying:
            work.left.append(GitChange(GitPart.STASH, GitAction.ADDED, self._common, number=1))

    def _can_drop(self, stash: bytes) -> bool:
        """Whether the plan puts back every file that this stash of the work's holds.

        It does not if one was never saved, or if the stash was made in another worktree.
        """
        work, commit = self._work, self._objects.commit(stash)
        written = work.options.written
        if work.only_losses or written is None or commit is None or not commit.parents:
            return not work.only_losses
        # Its parents are HEAD, the index, and with `-u` the untracked files.
        sides = [(commit.parents[0], stash), *((None, one) for one in commit.parents[2:])]
        held = [path for pair in sides for path, _, _ in self._objects.tree_changes(*pair)]
        checkouts = (work.drafts[place].today.checkout for place in self._places)
        return any(
            all(join(checkout, path) in written for path in held)
            for checkout in checkouts
            if checkout is not None
        )

    def _rescue(self) -> None:
        """Commits that a ref cannot have back, and that no other reaches, get a branch."""
        drafts = self._work.drafts
        for name, old in self._lost.items():
            tips = {*ids_in_refs(v for place in self._places for v in drafts[place].refs.values())}
            commit = self._objects.commit(old)
            if commit and self._objects.only_in([commit.oid], tips, 1):
                branch = next(b for b in _rescue_names(name) if self._is_new(b))
                self._refs[branch] = commit.oid
                told = Warn.COMMITS_RESCUED(short_name(name), short_name(branch))
            else:
                told = Warn.REF_STAYS(short_name(name))
            if name != HEAD or told.kind == Warn.COMMITS_RESCUED.name:
                self._work.warnings.append(told)

    def _is_new(self, name: bytes) -> bool:
        return name not in self._refs and self._is_free(name)


def _remote_splits(name: bytes) -> list[tuple[bytes, bytes]]:
    """Each way to read a ref as a remote's folder and a branch. Both may have slashes."""
    cuts = range(len(REMOTES), len(name)) if name.startswith(REMOTES) else ()
    return [(name[: at + 1], name[at + 1 :]) for at in cuts if name[at : at + 1] == b"/"]


def _rescue_names(name: bytes) -> Iterator[bytes]:
    short = b"detached" if name == HEAD else name.split(b"/", 2)[-1].replace(b"/", b"-")
    yield _RESCUED + b"-" + short
    yield from (b"%s-%s-%d" % (_RESCUED, short, number) for number in itertools.count(2))
