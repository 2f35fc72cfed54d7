"""Which objects the snapshots and plans of a workspace need."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from stat import S_IFDIR
from typing import Self

from agent_time_machine.store.model.entries import is_chunked
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.plans import Status, StoredPlan
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects.chunks import is_chunk_name
from agent_time_machine.store.objects.commits import parse_commit
from agent_time_machine.store.objects.database import BLOB, COMMIT, TREE
from agent_time_machine.store.objects.layout import tree_rows, unescape
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.upkeep.retention import Classification
from agent_time_machine.store.workspace import Workspace

_PROMISED = (Status.STAGED, Status.STALE, Status.APPLYING, Status.INTERRUPTED)
_UNFINISHED = (Status.PREVIEWED, *_PROMISED)


class ReachableObjects:
    """Each method returns the objects that it found for the first time."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # Each object's place, in the order found. Versions of one path share a place number.
        self.found: dict[bytes, int] = {}
        # Commits and trees that could not be opened. Blobs are not read.
        self.unreadable: set[bytes] = set()
        # For each object of a large file, its top tree included: the first such tree to need it.
        self.part_of: dict[bytes, bytes] = {}
        # The number of each place, by its kind, its parent's number and its name.
        self._places: dict[tuple[int, int, bytes], int] = {}
        self._place_list: list[tuple[int, int, bytes]] = []

    def through(self, workspace: Workspace) -> Self:
        """Go on with another workspace that shares the packs. What was found stays found."""
        self._workspace = workspace
        return self

    def unmark(self, oids: Iterable[bytes]) -> None:
        """Let a later walk find these again."""
        for oid in oids:
            del self.found[oid]

    def protected(self, classified: Classification) -> list[bytes]:
        """All that no eviction may take."""
        new = [oid for row in classified.protected for oid in self.commit(row.commit)]
        return new + self.plans(self._workspace.plans.with_status(*_PROMISED))

    def everything(self, progress: Progress | None = None) -> list[bytes]:
        """All that the ledger names now, newest first."""
        new = []
        commits = self._workspace.snapshots.commits().values()
        for done, commit in enumerate(commits):
            if commit not in self.found:
                new += self.commit(commit)
                if progress is not None:
                    progress("finding what is needed", done, len(commits))
        new += self.git_states([known.state] if (known := Known.load(self._workspace)) else [])
        return new + self.plans(self._workspace.plans.with_status(*_UNFINISHED))

    def git_states(self, states: Iterable[bytes]) -> list[bytes]:
        return self._walk([(state, COMMIT, 0, b"git") for state in states if state])

    def plans(self, plans: Sequence[StoredPlan]) -> list[bytes]:
        git = self.git_states(s for one in plans if one.plan.git for s in one.plan.git.states)
        steps = (step for stored in plans for step in stored.plan.steps)
        entries = [entry for step in steps for entry in (step.expected, step.wanted)]
        calls = (call for one in plans if one.plan.replay for call in one.plan.replay.calls)
        entries += [entry for call in calls for _, entry in call.entries]
        contents = [one.oid for one in entries if one and one.is_content]
        return git + self._walk(
            [(oid[:20], TREE if is_chunked(oid) else BLOB, 0, b"") for oid in contents]
        )

    def commit(self, commit: bytes) -> list[bytes]:
        return self._walk([(commit, COMMIT, 0, b"")])

    def files(self, oids: Iterable[bytes]) -> Iterator[tuple[bytes, bytes, bool]]:
        """Those that are a file's content, each with its first path, and whether it is ignored.

        For a large file, the content is its top tree.
        """
        known = self._place_list
        newer = itertools.islice(reversed(self._places), len(self._places) - len(known))
        known += [*newer][::-1]
        for oid in oids:
            kind, parent, name = known[self.found[oid] - 1]
            is_file = self.part_of[oid] == oid if oid in self.part_of else kind == BLOB
            names = []
            while is_file and parent:
                names.append(name)
                _, parent, name = known[parent - 1]
            if names and (top := names.pop()) in (b"files", b"ignored"):
                yield oid, b"/".join(map(unescape, reversed(names))), top == b"ignored"

    def _walk(self, todo: list[tuple[bytes, int, int, bytes]]) -> list[bytes]:
        found, places, new = self.found, self._places, []
        while todo:
            oid, kind, parent, name = todo.pop()
            if oid in found:
                continue
            found[oid] = place = places.setdefault((kind, parent, name), len(places) + 1)
            new.append(oid)
            if kind == BLOB:
                continue
            held = self._workspace.objects.find(oid)
            try:
                if held is None or held[0] != kind:
                    self.unreadable.add(oid)
                elif kind == TREE:
                    rows = tree_rows(held[1])
                    unseen = [
                        (below, TREE if mode == S_IFDIR else BLOB, place, name)
                        for mode, name, below in rows
                        if below not in found
                    ]
                    todo += unseen
                    if rows and is_chunk_name(rows[0][1]):
                        top = self.part_of.setdefault(oid, oid)
                        self.part_of.update((one[0], top) for one in unseen)
                else:
                    # Last in, first out: the after-state is found first, and so is a delta's base.
                    commit = parse_commit(held[1])
                    todo += [(one, COMMIT, 0, b"parent") for one in reversed(commit.parents)]
                    todo.append((commit.tree, TREE, 0, b""))
            except (Damaged, ValueError):
                self.unreadable.add(oid)
        return new
