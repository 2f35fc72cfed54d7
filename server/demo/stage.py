"""What a scene works with: the project's files, the server's tools, `tm`, and a voice."""

import json
import os
import site
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mcp import Client, types

from agent_time_machine.store.model.errors import TimeMachineError

# Takes a line, and whether it is a heading.
Narrate = Callable[[str, bool], None]

TM = [sys.executable, "-P", "-m", "agent_time_machine.server"]


def environment(home: Path) -> dict[str, str]:
    """For the processes of a demo, which must read and write nothing of the user's."""
    # A demo that an agent runs is no part of that agent's session.
    kept = {
        name: value
        for name, value in os.environ.items()
        if "SESSION_ID" not in name and not name.startswith("XDG_")
    }
    # `pip install --user` put this program under the real home.
    return kept | {
        "HOME": str(home.parent),
        "USERPROFILE": str(home.parent),
        "TM_HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
    }


class Stage:
    def __init__(self, project: Path, home: Path, client: Client, say: Callable[[str], None]):
        self.project = project
        self.home = home
        self.say = say
        # What one scene leaves for a later one.
        self.notes: dict[str, Any] = {}
        self._client = client

    async def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        listed = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
        self.say(f"> {tool}({listed})")
        reply = await self._client.call_tool(tool, arguments)
        said = " ".join(part.text for part in reply.content if isinstance(part, types.TextContent))
        self.check(not reply.is_error, f"{tool} failed: {said}")
        result: dict[str, Any] = reply.structured_content
        return result

    def tm(self, *arguments: str, stdin: str = "") -> dict[str, Any]:
        """Runs the real command in the project, as a person or a hook would."""
        done = subprocess.run(
            [*TM, "--json", *arguments],
            cwd=self.project,
            env=environment(self.home),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        self.check(done.returncode == 0, f"`tm {arguments[0]}` failed: {done.stdout}{done.stderr}")
        result: dict[str, Any] = json.loads(done.stdout)
        return result

    def write(self, files: Mapping[str, str]) -> None:
        for name, content in files.items():
            path = self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8", newline="")

    def files(self) -> dict[str, tuple[bytes, int]]:
        """Every file's bytes and mode, read from the disk and not through the server."""
        return {
            path.relative_to(self.project).as_posix(): (path.read_bytes(), path.stat().st_mode)
            for path in self.project.rglob("*")
            if path.is_file()
        }

    def run_tests(self) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-B", "-E", "test_cart.py"]
        return subprocess.run(command, cwd=self.project, capture_output=True, text=True)

    def check(self, holds: bool, failure: str) -> None:
        if not holds:
            raise TimeMachineError(
                f"The demo went wrong: {failure}", hint="This is a bug. Please report it."
            )
