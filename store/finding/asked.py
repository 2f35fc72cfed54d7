"""When recover was first asked about a failure. Edits since then cannot have caused it."""

import hashlib

from agent_time_machine.store.finding.failures import Failure
from agent_time_machine.store.workspace import Workspace

_ASKED = "failures that recover was asked about"
_MOST_KEPT = 20


def fingerprint(failure: Failure) -> str:
    """The same in any margin. Most runners print their time, so another run seldom has it."""
    told = [(case.name, case.frames, case.said) for case in failure.cases]
    return hashlib.sha256(ascii(told).encode()).hexdigest()[:16]


def first_asked(workspace: Workspace, failure: str) -> int | None:
    """The number of the snapshot that was then the newest."""
    seq: int | None = (workspace.facts.get(_ASKED) or {}).get(failure)
    return seq


def remember_failure(workspace: Workspace, failure: str) -> None:
    known = workspace.facts.get(_ASKED) or {}
    if failure not in known and (newest := workspace.snapshots.latest()):
        workspace.facts.put(_ASKED, dict([*known.items(), (failure, newest.seq)][-_MOST_KEPT:]))
