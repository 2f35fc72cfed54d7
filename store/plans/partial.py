"""What a plan counts as having taken back, when fewer steps are taken than it had."""

from collections.abc import Sequence

from agent_time_machine.store.model.plans import Plan, Step, TakenBack
from agent_time_machine.store.model.timeline import ALL, BROUGHT_BACK, SOME


def limited(plan: Plan, steps: Sequence[Step], *, git_is_whole: bool = True) -> Plan:
    """The plan with only these of its steps. Whatever it would have undone is partly undone."""
    dropped = {step.path for step in plan.steps} - {step.path for step in steps}
    if not dropped and git_is_whole:
        return plan
    written = {step.path for step in steps}
    # The work may know a dropped file by an earlier name, so only what is written counts.
    kept = [
        one
        for one in plan.taken_back
        if (one.path and one.path in written) or one.mark == BROUGHT_BACK
    ]
    # A restore does not know which of the snapshots after its point each step belongs to.
    unmarked = set(plan.undoes) - {one.snapshot for one in plan.taken_back if one.mark != SOME}
    partly = unmarked | {one.snapshot for one in kept}
    return plan._replace(
        steps=tuple(steps),
        hunks=tuple(hunk for hunk in plan.hunks if hunk.path not in dropped),
        undoes=(),
        replay=plan.replay and plan.replay._replace(is_whole=False),
        taken_back=(*kept, *(TakenBack(id, SOME) for id in sorted(partly))),
    )


def recorded(plan: Plan) -> dict[str, tuple[str, ...]]:
    """The fields of the restore's snapshot. An undo that wrote nothing changes no state."""
    # A redo that finds all back already, as after an undo that was cut short at once, is done.
    # A part is applied only if the plan that holds it has something to record.
    if not (plan.writes or plan.part_of) and (plan.falls_short or not plan.is_redo):
        return {}
    whole = set(plan.undoes)
    marks = (one for one in plan.taken_back if one.snapshot not in whole or one.mark == ALL)
    spelt = dict.fromkeys(f"{one.snapshot}:{one.mark}" for one in marks)
    return {"undoes": plan.undoes, "taken_back": tuple(spelt)}
