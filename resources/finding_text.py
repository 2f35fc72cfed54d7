"""Search, blame and recover as plain text for a model."""

from itertools import groupby

from agent_time_machine.resources import text
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.finding_models import (
    BlameResult,
    OriginResult,
    RecoverResult,
    SearchResult,
    SuspectResult,
)
from agent_time_machine.resources.origins import what, who
from agent_time_machine.resources.wording import count, place

_VERDICTS = {
    "high": "The evidence for the first suspect is strong.",
    "medium": "The first suspect is likely, but not certain.",
    "low": "The evidence is weak, so the first suspect is only a guess. Nothing is staged.",
    "none": "No recorded change could be tied to this failure.",
}


def search(result: SearchResult) -> str:
    lines = []
    for _, group in groupby(result["matches"], key=lambda match: match["id"]):
        matches = list(group)
        lines.append(_origin(matches[0]))
        lines += [f"  {m['change']} {m['path']}:{m['line']}: {code(m['text'])}" for m in matches]
    for each in result["mentions"]:
        made = each["id"] or "(no change)"
        lines.append(f'{made}  {each["time"]}  {each["agent"]} {each["where"]} "{each["text"]}"')
    lines += text.more(result["next_cursor"])
    return text.joined([*(lines or ["Nothing matches."]), *text.notes(result["warnings"])])


def blame(result: BlameResult) -> str:
    lines = [f"{result['path']}, {count(result['line_count'], 'line')}:"]
    for each in result["lines"]:
        lines.append(f"{each['id'] or '(pruned)'} {each['line']:>4}  {code(each['text'])}")
    return text.joined(
        [*lines, *map(_origin, result["snapshots"]), *text.notes(result["warnings"])]
    )


def recover(result: RecoverResult) -> str:
    lines = [f"Error: {result['error']}"] if result["error"] else []
    lines += [f"Failed: {test}" for test in result["failed_tests"]]
    lines.append(f"Confidence: {result['confidence']}. {verdict(result)}")
    for rank, suspect in enumerate(worth_naming(result), 1):
        lines.append(f"{rank}. {place(suspect['path'], suspect['line'])} in {_origin(suspect)}")
        lines += [f"   - {reason}" for reason in suspect["reasons"]]
    if command := result["suggested_bisect_command"]:
        lines.append(f"To prove which change it was, run in your terminal: {command}")
    if command := result["suggested_undo_command"]:
        lines.append(f"To take back the first suspect as it is: {command}")
    if command := result["suggested_verify_command"]:
        lines.append(f"Nothing was run. After a fix, verify with: {command}")
    lines += text.notes(result["warnings"])
    plan = text.plan(result["plan"]) if result["plan"] else ""
    return "\n\n".join(filter(None, [text.joined(lines), plan, result["diff"]]))


def verdict(result: RecoverResult) -> str:
    return result["mended"] or _VERDICTS[result["confidence"]]


def worth_naming(result: RecoverResult) -> list[SuspectResult]:
    """Once the fault is mended, the suspects that are left are innocent."""
    return [] if result["mended"] else result["suspects"]


def code(line: str) -> str:
    """A line of a file, with its tabs as spaces and nothing that a terminal would act on."""
    return printable(line.expandtabs(4))


def _origin(origin: OriginResult) -> str:
    prompt = f', prompt "{origin["prompt"]}"' if origin["prompt"] else ""
    return f"{origin['id']}  {origin['time']}  {who(origin)} {what(origin)}".rstrip() + prompt
