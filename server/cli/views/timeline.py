"""The timeline, and the line above it that says whether the workspace is protected."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from agent_time_machine.resources import timeline
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.results import NOT_IN_USE
from agent_time_machine.resources.timeline import Event, Group
from agent_time_machine.resources.wording import ago, count, first_line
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
from agent_time_machine.server.cli.views.gaps import notable

if TYPE_CHECKING:
    from agent_time_machine.resources.models import StatusResult

_WIDEST = 100
_WHO_WIDTH = 8
_ACTION_WIDTH = 28
# In a narrow terminal, the remarks are shortened to leave the action this much room.
_PREFERRED_ACTION_WIDTH = 16
_MIN_ACTION_WIDTH = 8


def protection(status: StatusResult) -> str:
    if not status["exists"]:
        return red("the folder is gone")
    if status["paused"]:
        return yellow("paused")
    if not status["recorded"]:
        return yellow("not recorded")
    heard = (each for each in status["agents"] if each["last_event"] and each["last_fired"])
    if agents := [printable(each["agent"]) for each in heard]:
        return f"{green('recording')} {', '.join(agents)}"
    watched = status["recorder"]["running"] and status["recorder"]["fallback_reason"] != NOT_IN_USE
    return green("recording") if watched else "recorded on request"


def header(status: StatusResult) -> str:
    place = bold(folder(status["workspace"]))
    if status["branch"]:
        place += f" on {cyan(printable(status['branch']))}"
    parts = [place, protection(status)]
    if gaps := notable(status["gaps"]):
        names = ", ".join(printable(gap["path"] or ".") for gap in gaps[:2])
        more = status["unsaved_count"] - len(gaps[:2])
        parts.append(yellow(f"not saved: {names}{f' and {more:,} more' * bool(more)} (tm status)"))
    return dim(" · ").join(parts)


def waiting_lines(plans: Sequence[str], approve: str) -> list[str]:
    if not plans:
        return []
    waits = "A plan waits" if len(plans) == 1 else f"{len(plans):,} plans wait"
    return [f"{yellow(f'{waits} for you:')} {approve} {ident(plans[0])}"]


def line_width(columns: int | None) -> int | None:
    return min(columns, _WIDEST) - 1 if columns else None


def timeline_lines(
    groups: Sequence[Group], columns: int | None, sessions: Iterable[str] = ()
) -> list[str]:
    """With `columns`, users' text is cut to fit. Ids and warnings never are.

    `sessions` are all that are recorded, so that a session's short name begins no other.
    """
    max_width, marks = line_width(columns), timeline.session_marks(groups, sessions)
    lines = []
    for group in groups:
        when = dim(ago(group.newest["time"]))
        if group.is_prompt:
            lines.append(_prompt_line(group, marks.get(group.newest["session"]), when, max_width))
            lines += _block(group, max_width)
        else:
            lines.append(_snapshot_line(group.events[0], when, max_width))
    return lines


def _prompt_line(group: Group, session: str | None, when: str, max_width: int | None) -> str:
    who = bold(cyan(printable(group.newest["agent"] or "agent")))
    who = pad(f"{who} {cyan(printable(session))}" if session else who, _WHO_WIDTH)
    prompt = printable(" ".join((group.newest["prompt"] or "").split()))
    prompt = fit(prompt, max_width, who, when, " ")
    return justify(f'{who}  "{prompt}"' if prompt else who, when, max_width)


def _block(group: Group, max_width: int | None) -> Iterator[str]:
    """A subagent's calls are set in, under its name."""
    names, above = timeline.subagent_marks(group.events), None
    for commit in group.commits:
        yield f"  {pad('', _WHO_WIDTH)}  {cyan(f'committed {commit[:7]}')}"
    for event in group.events:
        who = event.record["subagent"]
        if who and who != above:
            yield f"  ↳ {cyan(fit(printable(names[who['id']]), max_width, '  ↳'))}"
        above = who
        if event.snapshot and event.snapshot["divider"]:
            yield _snapshot_line(event, "", max_width).rstrip()
        else:
            yield _call_line(event, "    " if who else "  ", max_width)
    if group.events and group.folded_calls:
        yield dim(f"  and {count(group.folded_calls, 'more call')}")
    elif group.folded_calls:
        yield dim(f"  {count(group.folded_calls, 'call')} that changed nothing")


def _call_line(event: Event, indent: str, max_width: int | None) -> str:
    start = indent + pad(ident(event.record["id"]) if event.snapshot else "", _WHO_WIDTH)
    remarks = _remarks_that_fit(event, max_width, start)
    action = fit(action_text(event), max_width, start, remarks)
    # The remarks line up, however far the call is set in.
    room = _ACTION_WIDTH + 2 - len(indent)
    if remarks and (max_width is None or width(start + remarks) + room + 4 <= max_width):
        action = pad(action, room)
    return f"{start}  {action if event.snapshot else dim(action)}  {remarks}".rstrip()


def _snapshot_line(event: Event, when: str, max_width: int | None) -> str:
    snapshot = event.snapshot
    assert snapshot is not None
    if snapshot["divider"]:
        rule = dim(f"──── {printable(timeline.git_move(snapshot))} ────")
        start = "  ".join([rule, ident(snapshot["id"]), *_labels(event)])
        # It tells a plain switch from one that threw work away.
        command = fit(action_text(event), max_width, start, when) if snapshot["command"] else ""
        fits = max_width is None or width(start + command + when) + 4 <= max_width
        return justify(f"{start}  {command}" if command and fits else start, when, max_width)
    start = f"{pad(bold(snapshot['cause']), _WHO_WIDTH)}  {ident(snapshot['id'])}"
    remarks = _remarks_that_fit(event, max_width, start, when)
    action = fit(action_text(event), max_width, start, remarks, when)
    return justify(f"{start}  {action}  {remarks}".rstrip(), when, max_width)


def action_text(event: Event) -> str:
    action = timeline.action(event)
    return printable(first_line(action) if event.record["command"] else action)


def _remarks_that_fit(event: Event, max_width: int | None, *beside: str) -> str:
    full = _remarks(event, brief=False)
    action = min(width(action_text(event)), _PREFERRED_ACTION_WIDTH)
    needed = action + sum(width(each) + 2 for each in (*beside, full))
    return full if max_width is None or needed <= max_width else _remarks(event, brief=True)


def _remarks(event: Event, *, brief: bool) -> str:
    snapshot = event.snapshot
    remarks = []
    if snapshot is not None:
        if snapshot["tool"]:
            remarks.append(cyan(printable(timeline.git_summary(snapshot))))
        deletion = printable(timeline.deletion(snapshot, brief=brief))
        if snapshot["mass_deletion"]:
            remarks.append(bold(red(f"! {deletion}")))
        elif deletion:
            remarks.append(red(deletion))
        elif event.repeats == 1:
            touched = timeline.touched(snapshot)
            if (snapshot["command"] or snapshot["title"]) and touched != "./" and not brief:
                remarks.append(dim(clip(printable(touched), 36)))
            remarks.append(line_counts(snapshot["lines_added"], snapshot["lines_removed"]))
        remarks += map(yellow, timeline.cautions(snapshot))
    remarks += (yellow(printable(words)) for words in timeline.run_cautions(event))
    if event.record["verdict"] == "failed":
        remarks.append(red("failed"))
    elif event.record["is_check"]:
        passed = event.record["verdict"] == "passed"
        remarks.append(green("passed") if passed else dim("result unknown"))
    return "  ".join(filter(None, [*remarks, *_labels(event)]))


def _labels(event: Event) -> list[str]:
    labels = event.snapshot["labels"] if event.snapshot else []
    return [green(f"[{printable(label)}]") for label in labels]


def fit(text: str, max_width: int | None, *beside: str) -> str:
    if max_width is None:
        return text
    return clip(
        text, max(_MIN_ACTION_WIDTH, max_width - sum(width(each) + 2 for each in beside if each))
    )


def justify(left: str, right: str, max_width: int | None) -> str:
    return f"{pad(left, (max_width or 79) - width(right) - 2)}  {right}"
