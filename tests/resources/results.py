"""Result objects as literals, for testing how they read."""

from itertools import count

_NUMBERS = count(1)
NOON = "2026-03-01T12:00:00+00:00"


def change(path, change="modified", **fields):
    blank = {"kind": "file", "ignored": False, "lines_added": None, "lines_removed": None}
    return {**blank, "path": path, "change": change, **fields}


def outside(*changes, **fields):
    changes = [change(each) if isinstance(each, str) else each for each in changes]
    gone = [each for each in changes if each["change"] == "deleted" and each["kind"] != "folder"]
    nothing = "agent session turn call tool prompt command exit_status title branch head divider"
    marks = "mass_deletion churn uncertain partly_protected undone interrupted"
    return {
        **dict.fromkeys(nothing.split()),
        "verdict": None,
        "subagent": None,
        "is_check": False,
        **dict.fromkeys(marks.split(), False),
        "id": f"s{next(_NUMBERS):07}",
        "time": NOON,
        "cause": "outside",
        "state": "standing",
        "labels": [],
        "undoes": [],
        "elsewhere": [],
        "git": [],
        "changes": changes,
        "change_count": len(changes),
        "file_count": sum(change["kind"] != "folder" for change in changes),
        "deleted_count": len(gone),
        "lines_added": 0,
        "lines_removed": 0,
        **fields,
    }


def _asked(prompt):
    return {"agent": "claude", "session": "one", "turn": prompt, "prompt": prompt}


def call(prompt, *changes, **fields):
    return outside(*changes, **{**_asked(prompt), "cause": "call", "tool": "Edit", **fields})


def run(prompt, command, exit_status, after, **fields):
    return {
        **_asked(prompt),
        "id": f"r{next(_NUMBERS):07}",
        "time": NOON,
        "subagent": None,
        "tool": "Bash",
        "command": command,
        "exit_status": exit_status,
        "verdict": {0: "passed", None: "unknown"}.get(exit_status, "failed"),
        "is_check": False,
        "snapshot": after and after["id"],
        "partly_protected": False,
        "elsewhere": [],
        **fields,
    }
