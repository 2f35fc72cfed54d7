"""A long history, made by the product's own recording code on a copy of Django, and cached."""

import fcntl
import os
import random
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.handles import HandlePool
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.timeline import Call, Effect
from agent_time_machine.store.recording import calls, taking
from benchmarks.harness.measure import output
from benchmarks.harness.product import TM
from benchmarks.harness.trees import CACHE, Tree

# One edit in ten goes to this file, so that it has a long history of its own.
BUSIEST = "django/utils/text.py"
_FILES_EDITED = 400
_CALLS_PER_PROMPT = 12
_PROMPTS_PER_SESSION = 8


class History(NamedTuple):
    root: Path
    home: Path


class Agent:
    """Records calls as the hooks do, in this process."""

    def __init__(self, root, home):
        self.root = root
        self.session = "session-0"
        home = Home(home, user_home=home.parent / "user")
        self._pool = HandlePool(home)
        client = RecorderClient(home, use_recorder=False, pool=self._pool)
        self._context = Context(home, root, root, client)
        self.snapshot()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._pool.use(self.root) as tracker:
            tracker.rest()
        self._context.close()

    def snapshot(self):
        """Records what has changed outside any call."""
        with self._pool.use(self.root) as tracker:
            taking.take(tracker)

    def undo(self, id, scope="call"):
        """Plans and applies, as `tm undo --yes` does. Returns whether all of it was done."""
        plan = plans.undo(self._context, id, scope=scope, by_person=True)
        done = plans.apply(self._context, plan["id"])
        return not (done["conflict_count"] or done["gap_count"])

    def prompt(self, text):
        with self._pool.use(self.root) as tracker:
            calls.begin_turn(tracker, "claude-code", self.session, "", text)

    def write(self, path, data):
        """Returns the id of the call's snapshot."""
        named = (os.fsencode(path),)
        call = Call(
            new_id(), "claude-code", self.session, "", "", "Edit", Effect.FILES, named=named
        )
        with self._pool.use(self.root) as tracker:
            call = calls.begin_call(tracker, call, call.id)
            (self.root / path).write_bytes(data)
            return calls.end_call(tracker, call, call.id).id


def marker(number):
    """A word that only the edit with this number, from 1, ever adds."""
    return f"step_{number:05}_done"


@contextmanager
def long_history(folder, snapshots=10_000):
    """Gives a `History` in `folder`, an empty one, that the caller may change as it likes."""
    kept = CACHE / f"history-{snapshots}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"history-{snapshots}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The timeline knows its folder, so users take turns.
        root = kept / "project"
        if not (kept / "files").exists():
            print(f"Recording {snapshots:,} snapshots in {kept}", file=sys.stderr)
            shutil.rmtree(kept, ignore_errors=True)
            Tree("django").copy_to(root / "django", with_git=False)
            _record(root, kept / "home", snapshots)
            _pack(root, kept / "home")
            shutil.copytree(root, kept / "copying")
            (kept / "copying").rename(kept / "files")
        shutil.rmtree(root / "django", ignore_errors=True)
        for stray in root.iterdir():
            shutil.rmtree(stray) if stray.is_dir() else stray.unlink()
        shutil.copytree(kept / "files", root, dirs_exist_ok=True)
        shutil.copytree(kept / "home", folder / "home")
        yield History(root, folder / "home")


def _record(root, home, snapshots):
    chance = random.Random(1)
    sources = sorted(p for p in root.rglob("*.py") if 2_000 < p.stat().st_size < 60_000)
    edited = [str(path.relative_to(root)) for path in chance.sample(sources, _FILES_EDITED)]
    with Agent(root, home) as agent:
        for number in range(1, snapshots):
            prompt, first_call = divmod(number - 1, _CALLS_PER_PROMPT)
            if first_call == 0:
                agent.session = f"session-{prompt // _PROMPTS_PER_SESSION}"
                at_work = chance.sample(edited, 4)
                agent.prompt(
                    f"Task {prompt}: tidy {' and '.join(at_work)}, and keep the tests green"
                )
            path = BUSIEST if number % 10 == 0 else chance.choice(at_work)
            lines = (root / path).read_bytes().splitlines(keepends=True)
            agent.write(path, b"".join(_edited(lines, number, chance)))


def _pack(root, home):
    """As the recorder does when it is idle. The history must not expire while it is cached."""
    (home / "config.toml").write_text("retention_days = 3650\n")
    environment = {"HOME": str(home.parent / "user"), "TM_HOME": str(home), "TM_RECORDER": "false"}
    output(TM, "-C", root, "prune", "--yes", env=environment)


def _edited(lines, number, chance):
    """A few lines take the place of a few others. Files keep about their size."""
    at = chance.randrange(len(lines))
    start = chance.randrange(len(lines))
    new = [b"    %s = True\n" % marker(number).encode()]
    new += [line for line in lines[start : start + chance.randrange(8)] if b"_done" not in line]
    return [*lines[:at], *new, *lines[at + chance.randrange(9) :]]
