"""The files and lines that a prompt changed in the end, without reading more than that takes."""

import contextlib

from agent_time_machine.store.ledger.prompts import PromptKey, PromptRows
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.ledger.snapshots import ChangeRow
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Standing
from agent_time_machine.store.privacy.rule import Privacy

# A list of prompts must stay quick, so for larger work the ledger's sums have to do.
_MOST_FILES, _MOST_EDITS = 200, 500


def net_files(privacy: Privacy, key: PromptKey, standing: Standing) -> list[ChangeRow]:
    """The most changed first. Of a prompt that was undone whole, what it had done."""
    found = PromptRows(privacy.workspace.sql).files(key)
    rows, edits = [row for row, _ in found], sum(times for _, times in found)
    may_rename = {"added", "deleted"} <= {row.change for row in rows}
    # Where each file changed once, the ledger's counts are the diff's.
    are_exact = edits == len(rows) and not may_rename and standing is not Standing.PARTLY_UNDONE
    if not are_exact and len(rows) <= _MOST_FILES and edits <= _MOST_EDITS:
        with contextlib.suppress(Damaged):  # The ledger still knows what the work was.
            rows = _as_in_its_diff(privacy, key, rows, undone=standing is Standing.UNDONE)
    return sorted(rows, key=lambda row: (-(row.added or 0) - (row.removed or 0), row.path))


def _as_in_its_diff(
    privacy: Privacy, key: PromptKey, summed: list[ChangeRow], *, undone: bool
) -> list[ChangeRow]:
    from agent_time_machine.store.history.own_diff import own_diff

    workspace = privacy.workspace
    work = SnapshotQuery(agent=key.agent, session=key.session, turn=key.turn)
    diff = own_diff(workspace, [*workspace.snapshots.where(work)], undone=undone, privacy=privacy)
    not_compared = {path for path, _ in (*diff.gaps, *diff.withheld)}
    rows = [row for row in summed if row.path in not_compared]
    for file in diff.files:
        change = file.change
        if entry := change.after or change.before:
            lines = diff.lines(file) or ()
            rows.append(ChangeRow(change.path, change.name, entry.kind, False, *lines))
    return rows
