"""Looking into a store, and judging it."""

import contextlib
import os
import random
import shutil
import time
from unittest import mock

from agent_time_machine.server.actions import doctor, upkeep
from agent_time_machine.server.actions.history import showing
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.upkeep.locks import upkeep_lock
from agent_time_machine.store.workspace import Workspace, disk_usage
from tests.store.stock_git import run_git

DAY = 86400
MB = 1 << 20


def noise(seed, size=MB):
    return random.Random(seed).randbytes(size)


def ids(project):
    """Oldest first."""
    return [*project.ctx.workspace.snapshots.commits()][::-1]


def saved(project, snapshot, path):
    return showing.file_bytes(project.ctx, snapshot, path)


def holds(project, content):
    """Whether the git store has a copy of these bytes."""
    content = content if isinstance(content, bytes) else content.encode()
    with contextlib.closing(Workspace.open(project.home, project.root)) as workspace:
        return workspace.objects.find(object_id(BLOB, content)) is not None


def loose_file(project, content):
    return project.ctx.workspace.objects.loose_path(object_id(BLOB, content.encode()))


def settle(project):
    """Empty the ledger's log, which would otherwise stand in for a damaged object."""
    with project.pool.use(project.root) as tracker:
        tracker.rest()


def used(project):
    return disk_usage(project.home.path)


def prune(project):
    return upkeep.prune(project.ctx, apply=True)


def days_later(days):
    real = time.time
    return mock.patch("time.time", lambda: real() + days * DAY)


def leftovers(project):
    found = [*project.home.path.rglob("tmp_*"), *project.root.rglob(".tm-*")]
    packs = project.home.path.glob("workspaces/*/store/objects/pack/*.pack")
    return found + [pack for pack in packs if not pack.with_suffix(".idx").exists()]


def assert_sound(project):
    problems = doctor.doctor(project.ctx)["problems"]
    assert problems == [], problems
    for registration in project.home.registry.all() if shutil.which("git") else ():
        store = project.home.registry.folder / registration.id / "store"
        with upkeep_lock(project.home), file_lock(store.with_name("lock"), 60):
            judged = run_git(store, "fsck", "--strict", "--no-dangling", "--no-progress")
        complaints = [line for line in judged.stderr.splitlines() if not line.startswith(b"notice")]
        assert (judged.returncode, judged.stdout, complaints) == (0, b"", []), judged


def flip_byte(path, at):
    with open(path, "r+b") as file:
        byte = os.pread(file.fileno(), 1, at)
        os.pwrite(file.fileno(), bytes([byte[0] ^ 0xFF]), at)
