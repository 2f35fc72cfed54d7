"""An undo plans each path alone, and must not lose a moved file between its two names."""

from collections.abc import Sequence

from agent_time_machine.store.history.moves import Moves
from agent_time_machine.store.model.entries import Change, Entry
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.plans.draft import Draft
from agent_time_machine.store.plans.parts import JoinedCall


def keep_stranded(draft: Draft, plan: Plan, names: dict[bytes, list[bytes]]) -> bool:
    """A moved file that cannot go back stays where it is. Says whether there was one."""
    blocked = {path for path, _ in (*plan.conflicts, *plan.gaps)}
    stranded = [
        step.path
        for step in plan.steps
        if _content(step.expected)
        and step.path not in blocked
        and not blocked.isdisjoint(names.get(step.path, ()))
    ]
    for path in stranded:
        draft.conflict(path, Conflict.CANNOT_MOVE_BACK(path_text(names[path][0])))
    return bool(stranded)


def earlier_names(
    wholes: Sequence[JoinedCall], moves: Moves, reused: bool
) -> dict[bytes, list[bytes]]:
    """For each path that this work moved a file to, the names that it had before, oldest first.

    With `reused`, also where it put something else at the old name, which looks like a copy.
    """
    names: dict[bytes, list[bytes]] = {}
    for whole in reversed(wholes):
        for old, new in _likely_moves(whole.changes, moves, reused).items():
            names[new] = [*names.pop(old, ()), old]
    return names


def _likely_moves(changes: Sequence[Change], moves: Moves, reused: bool) -> dict[bytes, bytes]:
    """Also those that cannot be followed: over a file, or of what is ignored or not saved."""
    found = moves.among(changes)
    arrived = set(found.values())
    came = [c for c in changes if _content(c.after) and c.path not in arrived]
    went = [c for c in changes if c.before and c.path not in found and (reused or not c.after)]
    holding = {_content(c.after): c.path for c in came if _content(c.after) != EMPTY_BLOB}
    found |= {
        c.path: holding[oid]
        for c in went
        if holding.get(oid := _content(c.before), c.path) != c.path
    }
    # A credential cannot be compared. If one went and one file came, it is likely to be that.
    secret = [c.path for c in went if not c.after and is_credential(c.path)]
    new = [c.path for c in came if c.before is None]
    return ({secret[0]: new[0]} if len(secret) == len(new) == 1 else {}) | found


def _content(entry: Entry | None) -> bytes:
    return entry.oid if entry is not None and entry.is_content else b""
