"""What the work did to each git directory, and the drafts in which that is taken back."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple, TypeVar

from agent_time_machine.store.git.refs_model import HEAD
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.git_changes import GitChange
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.objects.layout import Add
from agent_time_machine.store.repositories.drafts import DirDraft
from agent_time_machine.store.repositories.objects import Objects
from agent_time_machine.store.repositories.state import GitDir, GitState, States, resolve

Value = TypeVar("Value")


class Extent(Enum):
    # Only what is gone comes back, and no branch loses a commit. This is a restore's.
    LOSSES = 1
    # All but new commits, branches and tags.
    CHANGES = 2
    EVERYTHING = 3


class Options(NamedTuple):
    extent: Extent
    force: bool = False
    # It takes back an undo, so what it removes is something that the work had removed before.
    is_redo: bool = False
    # A switch of branch rewrote files, which can go back only together with HEAD.
    switched: bool = False
    # The files that the plan writes. A new stash is dropped only if all of its own are among them.
    written: Container[bytes] | None = None
    # The absolute paths that the work's commands moved something away from.
    moved_back_to: Sequence[bytes] = ()
    # Whether the request may move the worktree in this absolute folder.
    may_touch: Callable[[bytes], bool] = lambda _: True
    # The absolute folders of the worktrees whose files another part of the plan removes.
    emptied: Container[bytes] = ()
    # With these, only what lies at those paths is meant, such as `.git/refs/heads/feat`.
    chosen: Sequence[bytes] = ()
    # With these, only what is staged at those paths is meant.
    staged_at: Sequence[bytes] | None = None


class Reversal:
    def __init__(
        self,
        states: States,
        objects: Objects,
        add: Add,
        steps: Sequence[tuple[GitState, GitState]],
        today: GitState,
        options: Options,
    ) -> None:
        """`steps` has the states before and after each piece of the work, oldest first."""
        self.states, self.objects, self.add = states, objects, add
        self.steps, self.today, self.options = steps, today, options
        self.start, self.end = steps[0][0], steps[-1][1]
        self.everything = options.extent is Extent.EVERYTHING
        self.only_losses = options.extent is Extent.LOSSES
        self.drafts = {place: DirDraft(states, one) for place, one in today.dirs.items()}
        self.pointers = dict(today.pointers)
        self.conflicts: dict[bytes, Message] = {}
        self.gaps: dict[bytes, Entry] = {}
        self.warnings: list[Message] = []
        # What the work added, and which stays.
        self.left: list[GitChange] = []
        # The checkouts whose HEAD should switch back, and cannot.
        self.stuck: list[bytes] = []

    def edits(self, place: bytes) -> list[tuple[GitDir | None, GitDir | None]]:
        sides = ((before.dirs.get(place), after.dirs.get(place)) for before, after in self.steps)
        return [(old, new) for old, new in sides if old != new]

    def is_chosen(self, place: bytes, name: bytes = b"") -> bool:
        chosen = self.options.chosen
        return not chosen or paths.within(paths.join(place, name) if name else place, chosen)

    def has_chosen(self, place: bytes) -> bool:
        """Whether all or some of this directory is meant."""
        return self.is_chosen(place) or any(paths.within(p, [place]) for p in self.options.chosen)

    def chosen_runs(
        self,
        place: bytes,
        changes: Callable[[GitDir | None, GitDir | None], Mapping[bytes, tuple[Value, Value]]],
    ) -> list[tuple[bytes, Value, Value]]:
        """`runs`, for items that are named by their path in the git directory."""
        return [run for run in self.runs(place, changes) if self.is_chosen(place, run[0])]

    def runs(
        self,
        place: bytes,
        changes: Callable[[GitDir | None, GitDir | None], Mapping[bytes, tuple[Value, Value]]],
    ) -> Iterable[tuple[bytes, Value, Value]]:
        """Each item that the work changed, with its value before and after. Newest first.

        Changes that follow one another count as one: a commit and its amendment only add. If
        someone else changed the item in between, it comes twice.
        """
        found: dict[bytes, list[tuple[Value, Value]]] = {}
        for old, new in self.edits(place):
            for name, (before, after) in changes(old, new).items():
                own = found.setdefault(name, [])
                own.append((own.pop()[0] if own and own[-1][1] == before else before, after))
        every = ((name, *run) for name, own in found.items() for run in reversed(own))
        return [(name, before, after) for name, before, after in every if before != after]

    def head_commit(self, place: bytes) -> bytes | None:
        """As the drafts have it."""
        draft = self.drafts[place]
        common = self.drafts.get(draft.today.common)
        return resolve(draft.refs.get(HEAD), common.refs if common else {})

    def conflict(self, place: bytes, name: bytes, reason: Message) -> None:
        self.conflicts.setdefault(paths.join(place, name) if name else place, reason)

    def finish(self) -> GitState:
        dirs = {place: draft.finish(self.add) for place, draft in self.drafts.items()}
        return GitState(dirs, self.pointers)
