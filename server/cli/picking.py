"""Choosing part of a plan at the prompt: hunk by hunk as `git add -p` does, or from a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from agent_time_machine.resources.text import worth_listing
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.terminal import say, table
from agent_time_machine.server.cli.views import plan as view
from agent_time_machine.server.cli.views.hunks import hunk_lines

if TYPE_CHECKING:
    from agent_time_machine.resources.models import PlanResult

# Makes the same plan again, of only the hunks with these ids.
Replan = Callable[[Sequence[str]], "PlanResult"]

_KEYS = {
    "y": "take back this hunk",
    "n": "leave this hunk",
    "a": "take back this hunk and the rest of this file",
    "d": "leave this hunk and the rest of this file",
    "q": "leave this hunk and all that follow",
    "?": "show this help",
}


def pick(ctx: Context, plan: PlanResult, replan: Replan | None) -> PlanResult | None:
    """The part that the person chose, or None if they turned down every hunk."""
    hunks = plan["hunks"]
    if replan is None or not (len(hunks) == 1 or worth_listing(hunks)):
        return _pick_paths(ctx, plan)
    chosen = _pick_hunks(ctx, plan)
    if len(chosen) == len(hunks):
        return plan
    return replan(chosen) if chosen else None


def _pick_hunks(ctx: Context, plan: PlanResult) -> list[str]:
    hunks, text_of = plan["hunks"], plans.hunk_texts(ctx, plan["id"])
    chosen: list[str] = []
    for_the_file: dict[str, str] = {}
    for number, hunk in enumerate(hunks, 1):
        if not (key := for_the_file.get(hunk["path"])):
            say("", *hunk_lines(hunk, text_of(hunk["id"])), err=True)
            key = _ask_key(f"({number}/{len(hunks)}) Take back this hunk? [{','.join(_KEYS)}]:")
        if key == "q":
            break
        if key in ("a", "d"):
            for_the_file[hunk["path"]] = key
        if key in ("y", "a"):
            chosen.append(hunk["id"])
    return chosen


def _ask_key(question: str) -> str:
    """Enter, or the end of input, leaves the hunk."""
    while True:
        answer = asking.ask(question)
        key = {"": "n", "yes": "y", "no": "n"}.get(answer, answer)
        if key in _KEYS and key != "?":
            return key
        say(*table(_KEYS.items(), indent="  "), err=True)


def _pick_paths(ctx: Context, plan: PlanResult) -> PlanResult:
    groups = view.fold(plan, rows=40)
    chosen = asking.choose_some("Which of these?", [view.group_row(group) for group in groups])
    if not chosen:
        return plan
    paths = [step["path"] for index in chosen for step in groups[index].steps]
    return plans.narrow(ctx, plan["id"], paths)
