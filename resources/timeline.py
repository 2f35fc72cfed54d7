"""How a list of snapshots reads: grouped by prompt, with the noise folded.

Text here is the users' own and is not escaped. Each rendering escapes it for its medium.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from agent_time_machine.resources.wording import count

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ChangeResult, RunResult, SnapshotResult

CALLS_SHOWN = 5
_FAILURES_SHOWN = 2
_SHORTEST_NAME = 4


class Event(NamedTuple):
    """A snapshot, or a call that changed nothing."""

    record: SnapshotResult | RunResult
    # The same record again, if it is a snapshot.
    snapshot: SnapshotResult | None
    # Three saves of one file in a row are folded into the newest, with `repeats` 3.
    repeats: int = 1


class Group(NamedTuple):
    """The calls of one prompt, or one change that no call made."""

    # Newest first. Empty where all of a prompt's calls were folded.
    events: list[Event]
    # The newest record, shown or not: its agent, prompt and time are the group's.
    newest: SnapshotResult | RunResult
    is_prompt: bool
    folded_calls: int = 0
    # Those that a person had made of the prompt's work, newest first.
    commits: Sequence[str] = ()


def group(
    snapshots: Sequence[SnapshotResult], runs: Sequence[RunResult], *, fold: bool = True
) -> list[Group]:
    """Both lists and the answer are newest first.

    With `fold`, a prompt is one group, which stands where its newest call does. Without it nothing
    is reordered, so whatever happened between two calls splits their prompt.
    """
    events = [
        each
        for each in _interleave(snapshots, runs)
        if not (fold and _is_empty_safety_snapshot(each))
    ]
    key = _prompt_key if fold else _prompt_key_unless_git_moved
    if fold:
        events = _gathered(events)
    groups = []
    for prompt, members in groupby(events, key):
        together = list(members)
        if prompt is None:
            alone = _fold_repeats(together) if fold else together
            groups += [Group([event], event.record, is_prompt=False) for event in alone]
        else:
            shown = _calls_to_show(together) if fold else together
            groups.append(Group(shown, together[0].record, True, len(together) - len(shown)))
    return groups


def _interleave(snapshots: Sequence[SnapshotResult], runs: Sequence[RunResult]) -> Iterator[Event]:
    # A run follows the snapshot that it ran against, which is surer than comparing clocks.
    position = {snapshot["id"]: index for index, snapshot in enumerate(snapshots)}
    ahead_of: dict[int, list[RunResult]] = {}
    for run in runs:
        index = position.get(run["snapshot"] or "")
        if index is None:
            ran = datetime.fromisoformat(run["time"])
            index = sum(datetime.fromisoformat(each["time"]) > ran for each in snapshots)
        ahead_of.setdefault(index, []).append(run)
    for index in range(len(snapshots) + 1):
        yield from (Event(run, None) for run in ahead_of.get(index, ()))
        if index < len(snapshots):
            yield Event(snapshots[index], snapshots[index])


def _gathered(events: Sequence[Event]) -> list[Event]:
    blocks: dict[object, list[Event]] = {}
    for number, event in enumerate(events):
        blocks.setdefault(_prompt_key(event) or number, []).append(event)
    return [event for block in blocks.values() for event in block]


def _is_empty_safety_snapshot(event: Event) -> bool:
    """A safety snapshot that found nothing new says no more than the restore above it."""
    snapshot = event.snapshot
    return (
        snapshot is not None
        and snapshot["cause"] == "safety"
        and not (snapshot["change_count"] or snapshot["labels"])
    )


def _prompt_key(event: Event) -> tuple[str | None, ...] | None:
    if event.snapshot and event.snapshot["cause"] != "call":
        return None
    record = event.record
    return record["agent"], record["session"], record["turn"], record["prompt"]


def _prompt_key_unless_git_moved(event: Event) -> tuple[str | None, ...] | None:
    return None if event.snapshot and event.snapshot["divider"] else _prompt_key(event)


def _stands_out(snapshot: SnapshotResult) -> bool:
    marks = snapshot["deleted_count"], snapshot["labels"], snapshot["git"], snapshot["elsewhere"]
    return any(marks) or bool(snapshot["divider"] or cautions(snapshot))


def _calls_to_show(calls: Sequence[Event]) -> list[Event]:
    shown = []
    changes = failures = 0
    seen: set[str | None] = set()
    ignored: set[str] = set()
    last_check = next((event for event in calls if event.record["is_check"]), None)
    # Each subagent's newest change is shown, so that none of them goes unnamed.
    by_subagent = {
        who["id"]: event.snapshot["id"]
        for event in reversed(calls)
        if event.snapshot and (who := event.snapshot["subagent"])
    }
    for event in calls:
        if event is last_check:
            shown.append(event)
            seen.add(event.record["command"])
        elif event.snapshot is None:
            # Show a failure only if it is that command's latest run.
            command = event.record["command"]
            failed = event.record["verdict"] == "failed"
            if failed and command not in seen and failures < _FAILURES_SHOWN:
                failures += 1
                shown.append(event)
            elif run_cautions(event):
                shown.append(event)
            seen.add(command)
        elif _stands_out(event.snapshot) or event.snapshot["id"] in by_subagent.values():
            shown.append(event)
        elif event.snapshot["churn"]:
            # It may be a log, or a database that was emptied. Each such file gets one line.
            names = {change["path"] for change in event.snapshot["changes"]}
            if not names <= ignored:
                shown.append(event)
            ignored |= names
        elif changes < CALLS_SHOWN:
            changes += 1
            shown.append(event)
    return shown


def _fold_repeats(events: Sequence[Event]) -> list[Event]:
    folded = []
    for _, members in groupby(events, _repeat_key):
        first, *rest = members
        folded.append(first._replace(repeats=1 + len(rest)))
    return folded


def _repeat_key(event: Event) -> object:
    """Equal for saves of the same files, and for changes to ignored files alone."""
    snapshot = event.snapshot
    if (
        snapshot is None
        or snapshot["cause"] != "outside"
        or snapshot["divider"]
        or snapshot["title"]
        or _stands_out(snapshot)
        or snapshot["change_count"] > len(snapshot["changes"])
    ):
        return event.record["id"]
    if snapshot["churn"]:
        return ("churn",)
    return [(change["path"], change["change"]) for change in snapshot["changes"]]


def short_name(name: str, among: Iterable[str]) -> str:
    """Its beginning, long enough to tell it from the others: what `--session` needs."""
    others = [other for other in among if other != name]
    # In "ses_d35c…", the letters before the underscore are the same for all.
    length = _SHORTEST_NAME + name.find("_", 0, _SHORTEST_NAME) + 1
    while length < len(name) and any(other.startswith(name[:length]) for other in others):
        length += 1
    return name if len(name) <= max(length, 3 * _SHORTEST_NAME) else name[:length]


def session_marks(groups: Sequence[Group], known: Iterable[str]) -> dict[str | None, str]:
    """A short name for each session that is not its agent's only one in these groups."""
    by_agent: dict[str | None, set[str]] = {}
    for one in groups:
        if session := one.newest["session"]:
            by_agent.setdefault(one.newest["agent"], set()).add(session)
    several = [name for names in by_agent.values() if len(names) > 1 for name in names]
    among = {*known, *several} if several else ()
    return {name: short_name(name, among) for name in several}


def subagent_marks(events: Sequence[Event]) -> dict[str, str]:
    """What to call each subagent, by its id. Namesakes are numbered, from the oldest."""
    by_name: dict[str, dict[str, None]] = {}
    for event in reversed(events):
        if who := event.record["subagent"]:
            by_name.setdefault(who["name"] or "subagent", {})[who["id"]] = None
    return {
        id: f"{name} {number}" if len(ids) > 1 else name
        for name, ids in by_name.items()
        for number, id in enumerate(ids, 1)
    }


def leaves(changes: Sequence[ChangeResult]) -> list[ChangeResult]:
    """The changes, without the folders that merely came or went with their contents."""
    parents = {change["path"].rpartition("/")[0] for change in changes}
    return [
        change
        for change in changes
        if change["kind"] != "folder"
        or change["change"] == "modified"
        or change["path"] not in parents
    ]


def path_name(change: ChangeResult) -> str:
    return (change["path"] or ".") + "/" * (change["kind"] == "folder")


def touched(snapshot: SnapshotResult) -> str:
    """The changed paths in a few words: "a.py", "a.py, b.py", "a.py and 12 more"."""
    names = [path_name(change) for change in leaves(snapshot["changes"])]
    total = _file_count(snapshot)
    if not names:
        return count(total, "file") if total else ""
    if total == len(names) <= 2:
        return ", ".join(names)
    return f"{names[0]} and {total - 1:,} more"


def _file_count(snapshot: SnapshotResult) -> int:
    is_cut = snapshot["change_count"] > len(snapshot["changes"])
    return snapshot["file_count"] if is_cut else len(leaves(snapshot["changes"]))


def action(event: Event) -> str:
    """What was done: the command, the tool and its files, or a restore's title."""
    record, snapshot = event.record, event.snapshot
    if record["command"]:
        return record["command"]
    if snapshot is None:
        return record["tool"] or ""
    words = snapshot["title"] or f"{snapshot['tool'] or ''} {touched(snapshot)}".strip()
    if not snapshot["title"] and snapshot["git"] and not snapshot["tool"]:
        words = ", ".join(filter(None, [git_summary(snapshot), words]))
    elif not snapshot["title"] and {each["change"] for each in snapshot["changes"]} == {"saved"}:
        words = f"first read of {touched(snapshot)}"
    if event.repeats > 1:
        if snapshot["churn"]:
            return f"ignored files, {event.repeats} changes"
        return f"{words}, {event.repeats} saves"
    return words or "no change"


def deletion(snapshot: SnapshotResult, *, brief: bool = False) -> str:
    """Such as "214 files deleted, ignored data/dev.db too". Empty if nothing was deleted."""
    if not snapshot["deleted_count"]:
        return ""
    words = f"{count(snapshot['deleted_count'], 'file')} deleted"
    listed = leaves(snapshot["changes"])
    # Without the rest, a move or a rewrite would read as a loss.
    at_least = "+" * (snapshot["change_count"] > len(snapshot["changes"]))
    for kind in ("added",) if brief else ("added", "modified"):
        if number := sum(each["change"] == kind and each["kind"] != "folder" for each in listed):
            words += f", {number:,}{at_least} {kind}"
    gone = [each for each in listed if each["change"] == "deleted"]
    ignored = [path_name(each) for each in gone if each["ignored"]]
    if not brief and ignored and len(ignored) < snapshot["deleted_count"]:
        more = f" and {len(ignored) - 1:,} more" if len(ignored) > 1 else ""
        words += f", ignored {ignored[0]}{more} too"
    return words


def git_summary(snapshot: SnapshotResult) -> str:
    """The weightiest thing that it did to git's own state."""
    first, *more = snapshot["git"] or [""]
    return first + f", and {len(more):,} more" * bool(more)


def git_move(snapshot: SnapshotResult) -> str:
    files = _file_count(snapshot)
    return f"git: {snapshot['divider']}" + (f", {count(files, 'file')}" if files else "")


def run_cautions(event: Event) -> list[str]:
    """What a call may have changed beyond the files that are listed with it."""
    record = event.record
    elsewhere = [f"wrote in {root}" for root in record["elsewhere"]]
    return elsewhere + ["partly protected"] * (record["partly_protected"] and not event.snapshot)


def cautions(snapshot: SnapshotResult) -> list[str]:
    """What to know before relying on a snapshot."""
    marks = {
        snapshot["state"]: snapshot["state"] != "standing",
        "interrupted": snapshot["interrupted"],
        "owner uncertain": snapshot["uncertain"],
        "partly protected": snapshot["partly_protected"],
    }
    return [words for words, applies in marks.items() if applies]
