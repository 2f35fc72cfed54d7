"""Sessions and their prompts: two lines for each prompt, and more only if they do not fit."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.results import MASS_DELETION
from agent_time_machine.resources.timeline import short_name
from agent_time_machine.resources.wording import ago, count
from agent_time_machine.server.cli.terminal import (
    bold,
    clip,
    cyan,
    dim,
    folder,
    green,
    ident,
    pad,
    red,
    width,
    yellow,
)
from agent_time_machine.server.cli.views.changes import line_counts
from agent_time_machine.server.cli.views.timeline import fit, justify, line_width
from agent_time_machine.store.platform import typed_commands

if TYPE_CHECKING:
    from agent_time_machine.resources.prompt_models import (
        PromptResult,
        SessionResult,
        SessionsResult,
    )

_ID_WIDTH = 8
_INDENT = " " * (_ID_WIDTH + 4)
_LONGEST_NAMES, _LONGEST_COMMAND = 36, 24
_STATUSES = {"working": green("working"), "waiting": yellow("waiting for you"), "idle": ""}
_VERDICTS = {"passed": green("passed"), "failed": red("failed"), "unknown": dim("result unknown")}


def session_lines(
    found: SessionsResult, known: Collection[str], columns: int | None, *, with_places: bool
) -> list[str]:
    """`known` has every session of this workspace, so that a short name begins only one."""
    max_width, lines = line_width(columns), []
    names = {*known, *(one["session"] for one in found["sessions"])}
    by_place: dict[str, list[SessionResult]] = {}
    for session in found["sessions"]:
        by_place.setdefault(session["workspace"], []).append(session)
    for place, sessions in by_place.items():
        is_here = place == found["workspace"]
        for number, session in enumerate(sessions):
            lines += ["", _place(session, is_here)] if with_places and not number else [""]
            lines += _session(session, short_name(session["session"], names), is_here, max_width)
    return lines[1:]


def _place(session: SessionResult, is_here: bool) -> str:
    words = bold(folder(session["workspace"]))
    if session["branch"]:
        words += f" on {cyan(printable(session['branch']))}"
    if not os.path.isdir(session["workspace"]):
        return f"{words} {red('(deleted)')}"
    return words + dim(" (here)") * is_here


def _session(
    session: SessionResult, name: str, is_here: bool, max_width: int | None
) -> Iterator[str]:
    who = f"{bold(cyan(printable(session['agent'])))} {cyan(printable(name))}"
    facts = [who, dim(count(session["prompt_count"], "prompt")), _STATUSES[session["status"]]]
    yield "  ".join(filter(None, facts))
    for prompt in session["prompts"]:
        start, when = (
            f"  {pad(ident(prompt['id'] or '') or dim('-'), _ID_WIDTH)}",
            dim(ago(prompt["time"])),
        )
        text = fit(
            printable(" ".join((prompt["prompt"] or "").split())), max_width, start, when, " "
        )
        quoted = f'"{text}"' if text else dim("no prompt was recorded")
        yield justify(f"{start}  {quoted}", when, max_width)
        yield from _wrapped(_facts(prompt), max_width)
    if more := session["prompt_count"] - len(session["prompts"]):
        session_word = printable(typed_commands.quoted(name))
        how = f": tm sessions{' --all' * (not is_here)} --session {session_word}"
        yield dim(f"  and {more:,} earlier{how}")


def _facts(prompt: PromptResult) -> Iterator[str]:
    if prompt["state"] != "standing":
        yield yellow(prompt["state"])
    if total := prompt["file_count"]:
        names = ", ".join(printable(one["path"]) for one in prompt["files"])
        files = names if width(names) <= _LONGEST_NAMES and total <= 3 else count(total, "file")
        yield f"{files} {line_counts(prompt['lines_added'], prompt['lines_removed'])}".rstrip()
    elif not (prompt["id"] or prompt["running"]):
        yield dim("changed nothing")
    if deleted := prompt["deleted_count"]:
        yield red(f"{'! ' * (deleted >= MASS_DELETION)}{deleted:,} deleted")
    yield from (yellow(f"wrote in {folder(root)}") for root in prompt["elsewhere"])
    if test := prompt["test"]:
        command = printable(" ".join(test["command"].split()))
        is_long = test["runs_tests"] and width(command) > _LONGEST_COMMAND
        command = "tests" if is_long else clip(command, _LONGEST_COMMAND)
        yield f"{command} {_VERDICTS[test['verdict']]}" + yellow(", then edited") * test["outdated"]
    yield from (cyan(f"committed {tip[:7]}") for tip in prompt["commits"])
    if prompt["calls"]:
        yield dim(count(prompt["calls"], "call"))
    for one in prompt["subagents"]:
        name = clip(printable(one["name"] or "subagent"), _LONGEST_COMMAND)
        yield f"↳ {name} {ident(one['snapshot'])}"


def _wrapped(facts: Iterable[str], max_width: int | None) -> list[str]:
    lines: list[str] = []
    for fact in facts:
        if lines and (max_width is None or width(lines[-1] + fact) + 3 <= max_width):
            lines[-1] += dim(" · ") + fact
        else:
            lines.append(_INDENT + fact)
    return lines
