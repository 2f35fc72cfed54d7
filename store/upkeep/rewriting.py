"""Writing snapshots again with some of their entries turned into gaps. Ids stay as they are."""

import itertools
from collections.abc import Callable

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.layout import encode_state
from agent_time_machine.store.recording.tracker import INDEX
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.upkeep.locks import writer_lock
from agent_time_machine.store.workspace import Workspace

# So that a hook never waits long for the lock.
_BATCH_SIZE = 200

Rewrite = Callable[[Writer, Snapshot], Snapshot]


def rewrite_snapshots(
    workspace: Workspace,
    rewrite: Rewrite,
    progress: Progress | None = None,
    *,
    spares_newest: bool = False,
) -> None:
    """Apply `rewrite` to every snapshot. It is safe to run again after a crash.

    The newest go first, so that no snapshot recorded meanwhile starts from an old state. Pass
    `spares_newest` if `rewrite` never changes the newest one: the scan's index is then kept.
    """
    changed = False
    writer, below, total = Writer(workspace), 1 << 62, workspace.snapshots.count()
    for done in itertools.count(step=_BATCH_SIZE):
        with writer_lock(workspace):
            workspace.objects.reopen_packs()
            older = SnapshotQuery(before_seq=below)
            some = [*itertools.islice(workspace.snapshots.where(older), _BATCH_SIZE)]
            if not some:
                break
            try:
                for snapshot in [new for old in some if (new := rewrite(writer, old)) != old]:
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
