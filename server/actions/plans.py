"""Plans: making them, finding them again, and applying one that a person has approved.

`by_person` says that a person, and not a model, is asking.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import path_bytes
from agent_time_machine.resources.hunk_results import HunkText, hunk_text
from agent_time_machine.resources.plan_results import plan_result, readable_parts
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.operations.requests import (
    Apply,
    Check,
    Dismiss,
    Narrow,
    Redo,
    Request,
    Restore,
    RestorePulled,
    Stage,
    Undo,
)
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.history.selection import Scope
from agent_time_machine.store.history.versions import last_whole
from agent_time_machine.store.model.entries import Change
from agent_time_machine.store.model.errors import BadInput, Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.plans import ConflictChoice, PlannedHunk, Status, StoredPlan
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.plans.lookup import (
    find_plan,
    is_overtaken,
    no_such_plan,
    plans_named,
    waiting,
)
from agent_time_machine.store.privacy.excerpts import Excerpts
from agent_time_machine.store.privacy.rule import Privacy

if TYPE_CHECKING:
    from agent_time_machine.resources.models import PlanResult, PlansResult

_WAITING = (Status.STAGED, Status.APPLYING, Status.INTERRUPTED)


def restore(
    ctx: Context,
    id: str,
    *,
    paths: Iterable[str] = (),
    ignored: bool = False,
    to: str | None = None,
    force: bool = False,
    by_person: bool = False,
    progress: Progress | None = None,
) -> PlanResult:
    destination = None
    if to is not None:
        if not to or "\0" in to:
            raise BadInput("--to needs a folder's name.", hint="Give a new or empty folder.")
        destination = os.fsencode(real_path(to))
    chosen = ctx.paths(paths)
    if id == "last" and ctx.recorded and not ctx.root.is_dir():
        # The newest snapshot may be of the deletion, or of half of it.
        id = whole.id if (whole := last_whole(ctx.workspace)) else id
    if by_person and (pulled := pulled_source(ctx, id)):
        if to is not None:  # The folder that we stand in has no part in this.
            ctx = ctx.of(pulled)
        else:
            return get(ctx, ctx.ask(RestorePulled(id=id, paths=chosen, force=force), progress))
    request = Restore(id=id, paths=chosen, ignored=ignored, to=destination, force=force)
    return _ask(ctx, request, progress)


def pulled_source(ctx: Context, id: str) -> Path | None:
    """The pulled timeline that an ID is of, if it means nothing in this workspace."""
    if not any(one.origin for one in ctx.home.registry.all()):
        return None
    from agent_time_machine.server.actions.history.names import is_id
    from agent_time_machine.store.sharing.restoring import pulled_with

    found = None if ctx.recorded and is_id(ctx, id) else pulled_with(ctx.home, id)
    return Path(found.path) if found else None


def undo(
    ctx: Context,
    ids: str | Sequence[str] | None = None,
    *,
    scope: Scope = "call",
    session: str | None = None,
    paths: Iterable[str] = (),
    hunks: Sequence[str] = (),
    line: str | None = None,
    conflicts: ConflictChoice = "leave",
    git: bool = False,
    force: bool = False,
    by_person: bool = False,
) -> PlanResult:
    """`line` is spelt PATH:N."""
    _check_choice(conflicts, force)
    chosen = ctx.paths(paths, anywhere=True)
    if line is not None and (ids or session or chosen or hunks or scope != "call"):
        raise BadInput(
            "A line already says which change is meant.",
            hint="Give it alone, with no id, hunk, path, turn or session.",
        )
    if ids and not isinstance(ids, str) and "" in ids:
        raise BadInput("An id is empty.", hint=Hint.SEE_IDS())
    if git and (hunks or line is not None):
        raise BadInput(
            "A commit goes back whole, and not hunk by hunk.", hint="Ask for one of the two."
        )
    if "" in hunks:
        raise BadInput("A hunk's id is empty.", hint="Preview the undo: its plan lists the ids.")
    request = Undo(
        ids=[ids] if isinstance(ids, str) else [*(ids or ())],
        scope=scope,
        session=session,
        paths=chosen,
        hunks=[*dict.fromkeys(hunks)],
        line=None if line is None else _path_and_line(ctx, line),
        git=git,
        reach=ctx.reach,
        conflicts=conflicts,
        force=force,
        by_person=by_person,
    )
    return _ask(ctx, request)


def redo(
    ctx: Context,
    id: str | None = None,
    *,
    conflicts: ConflictChoice = "leave",
    force: bool = False,
) -> PlanResult:
    _check_choice(conflicts, force)
    if id == "":
        raise BadInput("The id is empty.", hint=Hint.SEE_IDS())
    return _ask(ctx, Redo(id=id, reach=ctx.reach, conflicts=conflicts, force=force))


def _check_choice(conflicts: ConflictChoice, force: bool) -> None:
    if force and conflicts != "leave":
        raise BadInput(
            f'Forcing overrides later work, and "{conflicts}" keeps it.',
            hint="Ask for one of the two.",
        )


def _path_and_line(ctx: Context, typed: str) -> tuple[bytes, int]:
    if not (parts := re.fullmatch(r"(?s)(.+):0*([1-9][0-9]{0,11})", typed)):
        raise BadInput(
            f"{typed[:200]!r} does not name a line.",
            hint="Give a file and a line from 1, as in src/cart.py:42.",
        )
    return ctx.path(parts[1]), int(parts[2])


def narrow(ctx: Context, plan_id: str, paths: Iterable[str]) -> PlanResult:
    """`paths` are spelt as the plan gives them."""
    return _ask(ctx, Narrow(plan_id=plan_id, paths=[*map(path_bytes, paths)]))


def stage(ctx: Context, plan_id: str, session: str | None = None) -> PlanResult:
    return _ask(ctx, Stage(plan_id=plan_id, client=ctx.client, session=session or ""))


def dismiss(ctx: Context, plan_id: str) -> PlanResult:
    """It no longer waits for approval, or to be finished."""
    before = get(ctx, plan_id)
    stored = ctx.workspace.plans.get(ctx.ask(Dismiss(plan_id=plan_id)))
    return _result(ctx, stored) if stored else before | {"approve_command": None}


def check(ctx: Context, plan_id: str) -> PlanResult:
    """As `get`, but raises `StalePlan` if one of the plan's paths has changed."""
    _require_reach(ctx, plan_id)
    return _ask(ctx, Check(plan_id=plan_id))


def apply(ctx: Context, plan_id: str, *, progress: Progress | None = None) -> PlanResult:
    """Call this only with a person's approval."""
    _require_reach(ctx, plan_id)
    return _ask(ctx, Apply(plan_id=plan_id), progress)


def _require_reach(ctx: Context, plan_id: str) -> None:
    """A person's own plan may reach further than the server that is asked to apply it."""
    if ctx.reach is None:
        return
    stored = find_plan(ctx.workspace, plan_id)
    written = [(root, part.paths) for root, part in stored.plan.elsewhere if part.writes]
    moves = (one for one in stored.plan.git.changes if one.is_move) if stored.plan.git else ()
    ends = (os.fsdecode(end) for one in moves for end in (one.old, one.new))
    written += [(end, [b""]) for end in ends if not Path(end).is_relative_to(ctx.root)]
    for root, touched in written:
        if not Place(root, str(ctx.root)).is_within(ctx.reach, touched):
            raise BadInput(
                f"Plan {stored.id} writes in {root}, which this server may not use.",
                hint=Hint.APPROVE_IN_A_TERMINAL(stored.id),
            )


def get(ctx: Context, plan_id: str) -> PlanResult:
    return _result(ctx, find_plan(ctx.workspace, plan_id))


def staged(ctx: Context) -> PlansResult:
    found = waiting(ctx.workspace, *_WAITING) if ctx.recorded else []
    return {"plans": [_result(ctx, one) for one in found]}


def locate(ctx: Context, plan_id: str | None) -> tuple[Context, PlanResult]:
    """A plan in any workspace. With no id: the newest that waits here, or else anywhere."""
    found: list[tuple[Context, StoredPlan]] = []
    for registration in ctx.home.registry.all():
        other = ctx.of(Path(registration.path))
        try:
            workspace = other.workspace
            if plan_id is None:
                found += [(other, one) for one in workspace.plans.with_status(*_WAITING)]
            else:
                found += [(other, one) for one in plans_named(workspace, plan_id)]
        except Damaged:
            if other.root == ctx.root:
                raise
    found = _leading(ctx, found)
    if plan_id is not None and len(found) != 1:
        raise no_such_plan(plan_id, [one.id for _, one in found])
    if not found:
        raise BadInput("No plan is waiting for approval.", hint=Hint.MAKE_A_PLAN())

    def rank(pair: tuple[Context, StoredPlan]) -> tuple[bool, bool, float]:
        # A stale plan here still comes before another project's, so that its refusal is seen.
        place, plan = pair
        return place.root == ctx.root, not is_overtaken(place.workspace, plan), plan.time

    other, one = max(found, key=rank)
    return other, _result(other, one)


def _leading(
    ctx: Context, found: Iterable[tuple[Context, StoredPlan]]
) -> list[tuple[Context, StoredPlan]]:
    """In place of each part of a plan, the whole, which its own workspace keeps."""
    whole = {}
    for place, stored in found:
        lead = ctx.of(Path(stored.plan.part_of)) if stored.plan.part_of else None
        if lead and lead.recorded and (holder := lead.workspace.plans.get(stored.id)):
            place, stored = lead, holder
        whole[place.root, stored.id] = place, stored
    return [*whole.values()]


def patch(ctx: Context, plan_id: str, *, ignored: bool = False) -> Iterator[bytes]:
    """What applying the plan would do to each file."""
    from agent_time_machine.store.history.patches import patch_of

    plan = find_plan(ctx.workspace, plan_id).plan
    for place, workspace, part in readable_parts(ctx.workspace, plan, ctx.reach):
        if workspace is not None:
            changes = (Change(step.path, step.expected, step.wanted) for step in part.steps)
            privacy = Privacy(workspace)
            shown = (change for change in changes if not privacy.withholds(change, asked=ignored))
            spelt = (change._replace(path=place.outer(change.path)) for change in shown)
            yield from patch_of(workspace, spelt, binary=False)


def short_patch(ctx: Context, plan_id: str, room: int) -> tuple[str, bool]:
    """As many whole lines of the patch as fit in `room` characters, and whether it was cut."""
    text = ""
    for chunk in patch(ctx, plan_id):
        text += chunk.decode(errors="backslashreplace")
        if len(text) > room:
            return text[: text.rfind("\n", 0, room) + 1], True
    return text, False


def hunk_texts(ctx: Context, plan_id: str) -> Callable[[str], HunkText | None]:
    """Gives the lines of one of the plan's hunks, by its id."""
    plan = find_plan(ctx.workspace, plan_id).plan
    hunks: dict[str, tuple[Excerpts, PlannedHunk]] = {}
    for root, part in [(str(ctx.root), plan), *plan.elsewhere]:
        if part.hunks:
            excerpts, place = (
                Excerpts(Privacy(ctx.of(Path(root)).workspace), part),
                Place(root, str(ctx.root)),
            )
            hunks |= {place.hunk_id(one.id): (excerpts, one) for one in part.hunks}
    return lambda id: hunk_text(*hunks[id])


def _ask(ctx: Context, request: Request[str], progress: Progress | None = None) -> PlanResult:
    workspace = ctx.workspace  # A folder with no timeline is refused, and is not given one.
    return _result(ctx, find_plan(workspace, ctx.ask(request, progress)))


def _result(ctx: Context, stored: StoredPlan) -> PlanResult:
    return plan_result(ctx.workspace, stored, ctx.reader, ctx.reach, ctx.base)
