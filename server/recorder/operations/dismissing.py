"""Saying no to a plan that waits."""

from agent_time_machine.server.recorder.operations import Job
from agent_time_machine.store.errors import BadInput
from agent_time_machine.store.plans.lookup import find_plan
from agent_time_machine.store.plans.plan import Status


def dismiss(job: Job, plan_id: str) -> None:
    with job.station.use() as tracker:
        stored = find_plan(tracker.workspace, plan_id)
        if stored.status is Status.STAGED:
            tracker.workspace.plans.update(stored._replace(status=Status.PREVIEWED))
        elif stored.status is not Status.PREVIEWED:
            raise BadInput(
                f"Plan {stored.id} has already written files, so it cannot be dismissed.",
                hint="Take it back with `tm redo`.",
            )
