"""Checking the whole home, and repairing it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.resources.models import AgentResult
from agent_time_machine.resources.upkeep import DoctorResult, ProblemResult, fault_result, problem
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.status import status
from agent_time_machine.store.errors import (
    BadSettings,
    CannotWrite,
    Damaged,
    NotRecorded,
    TimeMachineError,
)
from agent_time_machine.store.upkeep import checking, repairing
from agent_time_machine.store.upkeep.checking import Fault, Flaw
from agent_time_machine.store.upkeep.locks import sole_upkeep

if TYPE_CHECKING:
    from agent_time_machine.store.scanning.scan import Progress


def doctor(ctx: Context, *, repair: bool = False, progress: Progress | None = None) -> DoctorResult:
    result = _examine(ctx, progress)
    if not repair or result["ok"]:
        return result
    found, gone = result["problems"], _repair(ctx, result["problems"], progress)
    result = _examine(ctx, progress)
    result["repaired"] = [one for one in found if one not in result["problems"]]
    result["gone"] = [fault_result(fault, gone=True) for fault in gone]
    return result


def _examine(ctx: Context, progress: Progress | None) -> DoctorResult:
    home = ctx.home
    result: DoctorResult = {
        "ok": False,
        "problems": [],
        "repaired": [],
        "gone": [],
        "workspace_count": len(home.registry.all()),
        "snapshot_count": 0,
        "object_count": 0,
        "recorder": ctx.link.condition(),
        "agents": [],
        "warnings": [],
    }
    problems = result["problems"]
    if result["recorder"] == "hung":
        hint = "The next command replaces it, and so does `tm doctor --repair`."
        problems.append(problem("recorder", "The recorder does not answer.", hint))
    try:
        home.config()
        if home.registry.folder.is_dir():
            with sole_upkeep(home):
                problems += map(fault_result, _store_faults(ctx, result, progress))
        problems += _protection(ctx, result)
    except BadSettings as error:
        problems.append(problem("settings", error.message, error.hint))
    except CannotWrite as error:
        problems.append(problem("home", error.message, error.hint))
    result["ok"] = not problems
    return result


def _store_faults(ctx: Context, totals: DoctorResult, progress: Progress | None) -> Iterator[Fault]:
    for folder in checking.unregistered(ctx.home):
        yield Fault(Flaw.REGISTRATION, str(folder))
    for registration in ctx.home.registry.all():
        checked = checking.check(ctx.home, registration, progress)
        totals["snapshot_count"] += checked.snapshots
        totals["object_count"] += checked.objects
        yield from checked.faults


def _protection(ctx: Context, result: DoctorResult) -> Iterator[ProblemResult]:
    """What `tm status` would say in each workspace."""
    agents: dict[str, AgentResult] = {}
    warnings: dict[str, list[str]] = {}
    for registration in ctx.home.registry.all():
        with contextlib.suppress(Damaged, NotRecorded):  # The store's own check has said so.
            state = status(there := ctx.of(Path(registration.path)), measure=False)
            for agent in state["agents"]:
                known = agents.setdefault(agent["agent"], agent)
                known["last_event"] = max(known["last_event"], agent["last_event"], key=_text)
            for warning in state["warnings"]:
                warnings.setdefault(warning, []).append(state["workspace"])
            for stored in there.workspace.plans.with_status("applying", "interrupted"):
                yield problem(
                    "interrupted",
                    f"Plan {stored.id} ({stored.plan.title}) has not finished.",
                    f"Finish it with `tm approve {stored.id}`, or take it back with `tm redo`.",
                    registration.path,
                )
    result["agents"] = [*agents.values()]
    result["warnings"] = [
        warning if len(places) > 1 or places[0] in warning else f"{places[0]}: {warning}"
        for warning, places in warnings.items()
    ]


def _repair(ctx: Context, problems: list[ProblemResult], progress: Progress | None) -> list[Fault]:
    home, gone = ctx.home, []
    ctx.link.stop()  # It may hold a damaged ledger open.
    ctx.close()
    if any(one["kind"] in tuple(Flaw) for one in problems):
        with sole_upkeep(home):
            for folder in checking.unregistered(home):
                repairing.register_again(home, folder)
            for registration in home.registry.all():
                if checking.check(home, registration, progress).faults:
                    gone += repairing.repair(home, registration, progress)
    with contextlib.suppress(TimeMachineError):  # The second examination will name it.
        ctx.catch_up()
    return gone


def _text(time: str | None) -> str:
    return time or ""
