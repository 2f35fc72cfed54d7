"""The commits that were made of a prompt's work on a person's request, which no call shows."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

_FACT = "made_commits"
_MOST_KEPT = 500


def note(workspace: Workspace, works: Mapping[str, Snapshot], recorded: Sequence[str]) -> None:
    """`works` has a snapshot of each commit's prompt. `recorded` are those that show git move."""
    rows = [
        (commit, one.call.session, one.call.turn, recorded[-1:])
        for commit, one in works.items()
        if one.call
    ]
    workspace.facts.put(_FACT, [*(workspace.facts.get(_FACT) or ()), *rows][-_MOST_KEPT:])


def of_prompts(
    workspace: Workspace, prompts: Collection[tuple[str, str]]
) -> Iterator[tuple[tuple[str, str], str]]:
    """By session and turn, oldest first. Without those that an undo took back."""
    for commit, session, turn, recorded in workspace.facts.get(_FACT) or ():
        if (session, turn) in prompts and not any(map(workspace.snapshots.undone, recorded)):
            yield (session, turn), commit
