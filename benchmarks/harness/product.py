"""The product as users meet it: the `tm` command, and an MCP session with `tm serve`."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from agent_time_machine.store.platform.data_folders import USUAL_DATA_FOLDER
from benchmarks.harness.measure import Failed, check, output, timed

TM = Path(sys.executable).with_name("tm")
REPOSITORY = Path(__file__).resolve().parents[2]


class Product:
    """`tm` on the tree, with a new home. Entering takes the first snapshot; leaving stops it."""

    def __init__(self, bench, settings="", swap=None):
        """`swap` names a function in swaps.py, which each of its processes runs first."""
        self._folder = bench.new_folder()
        self.home = self._folder / (USUAL_DATA_FOLDER or "") / "time-machine"
        self.home.mkdir(mode=0o700, parents=True)
        (self.home / "config.toml").write_text(settings)
        self.root = bench.tree.root
        self._warm = bench.tree.warm
        self.environment = {"HOME": str(self._folder), "PATH": os.environ["PATH"]}
        if not USUAL_DATA_FOLDER:
            self.environment["TM_HOME"] = str(self.home)
        if swap:
            startup = f"from benchmarks.harness import swaps\nswaps.{swap}()\n"
            (self._folder / "sitecustomize.py").write_text(startup)
            self.environment["PYTHONPATH"] = f"{self._folder}{os.pathsep}{REPOSITORY}"
        self._session = None

    def __enter__(self):
        os.sync()
        self._warm()
        try:
            self.first_ms, taken = timed(self.json, "snapshot")
            unsaved = [gap for gap in taken["gaps"] if gap["reason"] == "not-scanned"]
            check(not unsaved, "The first snapshot is not whole.")
            self.wait_for_upkeep()
        except BaseException:
            self.__exit__()
            raise
        self.first = taken["id"]
        return self

    def __exit__(self, *_):
        if self._session:
            self._session.close()
        self.run("stop")
        shutil.rmtree(self._folder)

    def run(self, *arguments):
        return output(TM, "-C", self.root, *arguments, cwd=self.root, env=self.environment)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def serve(self, *options):
        """A new session, once the server has answered `initialize`."""
        return Session([TM, "-C", self.root, "serve", *options], self.environment)

    def call(self, tool, **arguments):
        """A tool's structured result, through a session that stays open."""
        if self._session is None:
            self._session = self.serve("--approve", "client")
        request = {"name": tool, "arguments": arguments, "_meta": {"tm/approved": True}}
        result = self._session.request("tools/call", request)
        check(not result.get("isError"), f"{tool}: {result.get('content')}")
        return result["structuredContent"]

    def snapshot(self):
        return self.call("time_machine_snapshot")["id"]

    def read(self, snapshot, path):
        return self.run("show", snapshot, path)

    def recorder(self):
        return self.json("status")["recorder"]

    def wait_for_upkeep(self):
        """Until the recorder has no niced child, such as the one that screens git's objects.

        Only Linux tells.
        """
        threads = Path(f"/proc/{self.recorder()['pid']}/task")
        while any(b"recorder.children" in command for command in _children(threads)):
            time.sleep(0.2)


def _children(threads):
    for listing in threads.glob("*/children"):
        with suppress(OSError):  # It has just ended.
            for pid in listing.read_text().split():
                yield Path(f"/proc/{pid}/cmdline").read_bytes()


class Hook:
    """The command that `tm setup` installs for Claude Code, started as that agent starts it."""

    def __init__(self, tm, session):
        tm.run("setup", "claude-code", "--yes")
        settings = json.loads(Path(tm.environment["HOME"], ".claude/settings.json").read_text())
        self._command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        self._tm = tm
        self._session = session
        self._numbers = itertools.count()

    def prompt(self, text):
        self._start(self._command, hook_event_name="UserPromptSubmit", prompt=text)

    def around(self, path, work, *arguments):
        """The time of each hook around an edit of `path`, or with None around a shell command."""
        call = {"tool_name": "Bash", "tool_input": {"command": "python scripts/rewrite.py"}}
        if path is not None:
            call = {"tool_name": "Edit", "tool_input": {"file_path": str(self._tm.root / path)}}
        call["tool_use_id"] = str(next(self._numbers))
        before = self._start(self._command, hook_event_name="PreToolUse", **call)
        work(*arguments)
        return before, self._start(self._command, hook_event_name="PostToolUse", **call)

    def bare_interpreter(self):
        python = shlex.quote(shlex.split(self._command.removeprefix("{ "))[0])
        return self._start(f"{python} -I -S -c pass 2>/dev/null || echo '{{}}'")

    def _start(self, command, **event):
        tm = self._tm
        event |= {"session_id": self._session, "cwd": str(tm.root)}
        options = {"input": json.dumps(event).encode(), "cwd": tm.root, "env": tm.environment}
        return timed(lambda: subprocess.run(command, shell=True, capture_output=True, **options))[0]


class Session:
    """JSON-RPC lines written by hand, so that no client library's cost is counted."""

    def __init__(self, command, environment):
        self._process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._ids = itertools.count(1)
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello)
        self._send(method="notifications/initialized")

    def request(self, method, params):
        number = next(self._ids)
        self._send(id=number, method=method, params=params)
        for line in self._process.stdout:
            reply = json.loads(line)
            if reply.get("id") == number and "method" not in reply:
                check("result" in reply, f"{method}: {reply.get('error')}")
                return reply["result"]
        raise Failed(f"tm serve ended without answering {method}.")

    def close(self):
        self._process.communicate()

    def _send(self, **message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()
