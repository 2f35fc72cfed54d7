"""Erasing stored output that has turned out to show a credential, or other private content."""

from agent_time_machine.store.ledger.queries import RunQuery
from agent_time_machine.store.privacy.calls import public_output
from agent_time_machine.store.privacy.older_stores import SCRUBBED
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace


def was_ever_scrubbed(workspace: Workspace) -> bool:
    return workspace.facts.get(SCRUBBED) is not None


def scrub(workspace: Workspace) -> None:
    """Does nothing unless a credential has been met since the last time. Safe to run again."""
    privacy = Privacy(workspace)
    known = privacy.fingerprints
    known.refresh()
    if workspace.facts.get(SCRUBBED) == known.version:
        return
    changed = False
    for run in workspace.runs.where(RunQuery(has_output=True)):
        if (output := public_output(privacy, run)) != run.output:
            workspace.runs.put(run._replace(output=output))
            changed = True
    if changed:
        workspace.sql.shrink(wholly=True)
    workspace.facts.put(SCRUBBED, known.version)
