"""Folders that were renamed. The engine follows files, and knows no folders.

After `rm d/x` and a later `mv d e`, the undo of the first brings back `e/x`.
"""

from collections import Counter
from collections.abc import Collection
from functools import cache

from agent_time_machine.store.changes import file_changes
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.history.transfers import Transfers
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import is_folder
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.plans.parts import Part


class FolderMoves:
    def __init__(self, timeline: Timeline, own: Collection[str], since: int) -> None:
        """`own` are the snapshots that are being taken back, whose renames do not count."""
        self._timeline, self._own, self._trees = timeline, own, timeline.trees
        self._since = since
        self._deleting = cache(self._deleting_in)
        self._follow = cache(self._followed)
        self._renames = cache(self._renames_in)

    def place(self, path: bytes, since: Part) -> bytes:
        """Where the path is today, going by the nearest folder, itself included, that it had."""
        folders = (path, *paths.parents(path))
        folder = next((f for f in folders if is_folder(self._trees.lookup(since.after, f))), b"")
        return self._follow(folder, since.snapshot.seq) + path[len(folder) :]

    def told(self, snapshot: Snapshot) -> dict[bytes, bytes]:
        """The folders that its command renamed, from old name to new."""
        transfers, found = Transfers(self._timeline.workspace, snapshot), {}
        before, after = self._trees.root(snapshot.before), self._trees.root(snapshot.after)
        for old, _ in transfers.moves:
            arrivals = [
                new
                for new in transfers.moved_to(old)
                if is_folder(self._trees.lookup(after, new))
                and self._trees.lookup(before, new) != self._trees.lookup(after, new)
                and (self._trees.lookup(before, new) is None or transfers.moved_to(new))
            ]
            if arrivals and is_folder(self._trees.lookup(before, old)):
                found[old] = transfers.likeliest(arrivals)
        return found

    def _followed(self, folder: bytes, seq: int) -> bytes:
        if not folder:
            return folder
        for snapshot in (one for one in self._deleting(paths.parts(folder)[0]) if one.seq > seq):
            renames = self._renames(snapshot)
            if old := next((f for f in (folder, *paths.parents(folder)) if f in renames), None):
                return self._follow(renames[old] + folder[len(old) :], snapshot.seq)
        return folder

    def _deleting_in(self, top: bytes) -> list[Snapshot]:
        """Others' later snapshots that removed something there, oldest first."""
        query = SnapshotQuery(self._since, changed=Changed(within=[top], how=How.DELETED))
        later = self._timeline.workspace.snapshots.where(query)
        return [one for one in later if one.id not in self._own][::-1]

    def _renames_in(self, snapshot: Snapshot) -> dict[bytes, bytes]:
        """With no command to go by, a folder that went is the new one with most of its files.

        Two that exchanged all of their files were swapped.
        """
        trees = self._trees
        changes = [*trees.diff(trees.root(snapshot.before), trees.root(snapshot.after))]
        went = {c.path: c.before for c in changes if is_folder(c.before) and not is_folder(c.after)}
        came = {c.path: c.after for c in changes if is_folder(c.after) and not is_folder(c.before)}
        files = [c for c in changes if not is_folder(c.before or c.after)]
        if not (went and came) and (all(c.before for c in files) or all(c.after for c in files)):
            return self.told(snapshot)
        step = self._timeline.step(None, snapshot.before, snapshot.after)
        pairs = [change[:2] for change in file_changes(step.changes, self._timeline.blobs)]
        # Only a name tells empty folders apart. One that goes as one comes is the same.
        old_ones, new_ones = ([p for p in s if not trees.children(s[p])] for s in (went, came))
        by_name = {paths.split(path)[1]: path for path in new_ones}
        found = {old_ones[0]: new_ones[0]} if len(old_ones) == len(new_ones) == 1 else {}
        pairs += [(old, by_name.get(paths.split(old)[1], old)) for old in old_ones]
        votes: Counter[tuple[bytes, bytes]] = Counter()
        for old, new in pairs:
            while old != new and paths.split(old)[1] == paths.split(new)[1]:
                old, new = paths.split(old)[0], paths.split(new)[0]
                votes[old, new] += old != new
        held = [c.path for c in changes if c.before and c.before.is_content] + old_ones
        sizes = Counter(folder for path in held for folder in paths.parents(path))
        before, after = trees.root(snapshot.before), trees.root(snapshot.after)

        def was_emptied(folder: bytes) -> bool:
            were, are = (trees.children(trees.lookup(root, folder)) for root in (before, after))
            return were.keys().isdisjoint(are)

        for (old, new), count in votes.items():
            is_swap = votes[new, old] and was_emptied(old) and was_emptied(new)
            if 2 * count > sizes[old] > 0 and (is_swap or (old in went and new in came)):
                found[old] = new
        return found | self.told(snapshot)
