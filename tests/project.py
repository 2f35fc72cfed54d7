"""A project on disk, and the things that people and agents do to it."""

import io
import json
import os
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from agent_time_machine.server.actions import plans, recording
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.handles import HandlePool
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.server.runtime.environment import find_home
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.timeline import Call, Effect, Subagent
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.recording import calls
from tests.in_process import run_tm

TM = [sys.executable, "-m", "agent_time_machine.server"]
# Not UTF-8, where the system allows that.
ODD_NAME = "caf\udce9" if sys.platform == "linux" else "café"


def picture(root):
    """Every path under a folder with its kind, mode and bytes: all that a restore must match."""
    found = {}
    for folder, folders, files in os.walk(os.fsencode(root)):
        for name in folders + files:
            path = os.path.join(folder, name)
            mode = fs.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                seen = ("link", os.readlink(path))
            elif stat.S_ISREG(mode):
                seen = ("file", stat.S_IMODE(mode), Path(os.fsdecode(path)).read_bytes())
            else:
                seen = ("folder" if stat.S_ISDIR(mode) else "special", stat.S_IMODE(mode))
            found[os.fsdecode(os.path.relpath(path, os.fsencode(root))).replace(os.sep, "/")] = seen
    return found


def _as_text(output):
    """As `subprocess.run` reads it with `text=True`."""
    return io.TextIOWrapper(io.BytesIO(output), "utf-8").read()


class Project:
    # Whether `tm` may run in this process. conftest.py allows it in the quick group.
    in_process = False

    def __init__(self, root, *, watching=False, recorder=False, home=None):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()
        self.home = find_home(home and str(home))
        self.pool = HandlePool(self.home, watching=watching)
        client = RecorderClient(self.home, use_recorder=recorder, pool=self.pool)
        self.ctx = Context(self.home, self.root, self.root, client)
        self._recorder = recorder

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._recorder:
            recording.stop(self.ctx)
        self.ctx.close()

    def write(self, files):
        """Text or bytes for each path; None deletes it."""
        for name, content in files.items():
            path = self.root / name
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
            elif path.is_dir() and not path.is_symlink():
                durable.remove_tree(path)
            else:
                path.unlink()

    def files(self):
        """The text of every file outside `.git`."""
        return {
            name: seen[2].decode(errors="surrogateescape")
            for name, seen in picture(self.root).items()
            if seen[0] == "file" and ".git" not in name.split("/")
        }

    def configure(self, toml):
        self.home.create()
        self.home.config_file.write_text(toml, newline="")

    def snapshot(self, files=None, label=None):
        self.write(files or {})
        return recording.snapshot(self.ctx, label, by_person=True)["id"]

    def begin(
        self, command="", *, named=(), effect=None, agent="claude-code", session="s1", subagent=None
    ):
        """Open a call: a shell command, or with no command a file tool. `subagent` is an id."""
        effect = effect or (Effect.SHELL if command else Effect.FILES)
        tool = "Bash" if command else "Edit"
        named = tuple(map(os.fsencode, named))
        call = Call(new_id(), agent, session, "", "", tool, effect, command, named=named)
        call = call._replace(subagent=subagent and Subagent(subagent, "general-purpose"))
        with self.pool.use(self.root) as tracker:
            return calls.begin_call(tracker, call, call.id)

    def end(self, call, exit_status=0, output=""):
        """Close a call, and return the id of its snapshot, if it changed anything."""
        with self.pool.use(self.root) as tracker:
            ended = call._replace(exit_status=exit_status)
            snapshot = calls.end_call(tracker, ended, call.id, output)
        return snapshot and snapshot.id

    @contextmanager
    def call(self, command="", *, exit_status=0, output="", **details):
        """What the body changes, an agent's call changed. Afterwards `.id` is its snapshot."""
        call, result = self.begin(command, **details), SimpleNamespace(id=None)
        yield result
        result.id = self.end(call, exit_status, output)

    def edit(self, files, **details):
        """An agent writes these files with a file tool."""
        with self.call(named=files, **details) as call:
            self.write(files)
        return call.id

    def prompt(self, text, *, agent="claude-code", session="s1"):
        with self.pool.use(self.root) as tracker:
            calls.begin_turn(tracker, agent, session, "", text)

    def apply(self, plan):
        return plans.apply(self.ctx, plan["id"])

    def restore(self, state, **options):
        return self.apply(plans.restore(self.ctx, state, by_person=True, **options))

    def undo(self, snapshot=None, **options):
        return self.apply(plans.undo(self.ctx, snapshot, by_person=True, **options))

    def redo(self, **options):
        return self.apply(plans.redo(self.ctx, **options))

    def tm(self, *arguments, status=0, cwd=None, process=False, **options):
        """Run a command in the project, with no terminal.

        A quick test runs it in this process, unless the project has a recorder, or it is given
        `process=True` or more options for `subprocess.run`.
        """
        if process or options or self._recorder or not self.in_process:
            if "input" not in options:
                options["stdin"] = subprocess.DEVNULL
            command, cwd = [*TM, *arguments], cwd or self.root
            done = subprocess.run(
                command, cwd=cwd, capture_output=True, encoding="utf-8", **options
            )
        else:
            done = run_tm(arguments, cwd=cwd or self.root)
            done.stdout, done.stderr = _as_text(done.stdout), _as_text(done.stderr)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.tm("--json", *arguments, **options).stdout)
