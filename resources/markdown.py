"""A history as a Markdown document. Users' text appears only as code, so it is never markup."""

import re
from collections.abc import Iterator, Sequence

from agent_time_machine.resources import timeline
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.models import RunResult, SnapshotResult
from agent_time_machine.resources.wording import count, moment

_CAUSES = {
    "outside": "Outside change",
    "manual": "Snapshot",
    "restore": "Restore",
    "safety": "Safety snapshot",
}


def code(text: str) -> str:
    text = printable(text) or " "
    fence = fence_for(text, 1)
    # A reader strips one space from each end, which also keeps a backtick off the fence.
    space = " " if text.strip(" ") and text.strip("` ") != text else ""
    return f"{fence}{space}{text}{space}{fence}"


def code_block(text: str) -> str:
    fence = fence_for(text, 3)
    lines = [printable(line.expandtabs(4)) for line in re.split(r"\r?\n", text)]
    return "\n".join([f"{fence}text", *lines, fence])


def fence_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def history(
    workspace: str,
    snapshots: Sequence[SnapshotResult],
    runs: Sequence[RunResult],
    session: str | None = None,
) -> str:
    """Takes both lists newest first, and tells the story oldest first."""
    scope = f"Session {code(session)}: " if session else ""
    blocks = [
        f"# History of {code(workspace)}",
        f"{scope}{count(len(snapshots), 'snapshot')} and "
        f"{count(len(runs), 'call')} that changed nothing, oldest first.",
    ]
    for group in reversed(timeline.group(snapshots, runs, fold=False)):
        blocks += _heading(group)
        blocks.append("\n".join(line for each in reversed(group.events) for line in _item(each)))
    return "\n\n".join(blocks) + "\n"


def _heading(group: timeline.Group) -> Iterator[str]:
    record, snapshot, _ = group.events[-1]
    began = moment(record["time"])
    if snapshot is None or group.is_prompt:
        yield f"## {code(record['agent'] or 'agent')}, {began}"
        if record["session"]:
            yield f"Session {code(record['session'])}"
        if record["prompt"]:
            yield code_block(record["prompt"])
    elif snapshot["divider"]:
        yield f"## Git: {code(snapshot['divider'])}, {began}"
    else:
        yield f"## {_CAUSES[snapshot['cause']]}, {began}"


def _item(event: timeline.Event) -> Iterator[str]:
    record, snapshot, _ = event
    what = record["command"] or record["tool"] or (snapshot and snapshot["title"])
    words = [code(what)] if what else []
    if who := record["subagent"]:
        words.append(f"by the subagent {code(who['name'] or who['id'])}")
    if record["verdict"] == "failed":
        status = record["exit_status"]
        words.append(f"failed with status {status}" if status else "failed")
    if snapshot is None:
        yield f"- {', '.join([*words, 'changed nothing'])}"
        return
    words += [f"labelled {code(label)}" for label in snapshot["labels"]]
    if snapshot["mass_deletion"]:
        words.append(f"**{count(snapshot['deleted_count'], 'file')} deleted**")
    words += timeline.cautions(snapshot)
    yield f"- **{snapshot['id']}** {', '.join(words)}".rstrip()
    for change in timeline.leaves(snapshot["changes"]):
        line = f"  - {change['change']} {code(timeline.path_name(change))}"
        if change["lines_added"] or change["lines_removed"]:
            line += f" +{change['lines_added'] or 0} -{change['lines_removed'] or 0}"
        yield line + " (ignored)" * change["ignored"]
    if more := snapshot["change_count"] - len(snapshot["changes"]):
        yield f"  - and {more:,} more: `tm show {snapshot['id']}`"
