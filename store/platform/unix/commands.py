"""Command lines for sh and cron."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

SCRIPT_SUFFIX = ".sh"
SCHEDULE_ADVICE = "Add this line with `crontab -e`:"
QUICK_EXIT = "posix._exit(0)"


def hook_line(words: Sequence[str]) -> str:
    """It prints `{}` if it fails: a missing interpreter or script would block the agent."""
    return f"{shlex.join(words)} 2>/dev/null || echo '{{}}'"


def as_one_command(line: str) -> str:
    """So that a here-document which is put after the line goes to its first program too."""
    return f"{{ {line}; }}"


def quiet_script(comment: str, commands: Iterable[Sequence[str]]) -> str:
    """It runs every command, prints only their errors, and fails if any of them does."""
    lines = "".join(f"{shlex.join(words)} >/dev/null || status=1\n" for words in commands)
    return f'#!/bin/sh\n# {comment}\nstatus=0\n{lines}exit "$status"\n'


def daily_line(hour: int, minute: int, name: str, script: Path) -> str:
    return f"{minute} {hour} * * * sh {shlex.quote(str(script))}".replace("%", r"\%")
