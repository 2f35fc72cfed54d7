"""Where files have been moved to."""

from collections.abc import Iterable, Iterator

from agent_time_machine.store.history.edits import changes_of, edits_in
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace


def deletions(path: bytes, after_seq: int) -> SnapshotQuery:
    return SnapshotQuery(after_seq=after_seq, changed=Changed(exactly=[path], how=How.DELETED))


class Moves:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[int, dict[bytes, bytes]] = {}

    def made_by(self, snapshot: Snapshot) -> dict[bytes, bytes]:
        if snapshot.seq not in self._known:
            self._known[snapshot.seq] = self.among(changes_of(self._workspace, snapshot))
        return self._known[snapshot.seq]

    def among(self, changes: Iterable[Change]) -> dict[bytes, bytes]:
        """The new path for each old one."""
        return {
            edit.old_path: edit.path
            for edit in edits_in(self._workspace, changes)
            if edit.old_path != edit.path
            # All empty files are alike, so only a name ties two of them together.
            and (
                paths.split(edit.old_path)[1] == paths.split(edit.path)[1]
                or self._workspace.objects.read(edit.after)
            )
        }

    def since(self, snapshot: Snapshot, path: bytes) -> Iterator[bytes]:
        """Each later name of a file that is no longer at this path, oldest first."""
        while leaving := self._workspace.snapshots.newest(deletions(path, snapshot.seq)):
            snapshot, path = leaving, self.made_by(leaving).get(path, b"")
            if not path:
                return
            yield path
