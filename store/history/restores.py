"""The undos and redos that concern one piece of work, and no other."""

from collections.abc import Collection

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.timeline import Cause, Snapshot, Standing
from agent_time_machine.store.workspace import Workspace


def own_restores(workspace: Workspace, work: Collection[Snapshot]) -> dict[Snapshot, set[str]]:
    """Oldest first, each with the work's snapshots that it is about, directly or through another.

    An undo that was taken back along with other work stays outside, as that redo does. So does
    one that was taken back with no redo, as by `git checkout`.
    """
    query = SnapshotQuery(after_seq=min(one.seq for one in work), causes=[Cause.RESTORE])
    about = {one.id: {one.id} for one in work}
    own: list[Snapshot] = []
    shared: set[str] = set()
    targeted: set[str] = set()
    for one in reversed([*workspace.snapshots.where(query)]):
        targeted |= (targets := targets_of(one))
        if not targets or not targets <= about.keys():
            shared |= targets
        elif one.id not in about:
            about[one.id] = set().union(*(about[id] for id in targets))
            own.append(one)
    standing = workspace.snapshots.standing
    shared |= {
        o.id for o in own if o.id not in targeted and standing(o.id) is not Standing.STANDING
    }
    return {one: about[one.id] for one in own if one.id not in shared}


def targets_of(restore: Snapshot) -> set[str]:
    """The snapshots that it took back, in whole or in part."""
    return {target.partition(":")[0] for target in (*restore.undoes, *restore.taken_back)}
