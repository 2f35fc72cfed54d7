"""The recorded change that wrote a line of today's file."""

from agent_time_machine.store.changes import blame
from agent_time_machine.store.history.backwards import Backwards
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.text.lines import split_lines
from agent_time_machine.store.workspace import Workspace


def hunk_of_line(workspace: Workspace, path: bytes, line: int) -> tuple[Snapshot, str]:
    """The snapshot, and the id of its hunk. Lines count from 1."""
    timeline, name = Timeline(workspace), path_text(path)
    first, head = workspace.snapshots.oldest(), workspace.snapshots.latest()
    oid = timeline.version(path, workspace.trees.at(head.after, path)) if head else None
    if first is None or head is None or oid is None or timeline.blobs.is_unit(oid):
        raise BadInput(f"{name} is not a text file that is saved here.", hint=Hint.CHECK_PATH())
    count = len(split_lines(timeline.blobs.data(oid)))
    if not 1 <= line <= count:
        raise BadInput(
            f"{name} has no line {line}: its last is {count}.", hint=Hint.SEE_WHO_WROTE(name)
        )
    origin = blame(path, oid, [line], Backwards(timeline, first, head))[line]
    snapshot = workspace.snapshots.get(origin.step) if origin.step else None
    was = workspace.trees.at(snapshot.before, origin.path) if snapshot else None
    # A file that was read for the first time was not written then.
    if snapshot is None or origin.hunk is None or (was and was.reason):
        raise BadInput(
            f"No recorded change wrote line {line} of {name}.", hint=Hint.SEE_WHO_WROTE(name)
        )
    return snapshot, origin.hunk
