"""Writing snapshots again with some of their entries turned into gaps. Ids stay as they are."""

import itertools
from collections.abc import Callable

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.layout import Children, encode_state
from agent_time_machine.store.recording.tracker import INDEX
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.upkeep.locks import writer_lock
from agent_time_machine.store.workspace import Workspace

# So that a hook never waits long for the lock.
_BATCH_SIZE = 200


def rewrite_snapshots(
    workspace: Workspace,
    writer: Writer,
    rewrite: Callable[[Snapshot], Snapshot],
    progress: Progress | None = None,
    *,
    spares_newest: bool = False,
) -> None:
    """Apply `rewrite`, which stores through `writer`, to every snapshot.

    It is safe to run again after a crash. The newest go first, so that no snapshot recorded
    meanwhile starts from an old state. Pass `spares_newest` if `rewrite` never changes the newest
    one: the scan's index is then kept.
    """
    changed = False
    below, total = 1 << 62, workspace.snapshots.count()
    for done in itertools.count(step=_BATCH_SIZE):
        with writer_lock(workspace):
            workspace.objects.reopen_packs()
            older = SnapshotQuery(before_seq=below)
            some = [*itertools.islice(workspace.snapshots.where(older), _BATCH_SIZE)]
            if not some:
                break
            try:
                for snapshot in [new for old in some if (new := rewrite(old)) != old]:
                    writer.requeue(snapshot)
                    changed = True
                writer.commit()
            finally:
                writer.abandon()
            below = some[-1].seq
            if changed and not spares_newest:
                (workspace.folder / INDEX).unlink(missing_ok=True)
        if progress is not None:
            progress("rewriting history", done, total)


def with_roots(
    writer: Writer, snapshot: Snapshot, root_of: Callable[[bytes], Entry | None]
) -> Snapshot:
    """The snapshot, with each state replaced by the root that `root_of` gives for it."""
    before, after = (
        encode_state(root_of(s), writer.add) for s in (snapshot.before, snapshot.after)
    )
    return snapshot._replace(before=before, after=after)


def with_children(writer: Writer, folder: Entry, new: Children) -> Entry:
    """The folder with these entries in place of its own. It is stored only if any differs."""
    old = writer.trees.children(folder)
    if all(old.get(name) == entry for name, entry in new.items()):
        return folder
    return writer.trees.folder(old | new, folder.mode, folder.area, folder.reason, writer.add)
