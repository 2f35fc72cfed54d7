"""The git step of an undo or a restore, and what it means for the rest of the plan."""

from collections.abc import Callable, Iterator, Sequence

from agent_time_machine.store.git.refs_model import HEAD, STASH
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, Reason
from agent_time_machine.store.model.git_changes import GitChange, GitPart, GitStep, short_name
from agent_time_machine.store.model.kinds import Conflict, Warn
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.plans.draft import Draft
from agent_time_machine.store.plans.git import directories
from agent_time_machine.store.plans.git.reversal import Options, Reversal
from agent_time_machine.store.plans.sealed import Opener
from agent_time_machine.store.repositories.credentials import WorkspaceKeeper
from agent_time_machine.store.repositories.describing import describe
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.repositories.needed import compared
from agent_time_machine.store.repositories.objects import Objects, object_path
from agent_time_machine.store.repositories.reading import DirReader
from agent_time_machine.store.repositories.state import GitDir, States, target_of


class GitPlan(Objects):
    """Works out the step at once. Its `with` block keeps the repositories' objects open."""

    def __init__(
        self,
        draft: Draft,
        steps: Sequence[tuple[bytes, bytes]],
        options: Options,
        is_left_out: Callable[[bytes], bool],
    ) -> None:
        """`steps` has the ids of the states before and after each piece of work, oldest first."""
        workspace, rules = draft.tracker.workspace, draft.tracker.rules
        batch, known = draft.tracker.writer.batch, Known.load(workspace)
        super().__init__(workspace.home, rules.root, WorkspaceKeeper(workspace, rules, batch.read))
        self.states = states = States(batch.read)
        self._draft, self._expected = draft, known.state if known else b""
        pairs = [(states.get(before), states.get(after)) for before, after in steps]
        self.work = Reversal(states, self, batch.add, pairs, states.get(self._expected), options)
        reader = DirReader(states, batch.add, rules)
        opener = Opener(workspace, batch.read)

        def read(entry: Entry) -> bytes:
            return b"".join(opener(entry))

        directories.take_back(self.work, is_left_out, read, reader.store_file)
        self.wanted = self.work.finish()
        self._leave_what_lacks_objects()

    @property
    def falls_short(self) -> bool:
        return bool(self.work.conflicts or self.work.gaps)

    @property
    def drops_stash(self) -> bool:
        pairs = ((one, self.wanted.dirs.get(p)) for p, one in self.work.today.dirs.items())
        return any(new and {*old.stash} - {*new.stash} for old, new in pairs)

    def covers(self, path: bytes) -> bool:
        """Whether this `.git`, or this part of one, was saved. Its loss is then this step's."""
        if any(before.covers(path) for before, _ in self.work.steps):
            return True
        return any(
            paths.within(paths.join(place, name), [path])
            for state in (self.work.start, self.work.today)
            for place in state.dirs.keys() & paths.parents(path)
            for name in self._names_in(state.dirs[place])
        )

    def _names_in(self, one: GitDir) -> list[bytes]:
        return [b"index", *one.files, *self.states.refs(one), *[STASH] * bool(one.stash)]

    def leaving(self) -> set[bytes]:
        today = self.work.today
        return {path for path in (*today.dirs, *today.pointers) if not self.wanted.covers(path)}

    def held_by_head(self) -> Iterator[tuple[bytes, bytes]]:
        """Each file that a switch rewrote, with the HEAD that cannot switch back."""
        work = self.work
        for place in work.stuck:
            one = work.today.dirs[place]
            ends = (self.states.head_commit(state, place) for state in (work.start, work.end))
            for path, _, _ in self.of(one).tree_changes(*ends) if one.checkout is not None else ():
                yield paths.join(one.checkout or b"", path), paths.join(place, HEAD)

    def added_to(self, plan: Plan) -> Plan:
        work, step = self.work, None
        if changes := describe(self.states, self, work.today, self.wanted):
            step = GitStep(self._expected, self.states.store(self.wanted, work.add), (*changes,))
        stays = [Warn.GIT_ADDITIONS_STAY(paths.some_names([*map(_named, work.left)]))] * bool(
            work.left
        )
        warnings = (*plan.warnings, *work.warnings, *([] if work.only_losses else stays))
        return plan._replace(
            git=step,
            conflicts=tuple(sorted((dict(plan.conflicts) | work.conflicts).items())),
            gaps=tuple(sorted((dict(plan.gaps) | work.gaps).items())),
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _leave_what_lacks_objects(self) -> None:
        """A repository is left alone if something that it would need was never kept.

        If that is only a credential, `force` gives the rest, and the gap is named all the same.
        """
        work, dirs, force = self.work, dict(self.wanted.dirs), self._draft.force
        lacking = []
        for place, new in self.wanted.dirs.items():
            if (old := work.today.dirs.get(place)) == new:
                continue
            with compared(self, self.states, self.wanted, old, new) as both:
                is_missing = bool(both.missing())
                left_out = [] if is_missing else both.left_out(opening=force)
            for oid in left_out:
                work.gaps[object_path(new, oid)] = Entry(Kind.GAP, reason=Reason.CREDENTIAL)
                told = Warn.GIT_LACKS_CREDENTIAL if force else Warn.GIT_NEEDS_CREDENTIAL
                lacking.append(told(paths.path_text(place)))
            if is_missing:
                work.gaps[place] = Entry(Kind.GAP, reason=Reason.GIT_OBJECTS_NOT_KEPT)
            if is_missing or (left_out and not force):
                for other in [p for p, one in dirs.items() if p == place or one.common == place]:
                    del dirs[other]
                    dirs |= {other: work.today.dirs[other]} if other in work.today.dirs else {}
                work.warnings.clear()
        work.warnings += lacking
        self.wanted = self.wanted._replace(dirs=dirs)


def _named(addition: GitChange) -> str:
    """Such as "main at 3f2a1bc"."""
    if not addition.name:
        return "the stash" if addition.part is GitPart.STASH else paths.path_text(addition.git_dir)
    name = short_name(addition.name)
    return name if target_of(addition.new) else f"{name} at {addition.new[:7].decode()}"


def hold_files(draft: Draft, git: GitPlan) -> None:
    for path, head in git.held_by_head():
        if draft.current(path) != draft.now(path):
            draft.conflict(path, Conflict.TIED_TO(paths.path_text(head)))
