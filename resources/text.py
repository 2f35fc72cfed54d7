"""Results as plain text for a model.

Some clients show a model only a tool's text and others only its structured content, so each
rendering here holds all that the next step needs: ids, counts, what was left out, the cursor.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.wording import count, listed, place

if TYPE_CHECKING:
    from agent_time_machine.resources.models import (
        ChangeResult,
        ClashResult,
        DiffResult,
        GapResult,
        HunkResult,
        ListResult,
        PlanResult,
        RunResult,
        SnapshotResult,
        StatusResult,
        StepResult,
        TakenResult,
        UndoResult,
    )

_MOST_INSTALLS = 3
_LONGEST_QUOTE = 200
_MANY_HUNKS = 16
_DELETIONS_IN_A_DIALOG = 200
_WHOLE_FILE = {
    "create": "bring back",
    "delete": "delete",
    "rename": "move back",
    "replace": "put back",
}
_CAUSES = dict.fromkeys(("outside", "manual", "safety"), "saved outside any call")


def timeline(result: ListResult) -> str:
    entries = [(entry["time"], list(_snapshot(entry))) for entry in result["snapshots"]]
    for run in result["runs"]:
        # Snapshots keep the timeline's order, whatever the clock did; runs are slotted in.
        when = datetime.fromisoformat(run["time"])
        older = (n for n, (time, _) in enumerate(entries) if datetime.fromisoformat(time) < when)
        entries.insert(next(older, len(entries)), (run["time"], [_run(run)]))
    if entries:
        lines = [f"Timeline of {result['workspace']}, newest first:"]
    else:
        lines = [f"No snapshots found in {result['workspace']}."]
    lines += [line for _, entry in entries for line in entry]
    return joined([*lines, *more(result["next_cursor"]), *notes(result["warnings"])])


def headline(snapshot: SnapshotResult) -> str:
    """What caused a snapshot, in one line."""
    words = [snapshot["agent"] or snapshot["cause"], snapshot["tool"], snapshot["title"]]
    words += [_quoted(text) for text in (snapshot["command"], *snapshot["labels"]) if text]
    caused = " ".join(word for word in words if word)
    return printable(f"{caused}: {count(snapshot['change_count'], 'path')} changed")


def cause(snapshot: SnapshotResult) -> str:
    """Who made a change, with what, and for which prompt."""
    words = [snapshot["agent"] or _CAUSES.get(snapshot["cause"]), snapshot["tool"]]
    words += [snapshot["title"], snapshot["command"] and _quoted(snapshot["command"], 60)]
    prompt = f", for {_quoted(snapshot['prompt'], 60)}" if snapshot["prompt"] else ""
    return (" ".join(word for word in words if word) or snapshot["cause"]) + prompt


def taken(result: TakenResult) -> str:
    if result["created"]:
        first = f"Saved snapshot {result['id']} of {result['workspace']}."
    else:
        first = f"Nothing changed: {result['workspace']} is already saved as {result['id']}."
    gaps = _gaps("Not saved", result["gaps"], result["gap_count"])
    return joined([first, *gaps, *notes(result["warnings"])])


def diff(result: DiffResult) -> str:
    sides = f"{result['from_id']} and {result['to_id'] or 'the workspace as it is now'}"
    total = result["file_count"]
    about = f"The work of {result['work']}" if "work" in result else f"Between {sides}"
    lines = [f"{about}: {count(total, 'path') if total else 'nothing'} changed."]
    lines += [f"  {_change(change)}" for change in result["files"]]
    lines += _gaps("Not compared", result["gaps"], len(result["gaps"]))
    lines += [*notes(result["warnings"]), *more(result["next_cursor"])]
    return joined(lines) + (f"\n\n{result['patch']}" if result["patch"] else "")


def plan(result: PlanResult) -> str:
    lines = [f"Plan {result['id']}: {result['title']}", *_plan_body(result)]
    if not result["applied"]:
        lines += [*_hunks(result), *_clashes(result)]
    if result["applied"]:
        lines.append(_applied(result))
    elif result["status"] == "staged":
        lines.append(f"Staged, and nothing is written yet: {result['approve_command']}")
    elif result["status"] != "previewed":
        lines.append(f"This plan is {result['status']}: only part of it may be on disk.")
    elif result["approve_command"]:
        lines.append(
            f'Nothing was written. time_machine_apply(plan_id="{result["id"]}") asks the user '
            f"to apply exactly this, or they can run: {result['approve_command']}"
        )
    else:
        lines.append("Nothing was written.")
    return joined(lines)


def undo(result: UndoResult) -> str:
    return plan(result) + (f"\n\n{result['diff']}" if result["diff"] else "")


def worth_listing(hunks: Sequence[HunkResult]) -> Sequence[HunkResult]:
    """One hunk leaves no choice, and many whole files are better chosen by their paths."""
    if len(hunks) <= _MANY_HUNKS:
        return hunks if len(hunks) > 1 else []
    return [hunk for hunk in hunks if hunk["action"] == "edit"]


def hunk_place(hunk: HunkResult) -> str:
    return hunk["path"] + (f":{hunk['line']}" if hunk["action"] == "edit" else "")


def hunk_effect(hunk: HunkResult) -> str:
    return _WHOLE_FILE.get(hunk["action"]) or f"+{hunk['added']} -{hunk['removed']}"


def clash_heading(path: str, clash: ClashResult) -> str:
    what = f" ({clash['cause']})" if clash["cause"] else ""
    since = f" was changed since by {clash['caused_by']}{what}" if clash["caused_by"] else ""
    return place(path, clash["line"]) + since


def clash_rows(clash: ClashResult) -> list[tuple[str, str]]:
    """The lines of the three texts, with a label beside the first of each."""
    texts = {"before": clash["before"], "the change": clash["after"], "today": clash["today"]}
    if not any(texts.values()):  # As for a move, where no line is in dispute.
        return []
    return [
        ("" if number else label, line)
        for label, text in texts.items()
        if text is not None
        for number, line in enumerate(split_lines(text) or ["(no lines)"])
    ]


def split_lines(text: str) -> list[str]:
    """Only at line feeds: any other control character is left for `printable` to spell out."""
    lines = text.removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r").expandtabs(4) for line in lines]


def partly_written(result: PlanResult) -> set[str]:
    """The paths that have a conflict, and whose other hunks are taken back all the same."""
    written = {step["path"] for step in result["writes"]}
    return {each["path"] for each in result["conflicts"] if each["clashes"]} & written


def question(result: PlanResult, shown: int = 12) -> str:
    """What a person reads before approving a plan. A dialog is small, so lists are cut.

    Deletions get far more room, since a file that goes unnamed is one that nobody agreed to lose.
    """
    brief = result.copy()
    brief["writes"] = result["writes"][:shown]
    brief["deletes"] = result["deletes"][:_DELETIONS_IN_A_DIALOG]
    brief["conflicts"], brief["gaps"] = result["conflicts"][:shown], result["gaps"][:shown]
    places = " and ".join([result["workspace"], *result["elsewhere"]])
    return joined(
        [
            f"Apply plan {result['id']} in {places}?",
            result["title"],
            *_plan_body(brief),
            "These paths are saved first, so `tm redo` takes this back.",
        ]
    )


def diff_in_question(plan_id: str, patch: str, is_cut: bool) -> str:
    """It comes last, so that no line of a file can pass for a line of the question."""
    rest = [f"The diff goes on. `tm approve {plan_id}` offers all of it."] * is_cut
    return joined(["", "", *split_lines(patch), *rest]) if patch or is_cut else ""


def status(result: StatusResult) -> str:
    if not result["recorded"]:
        state = "not recorded"
    elif result["paused"]:
        state = "paused"
    else:
        state = f"recorded by {result['recorder']['mode']}"
    branch = f" on {result['branch']}" if result["branch"] else ""
    gone = "" if result["exists"] else " The folder no longer exists."
    lines = [f"{result['workspace']}{branch}: {state}.{gone}"]
    if result["latest"]:
        lines.append(
            f"{count(result['snapshot_count'], 'snapshot')} in "
            f"{result['store_bytes'] / 1e6:.1f} MB; the newest is {result['latest']}."
        )
    if reason := result["recorder"]["fallback_reason"]:
        lines.append(f"Not watching: {reason}")
    for agent in result["agents"]:
        unavailable = "in another project only" if agent["last_fired"] else "never"
        lines.append(f"Hooks of {agent['agent']} last fired: {agent['last_event'] or unavailable}")
    lines += [f"Waiting for the user: tm approve {id}" for id in result["staged_plans"]]
    lines += _gaps("Not saved", result["gaps"], result["gap_count"])
    return joined([*lines, *notes(result["warnings"])])


def _snapshot(snapshot: SnapshotResult) -> Iterator[str]:
    marks = {
        f"exit {snapshot['exit_status']}": bool(snapshot["exit_status"]),
        _verdict_mark(snapshot): bool(_verdict_mark(snapshot)),
        f"mass deletion of {snapshot['deleted_count']:,}": snapshot["mass_deletion"],
        f"git: {snapshot['divider']}": bool(snapshot["divider"]),
        f"undoes {', '.join(snapshot['undoes'])}": bool(snapshot["undoes"]),
        snapshot["state"]: snapshot["state"] != "standing",
        "interrupted": snapshot["interrupted"],
        "cause uncertain": snapshot["uncertain"],
        "partly protected": snapshot["partly_protected"],
        f"wrote in {', '.join(snapshot['elsewhere'])}": bool(snapshot["elsewhere"]),
    }
    marked = "".join(f" [{mark}]" for mark, applies in marks.items() if applies)
    yield f"{snapshot['id']}  {snapshot['time']}  {headline(snapshot)}{marked}"
    if snapshot["session"]:
        prompt = f", prompt {_quoted(snapshot['prompt'])}" if snapshot["prompt"] else ""
        who = snapshot["subagent"]
        subagent = f", subagent {who['name'] or who['id']}" if who else ""
        yield f"  session {snapshot['session']}{subagent}{prompt}"
    yield from (f"  git: {words}" for words in snapshot["git"])
    yield from listed([_change(each) for each in snapshot["changes"]], snapshot["change_count"])


def _run(run: RunResult) -> str:
    command = f" {_quoted(run['command'])}" if run["command"] else ""
    outcome = "unknown" if run["exit_status"] is None else run["exit_status"]
    state = f" on {run['snapshot']}" if run["snapshot"] else ""
    marks = " ".join(f"[{mark}]" for mark in (f"exit {outcome}", _verdict_mark(run)) if mark)
    return f"(ran{state})  {run['time']}  {run['agent']} {run['tool']}{command} {marks}"


def _verdict_mark(call: RunResult | SnapshotResult) -> str:
    if call["is_check"] or (call["verdict"] == "failed" and not call["exit_status"]):
        return "result unknown" if call["verdict"] == "unknown" else str(call["verdict"])
    return ""


def _change(change: ChangeResult) -> str:
    added, removed = change["lines_added"], change["lines_removed"]
    lines = f" +{added} -{removed}" if added or removed else ""
    what = f"renamed {change['renamed_from']} to" if "renamed_from" in change else change["change"]
    return f"{what} {change['path']}{lines}{' (ignored)' if change['ignored'] else ''}"


def _plan_body(result: PlanResult) -> Iterator[str]:
    if result["destination"]:
        yield f"Into the folder {result['destination']}"
    conflicts = [f"{each['path']}: {each['reason']}" for each in result["conflicts"]]
    fate = "those lines are not taken back" if partly_written(result) else "left alone"
    yield from _section("Write", [*map(_step, result["writes"])], result["write_count"])
    yield from _section("Delete", [*map(_step, result["deletes"])], result["delete_count"])
    yield from _section(f"In conflict, and {fate}", conflicts, result["conflict_count"])
    yield from _gaps("Cannot be brought back", result["gaps"], result["gap_count"])
    yield from notes(result["warnings"])


def _hunks(result: PlanResult) -> list[str]:
    hunks = worth_listing(result["hunks"])
    lines = [f"{one['id']} {hunk_place(one)} {hunk_effect(one)}" for one in hunks]
    return _section("Hunks", lines, result["hunk_count"]) if hunks else []


def _clashes(result: PlanResult) -> Iterator[str]:
    for conflict in result["conflicts"]:
        for clash in conflict["clashes"]:
            if rows := clash_rows(clash):
                yield f"{clash_heading(conflict['path'], clash)}:"
                yield from (f"  {label:<10} | {line}" for label, line in rows)


def _step(step: StepResult) -> str:
    marks = [note for note in ("ignored" if step["ignored"] else None, step["note"]) if note]
    path = step["path"] + ("/" if step["kind"] == "folder" else "")
    return f"{step['action']} {path}" + (f" ({'; '.join(marks)})" if marks else "")


def _applied(result: PlanResult) -> str:
    if not result["write_count"] and not result["delete_count"]:
        return "No file needed to change."
    partly = " The paths left alone above are as they were."
    if partly_written(result):
        partly = " The conflicts above are still to be settled."
    line = "Applied and checked on disk; read these files again before editing them."
    line += partly if result["conflict_count"] else ""
    line += " What was not saved could not be put back." if result["gap_count"] else ""
    line += f" {installs}" if (installs := still_to_install(result)) else ""
    if result["safety_snapshot"]:
        line += f" The state before it is snapshot {result['safety_snapshot']}."
    if result["snapshot"]:
        line += f' To take it back: time_machine_undo(snapshot_id="{result["snapshot"]}").'
    return line


def still_to_install(result: PlanResult) -> str:
    commands = [f"`{command}`" for command in result.get("install_commands", ())]
    more = f" and {len(commands) - _MOST_INSTALLS:,} more" * (len(commands) > _MOST_INSTALLS)
    told = ", ".join(commands[:_MOST_INSTALLS]) + more
    return f"The installed packages are unchanged until you run {told}." if commands else ""


def _gaps(title: str, gaps: Sequence[GapResult], total: int) -> list[str]:
    return _section(title, [f"{gap['path']}: {gap_reason(gap)}" for gap in gaps], total)


def gap_reason(gap: GapResult) -> str:
    last = f"; last saved in {gap['last_saved_in']}" if gap["last_saved_in"] else ""
    return (gap["detail"] or gap["reason"]) + last


def _section(title: str, lines: Sequence[str], total: int) -> list[str]:
    return [f"{title} ({total:,}):", *listed(lines, total)] if total else []


def more(cursor: str | None) -> list[str]:
    return [f'There is more: repeat the call with cursor="{cursor}".'] if cursor else []


def notes(warnings: Sequence[str]) -> list[str]:
    return [f"Note: {warning}" for warning in warnings]


def _quoted(text: str, longest: int = _LONGEST_QUOTE) -> str:
    return f'"{text}"' if len(text) <= longest else f'"{text[:longest]}…"'


def joined(lines: Iterable[str]) -> str:
    # A file name or a prompt with a line break in it must not pass for a line of ours.
    return "\n".join(printable(line) for line in lines)
