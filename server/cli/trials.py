"""Running the person's command in a scratch copy. This is the only place that runs one."""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from agent_time_machine.store.finding.failures import read_log
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import processes

_NOT_FOUND = 127


class Command:
    def __init__(self, words: Sequence[str], root: Path, here: Path, copy: Path) -> None:
        """Wherever its words or the environment name the workspace, they name the copy instead."""
        inside = here.relative_to(root)
        spellings = {str(root)}
        typed = Path(os.environ.get("PWD", ""))  # The shell may know it through a link.
        if typed.is_absolute() and os.path.realpath(typed) == str(here):
            above = Path(*typed.parts[: len(typed.parts) - len(inside.parts)])
            spellings |= {str(above)} if os.path.realpath(above) == str(root) else set()
        named = re.compile(rf"(?<![\w./-])(?:{'|'.join(map(re.escape, spellings))})(?![\w.-])")

        def moved(text: str) -> str:
            return named.sub(lambda _: str(copy), text)

        self._words = [moved(word) for word in words]
        self._folder = copy / inside
        self._environment = {
            name: moved(value) for name, value in os.environ.items() if not name.startswith("GIT_")
        }
        # Python trusts its cache of a file that was rewritten within a second.
        self._environment |= {"PWD": str(self._folder), "PYTHONDONTWRITEBYTECODE": "1"}
        self._has_run = False

    def __call__(self, seconds: float) -> tuple[int | None, str]:
        first, self._has_run = not self._has_run, True
        with tempfile.TemporaryFile() as log:
            try:
                status = self._run(log, seconds)
            except OSError as error:
                if not first:  # The script is younger than this state.
                    return _NOT_FOUND, str(error)
                raise BadInput(
                    f"{self._words[0]!r} cannot be run: {error.strerror}.",
                    hint="Give a program and its arguments. For shell syntax, write "
                    "`tm bisect -- sh -c 'make && ./check'`.",
                ) from error
            log.seek(0)
            return status, read_log(log)

    def _run(self, log: IO[bytes], seconds: float) -> int | None:
        signalled: list[bool] = []
        with contextlib.ExitStack() as stack:
            # An interruption in the middle of starting it would leave it running.
            with processes.on_any_ending(lambda: signalled.append(True)):
                child = processes.start_detached(
                    self._words, cwd=self._folder, env=self._environment, stdout=log, stderr=log
                )
                # Whatever it left running would disturb the next state.
                stack.callback(processes.end_detached, child)
            if signalled:
                raise KeyboardInterrupt
            try:
                return child.wait(seconds)
            except subprocess.TimeoutExpired:
                return None
