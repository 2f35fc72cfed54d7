"""Command lines that mean the same to cmd, PowerShell and Git Bash, since agents use all three."""

import contextlib
import ctypes
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from agent_time_machine.store.model.errors import BadInput

# Hermes runs any script but a shell's with Python, and so can the Task Scheduler.
SCRIPT_SUFFIX = ".py"
SCHEDULE_ADVICE = "Run this once, in cmd or PowerShell:"
QUICK_EXIT = "nt._exit(0)"
_PLAIN = re.compile(r"[\w.~+-]*")
# One of the three gives each of these a meaning even between double quotes.
_UNQUOTABLE = re.compile('[$`%"\u201c-\u201e]')
# Python ends with 2 if its script is gone, which an agent takes for a veto. Bash and PowerShell
# stop at the first `exit`. To cmd, all up to `||` is more arguments, and `'` is no quote.
_NEVER_FAIL = "; exit 0 ; '|| exit 0 '"


def hook_line(words: Sequence[str]) -> str:
    return f"{' '.join(map(_word, words))} {_NEVER_FAIL}"


def as_one_command(line: str) -> str:
    """Here an agent pipes its event into the line, which reaches the first program as it is."""
    return line


def quiet_script(comment: str, commands: Iterable[Sequence[str]]) -> str:
    """It runs every command, prints only their errors, and fails if any of them does."""
    lines = "".join(f"    {[*words]!a},\n" for words in commands)
    return (
        f"# {comment}\nimport subprocess\nimport sys\n\ncommands = [\n{lines}]\n"
        "sys.exit(any([subprocess.call(one, stdout=subprocess.DEVNULL) for one in commands]))\n"
    )


def daily_line(hour: int, minute: int, name: str, script: Path) -> str:
    """For cmd or PowerShell. Inside /TR, schtasks reads single quotes as double ones."""
    python, file = (_shortened(PureWindowsPath(one)) for one in (sys.executable, script))
    task = f"'{python}' -I '{file}'"
    return f'schtasks /Create /F /SC DAILY /ST {hour:02}:{minute:02} /TN {name} /TR "{task}"'


def _word(word: str) -> str:
    """`C:/"Program Files"/x`: to PowerShell, a word that begins with a quote is no command."""
    path = _shortened(PureWindowsPath(word))
    names = path.as_posix().removeprefix(drive := path.drive if ":" in path.drive else "")
    return drive + "/".join(n if _PLAIN.fullmatch(n) else f'"{n}"' for n in names.split("/"))


def _shortened(path: PureWindowsPath) -> PureWindowsPath:
    """Some agents mangle quotes on the way to cmd, so `PROGRA~1` is better, where it exists."""
    found = PureWindowsPath(path.anchor)
    for name in path.parts[bool(path.anchor) :]:
        found /= name if _PLAIN.fullmatch(name) else _short_name(found / name)
    if _UNQUOTABLE.search(str(found)):
        raise BadInput(
            f"No command line for cmd, PowerShell and Git Bash can name {path}.",
            hint="Keep Python and TM_HOME in folders with no $, % or ` in their names.",
        )
    return found


def _short_name(path: PureWindowsPath) -> str:
    if sys.platform == "win32":
        from agent_time_machine.store.platform.windows import api

        short = ctypes.create_unicode_buffer(1 << 15)
        with contextlib.suppress(OSError):
            api.short_path(str(path), short, len(short))
            return PureWindowsPath(short.value).name
    return path.name
