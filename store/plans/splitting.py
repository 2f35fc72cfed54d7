"""The hunks of a restore, which knows only what each file holds and what it should hold."""

from collections.abc import Collection, Mapping

from agent_time_machine.store.changes import Action, Hunk, delta, whole_moves
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.model.plans import Plan, Step
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.plans.partial import limited
from agent_time_machine.store.recording.tracker import Tracker


def can_split(plan: Plan) -> bool:
    """An undo has hunks of its own, and a replay records whole files as its calls left them."""
    return not plan.hunks and plan.replay is None


def hunks_of(timeline: Timeline, step: Step) -> list[Hunk]:
    """None unless the step puts one text in place of another."""
    now, wanted = (timeline.version(step.path, side) for side in (step.expected, step.wanted))
    if now is None or wanted is None:
        return []
    found = delta({step.path: now}, {step.path: wanted}, timeline.blobs).hunks
    return [hunk for hunk in found if hunk.action is Action.EDIT]


def without_hunks(tracker: Tracker, plan: Plan, left_out: Mapping[bytes, Collection[str]]) -> Plan:
    """One end of a move is left out only with the other."""
    timeline, steps = Timeline(tracker.workspace, tracker.writer), []
    for step in plan.steps:
        hunks = hunks_of(timeline, step) if step.path in left_out else []
        chosen = {hunk.id for hunk in hunks if hunk.id not in left_out[step.path]}
        chosen = whole_moves(chosen, hunks, timeline.blobs)
        if len(chosen) == len(hunks):
            steps.append(step)
        elif chosen and step.expected and step.wanted:
            data = _patched(
                timeline.blobs.data(step.expected.oid), [h for h in hunks if h.id in chosen]
            )
            wanted = step.wanted._replace(oid=tracker.writer.add(BLOB, data))
            steps.append(step._replace(wanted=wanted, merged=True))
    whole = set(plan.steps)
    if whole == set(steps):
        return plan
    part = limited(plan, [step for step in steps if step in whole])
    return part._replace(title=f"part of {plan.title.removeprefix('part of ')}", steps=tuple(steps))


def _patched(data: bytes, hunks: list[Hunk]) -> bytes:
    pieces, done = list[bytes](), 0
    for hunk in hunks:
        pieces += data[done : hunk.old_offset], hunk.added
        done = hunk.old_offset + len(hunk.removed)
    return b"".join([*pieces, data[done:]])
