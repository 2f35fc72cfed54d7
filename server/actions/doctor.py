"""Checking the whole home, and repairing it."""

import contextlib
import os
from pathlib import Path

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.models import AgentResult
from agent_time_machine.resources.upkeep import DoctorResult, fault_result, problem
from agent_time_machine.server.actions import health, hook_health
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.status import status
from agent_time_machine.store.kept.checking import damaged_files, mend
from agent_time_machine.store.kept.space import all_holdings
from agent_time_machine.store.model.errors import (
    BadSettings,
    CannotWrite,
    Damaged,
    NotRecorded,
    TimeMachineError,
)
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.upkeep import checking, pools, repairing
from agent_time_machine.store.upkeep.checking import Fault, FaultKind
from agent_time_machine.store.upkeep.locks import upkeep_lock


def doctor(ctx: Context, *, repair: bool = False, progress: Progress | None = None) -> DoctorResult:
    home = ctx.home
    result: DoctorResult = {
        "ok": False,
        "problems": [],
        "repaired": [],
        "gone": [],
        "workspace_count": 0,
        "snapshot_count": 0,
        "object_count": 0,
        "recorder": ctx.recorder.condition(),
        "agents": [],
        "warnings": [],
    }
    if result["recorder"] == "hung":
        hint = "The next command replaces it, and so does `tm doctor --repair`."
        ended = repair and ctx.recorder.stop()
        hung = problem("recorder", "The recorder does not answer.", hint)
        (result["repaired"] if ended else result["problems"]).append(hung)
    try:
        home.config()
        if home.registry.folder.is_dir():
            with upkeep_lock(home):
                _check_registrations(ctx, result, repair)
                _check_stores(ctx, result, repair, progress)
                _check_pools(ctx, result, repair)
        if result["repaired"]:
            with contextlib.suppress(TimeMachineError):  # A problem that remains says why.
                ctx.catch_up()
            result["recorder"] = ctx.recorder.condition()
        _check_protection(ctx, result)
    except BadSettings as error:
        result["problems"].append(problem("settings", error.message, ctx.worded(error.hint)))
    except CannotWrite as error:
        result["problems"].append(problem("home", error.message, ctx.worded(error.hint)))
    result["workspace_count"] = len(home.registry.all())
    result["ok"] = not result["problems"]
    return result


def _check_registrations(ctx: Context, result: DoctorResult, repair: bool) -> None:
    def faults() -> list[Fault]:
        return [
            Fault(FaultKind.REGISTRATION, str(folder)) for folder in checking.unregistered(ctx.home)
        ]

    found = faults()
    for fault in found if repair else ():
        repairing.register_again(ctx.home, Path(fault.place))
    _add_faults(result, found, faults())


def _check_stores(
    ctx: Context, result: DoctorResult, repair: bool, progress: Progress | None
) -> None:
    sound_packs: set[str] = set()
    first = {}
    for registration in ctx.home.registry.all():
        checked = checking.check(ctx.home, registration, progress, sound_packs)
        if checked.faults and repair:
            ctx.recorder.stop()  # It may hold a damaged ledger open.
            ctx.close()
            gone = repairing.repair(ctx.home, registration, checked.findings, progress)
            result["gone"] += [fault_result(fault, gone=True) for fault in gone]
            sound_packs.clear()
        first[registration] = checked._replace(
            findings=checked.findings and checked.findings._replace(sound=set())
        )
    # Only now, since shared packs are mended once all of their members are.
    for registration, checked in first.items():
        found = checked.faults
        if found and repair:
            checked = checking.check(ctx.home, registration, progress, sound_packs)
        _add_faults(result, found, checked.faults)
        result["snapshot_count"] += checked.snapshots
        result["object_count"] += checked.findings.needed if checked.findings else 0


def _check_pools(ctx: Context, result: DoctorResult, repair: bool) -> None:
    for holdings in all_holdings(ctx.home):
        if damaged := damaged_files(holdings):
            place = os.fsdecode(holdings.pool.folder.repository())
            fault = Fault(FaultKind.KEPT_OBJECTS, place, number=len(damaged))
            is_lost = False
            if repair:
                with pools.keeper_of(holdings.pool) as keeper:
                    is_lost = mend(holdings, damaged, keeper)
            if is_lost:
                result["gone"].append(fault_result(fault, gone=True))
            else:
                _add_faults(result, [fault], [] if repair else [fault])


def _add_faults(result: DoctorResult, found: list[Fault], left: list[Fault]) -> None:
    result["repaired"] += [fault_result(fault) for fault in found if fault not in left]
    result["problems"] += map(fault_result, left)


def _check_protection(ctx: Context, result: DoctorResult) -> None:
    """What `tm status` would say in each workspace, with unfinished plans as problems."""
    heard: list[AgentResult] = []
    places: dict[str, list[str]] = {}
    # A hook that never works leaves no workspace to ask.
    of_hooks = hook_health.warnings(ctx)
    for registration in ctx.home.registry.all():
        with contextlib.suppress(Damaged, NotRecorded):  # The store's own check has said so.
            state = status(there := ctx.of(Path(registration.path)), measure=False)
            heard += state["agents"]
            said = [*of_hooks, *(valid_text(ctx.worded(one)) for one in health.by_design(there))]
            for message, hint in health.unfinished_plans(there):
                result["problems"].append(problem("interrupted", message, hint, registration.path))
                said.append(valid_text(f"{message} {hint}"))
            for warning in state["warnings"]:
                if warning not in said:
                    places.setdefault(warning, []).append(state["workspace"])
    if not ctx.recorded:
        heard += hook_health.agents(ctx)
    latest: dict[str, AgentResult] = {}
    for agent in sorted(heard, key=lambda one: one["last_event"] or "", reverse=True):
        latest.setdefault(agent["agent"], agent)
    result["agents"] = [*latest.values()]
    result["warnings"] = of_hooks + [
        warning if len(where) > 1 or where[0] in warning else f"{where[0]}: {warning}"
        for warning, where in places.items()
    ]
