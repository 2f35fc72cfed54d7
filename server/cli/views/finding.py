"""What search, blame, recover and bisect found."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.finding_models import (
    BisectResult,
    BlameResult,
    OriginResult,
    PlaceResult,
    RecoverResult,
    SearchResult,
)
from agent_time_machine.resources.finding_text import code, verdict, worth_naming
from agent_time_machine.resources.models import PlanResult
from agent_time_machine.resources.origins import what, who
from agent_time_machine.resources.wording import ago, place
from agent_time_machine.server.cli.terminal import (
    bold,
    clip,
    cyan,
    dim,
    green,
    ident,
    red,
    table,
    yellow,
)
from agent_time_machine.server.cli.views.patch import patch_lines
from agent_time_machine.server.cli.views.plan import plan_lines

_LONGEST_CAUSE = 60
_LONGEST_DIFF = 60
_SIGNS = {"added": green("+"), "removed": red("-")}


def origin_cells(origin: OriginResult) -> list[str]:
    prompt = origin["prompt"]
    return [
        ident(origin["id"]),
        cyan(printable(who(origin))),
        clip(printable(what(origin)), _LONGEST_CAUSE),
        f'"{clip(printable(prompt), _LONGEST_CAUSE)}"' if prompt else "",
        dim(ago(origin["time"])),
    ]


def origin_line(origin: OriginResult) -> str:
    return "  ".join(filter(None, origin_cells(origin)))


def search_lines(result: SearchResult) -> list[str]:
    lines = []
    for _, group in groupby(result["matches"], key=lambda match: match["id"]):
        matches = list(group)
        rows = [
            [f"{_SIGNS[m['change']]} {printable(m['path'])}:{m['line']}", code(m["text"].strip())]
            for m in matches
        ]
        lines += [origin_line(matches[0]), *table(rows, indent="  ")]
    if result["mentions"]:
        lines += [""] * bool(lines)
        lines += table(
            [
                ident(each["id"]) if each["id"] else dim("no change"),
                cyan(printable(each["agent"])),
                dim(each["where"]),
                f"{printable(each['text'])}  {dim(ago(each['time']))}",
            ]
            for each in result["mentions"]
        )
    return lines or ["Nothing matches."]


def blame_lines(result: BlameResult) -> list[str]:
    if not result["lines"]:
        return [f"{printable(result['path'])} is empty."]
    digits = len(str(result["lines"][-1]["line"]))
    lines = [
        f"{ident(each['id']) if each['id'] else dim('(pruned)')}  "
        f"{dim(str(each['line']).rjust(digits))}  {code(each['text'])}".rstrip()
        for each in result["lines"]
    ]
    return [*lines, "", *map(origin_line, result["snapshots"])]


def recover_lines(result: RecoverResult) -> list[str]:
    lines = [f"{red('failed')}  {printable(test)}" for test in result["failed_tests"]]
    if result["error"]:
        lines.append(f"{red('error')}   {printable(result['error'])}")
    lines += [""] * bool(lines)
    for rank, suspect in enumerate(worth_naming(result), 1):
        lines.append(f"{rank}. {_place(suspect)}  {origin_line(suspect)}")
        lines += [f"     {printable(reason)}" for reason in suspect["reasons"]]
    lines.append(yellow(verdict(result)) if result["suggested_bisect_command"] else verdict(result))
    plan = result["plan"]
    steps = {
        "To prove it": result["suggested_bisect_command"],
        "To take it back": plan["approve_command"] if plan else result["suggested_undo_command"],
        "To verify": result["suggested_verify_command"],
    }
    diff = _plan_and_diff(plan, result["diff"], result["suspects"])
    return [*lines, *diff, *_next_steps(steps)]


def bisect_lines(result: BisectResult) -> list[str]:
    lines = [printable(result["summary"])]
    for culprit in result["culprits"]:
        lines += ["", origin_line(culprit), *(f"  {_place(each)}" for each in culprit["places"])]
    steps = {"To take it back": result["undo_command"]}
    diff = _plan_and_diff(result["plan"], result["diff"], result["places"])
    return [*lines, *diff, *_next_steps(steps)]


def _place(found: PlaceResult) -> str:
    return bold(printable(place(found["path"], found["line"])))


def _plan_and_diff(plan: PlanResult | None, diff: str, places: Sequence[PlaceResult]) -> list[str]:
    lines = ["", *plan_lines(plan)] if plan else []
    patch = list(patch_lines([diff.encode()]))
    if (whole := len(patch)) > _LONGEST_DIFF:
        likeliest = _hunk_at(diff, places[0]) if places else ""
        patch = list(patch_lines([(likeliest or diff).encode()]))[:_LONGEST_DIFF]
        patch.append(dim(f"and {whole - len(patch):,} more lines"))
    return [*lines, "", *patch] if patch else lines


def _hunk_at(diff: str, at: PlaceResult) -> str:
    """The hunk nearest to the place, under its file's header."""
    for file in re.split(r"(?m)^(?=diff --git )", diff):
        header, *hunks = re.split(r"(?m)^(?=@@ -)", file)
        if hunks and header.partition("\n")[0].endswith(f" b/{at['path']}"):
            starts = [int(re.split(r"[ ,]", hunk[4:], maxsplit=1)[0]) for hunk in hunks]
            return header + hunks[max(bisect_right(starts, at["line"] or 0) - 1, 0)]
    return ""


def _next_steps(steps: dict[str, str | None]) -> list[str]:
    rows = [[f"{name}:", bold(printable(command))] for name, command in steps.items() if command]
    return ["", *table(rows)] if rows else []
