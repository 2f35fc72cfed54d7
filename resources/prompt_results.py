"""The store's prompts as results, whole or in a few characters."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.prompt_models import PromptEntry, PromptResult, TestResult
from agent_time_machine.resources.results import change_result
from agent_time_machine.resources.wording import iso
from agent_time_machine.store.history.prompts import Prompt
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.shell.verdicts import read_call

_FILES_LISTED = 20
# From the most to the least that an entry says: the length of its prompt, and how many names.
_DETAILS = ((2000, 20), (400, 10), (200, 5), (120, 3), (80, 2), (60, 1), (40, 1), (40, 0))


def prompt_result(privacy: Privacy, prompt: Prompt) -> PromptResult:
    key, calls, first, last = prompt.outline
    return {
        "id": prompt.snapshot,
        "agent": valid_text(key.agent),
        "session": valid_text(key.session),
        "turn": valid_text(key.turn),
        "prompt": valid_text(privacy.fingerprints.masked(prompt.text)) or None,
        "started": iso(first),
        "time": iso(last),
        "running": prompt.is_running,
        "calls": calls,
        "subagents": [
            {"id": who.id, "name": who.name or None, "snapshot": snapshot, "calls": number}
            for who, snapshot, number in prompt.subagents
        ],
        "files": [*map(change_result, prompt.files[:_FILES_LISTED])],
        "file_count": len(prompt.files),
        "deleted_count": sum(row.change == "deleted" for row in prompt.files),
        "lines_added": sum(row.added or 0 for row in prompt.files),
        "lines_removed": sum(row.removed or 0 for row in prompt.files),
        "elsewhere": [*map(valid_text, prompt.elsewhere)],
        "test": _test(privacy, prompt),
        "commits": prompt.commits,
        "state": cast(Any, prompt.standing.value),
    }


def entries(prompts: Sequence[PromptResult], room: int) -> list[PromptEntry]:
    """All of them, in as much detail as fits in `room` characters of JSON."""
    for length, names in _DETAILS:
        found = [_entry(one, length, names) for one in prompts]
        if len(json.dumps(found)) <= room:
            break
    return found


def _test(privacy: Privacy, prompt: Prompt) -> TestResult | None:
    if (run := prompt.check) is None:
        return None
    return {
        "command": valid_text(public_call(privacy, run.call).command),
        "runs_tests": bool(read_call(run.call).tests),
        "verdict": cast(Any, str(run.call.verdict or "unknown")),
        "time": iso(run.ended or run.started),
        "outdated": prompt.edited_after_check,
    }


def _outcome(test: TestResult) -> str:
    words = test["verdict"] + " (a build or lint)" * (not test["runs_tests"])
    return words + ", then edited" * test["outdated"]


def _entry(prompt: PromptResult, length: int, names: int) -> PromptEntry:
    text, test = " ".join((prompt["prompt"] or "").split()), prompt["test"]
    added, removed = prompt["lines_added"], prompt["lines_removed"]
    state = "running" if prompt["running"] else prompt["state"]
    optional = {
        "files": [one["path"] for one in prompt["files"][:names]],
        "file_count": prompt["file_count"],
        "deleted_count": prompt["deleted_count"],
        "lines": (added or removed) and f"+{added} -{removed}",
        "elsewhere": prompt["elsewhere"],
        "test": test and _outcome(test),
        "commits": [tip[:7] for tip in prompt["commits"]],
        "subagents": [
            f"{one['name'] or 'subagent'} {one['snapshot']}" for one in prompt["subagents"]
        ],
        "state": state != "standing" and state,
    }
    entry = {
        "id": prompt["id"],
        "time": datetime.fromisoformat(prompt["time"]).isoformat(timespec="minutes"),
        "agent": prompt["agent"],
        "session": prompt["session"],
        "prompt": text if len(text) <= length else text[:length] + "…",
        "calls": prompt["calls"],
    }
    return cast(PromptEntry, entry | {name: value for name, value in optional.items() if value})
