"""A comparison's deletions and additions, paired where they are one file under two names."""

from collections.abc import Sequence

from agent_time_machine.store.changes import file_changes
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.model.entries import Change, Kind
from agent_time_machine.store.workspace import Workspace


def with_renames(workspace: Workspace, changes: Sequence[Change]) -> list[tuple[Change, bytes]]:
    """Each change with the path of its old side. The order is kept."""
    timeline = Timeline(workspace)
    one_sided = {
        one.path: one
        for one in changes
        if not (one.before and one.after) and (side := one.before or one.after)
        if side.kind is Kind.FILE
    }
    versions = {
        path: (timeline.version(path, one.before), timeline.version(path, one.after))
        for path, one in one_sided.items()
    }
    found = file_changes(versions, timeline.blobs)
    sources = {one.path: one.old_path for one in found if one.old_path != one.path}
    left = set(sources.values())
    return [
        (one._replace(before=one_sided[old].before), old)
        if (old := sources.get(one.path))
        else (one, one.path)
        for one in changes
        if one.path not in left
    ]
