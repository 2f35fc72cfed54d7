"""The commands that we install for another program to run, as the system's shell spells them."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

SCRIPT_SUFFIX = ".sh"


def hook_line(words: Sequence[str]) -> str:
    """It prints `{}` if it fails: a missing interpreter or script would block the agent."""
    return f"{shlex.join(words)} 2>/dev/null || echo '{{}}'"


def runs_hook(line: str, script_name: str) -> bool:
    """Whether a `hook_line` runs a script of this name, from any folder and interpreter."""
    return re.search(rf" -I -S .*/{re.escape(script_name)}'? ", line, re.DOTALL) is not None


def forwarder_script(variables: list[bytes], home: Path, address: Path, python: str) -> bytes:
    """A copy of `forwarder`, which runs by itself with the agent's name as its argument."""
    places = f"{bytes(home)!r}, {bytes(address)!r}"
    start = f"\n\nuse_python({python!a})\n"
    start += f"main({variables}, {places}, sys.argv[1].encode())\nposix._exit(0)\n"
    return Path(__file__).with_name("forwarder.py").read_bytes() + start.encode()


def quiet_script(comment: str, commands: Iterable[Sequence[str]]) -> str:
    """It runs every command, prints only their errors, and fails if any of them does."""
    lines = "".join(f"{shlex.join(words)} >/dev/null || status=1\n" for words in commands)
    return f'#!/bin/sh\n# {comment}\nstatus=0\n{lines}exit "$status"\n'


def cron_line(when: str, script: Path) -> str:
    return f"{when} sh {shlex.quote(str(script))}".replace("%", r"\%")
