"""Packing 1,000 small edits to a 100 kB file: the time and the space, against git's."""

import os
import random
import shutil

from agent_time_machine.server.actions import recording, upkeep
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.workspace import disk_usage
from benchmarks.harness.measure import Row, check, in_turn, output, timed

EDITS = 1000
SIZE = 100_000
GIT = "git repack -adf"


def run(bench):
    folder = bench.new_folder().resolve()
    (root := folder / "project").mkdir()

    def opened(path):
        home = Home(path, user_home=folder / "user")
        return Context(home, root, root, RecorderClient(home, use_recorder=False))

    text = b"".join(map(bench.tree.read, bench.tree.sample(100)))[:SIZE]
    lines, rng = text.split(b"\n"), random.Random(0)
    with opened(folder / "home") as ctx:
        for number in range(EDITS):
            lines[rng.randrange(len(lines))] += b"  # %d" % number
            (root / "file").write_bytes(b"\n".join(lines))
            recording.snapshot(ctx, by_person=True)
        store = ctx.workspace.objects.path.relative_to(folder / "home")
    homes = {}

    def copy_for(tool):
        """Each gets the same loose objects, on disk, where deleting them costs what it would."""
        homes[tool] = shutil.copytree(folder / "home", bench.new_folder() / "home")
        os.sync()
        return homes[tool]

    def ours():
        with opened(copy_for("ours")) as ctx:
            elapsed, _ = timed(lambda: upkeep.prune(ctx, apply=True))
            check(ctx.workspace.snapshots.count() == EDITS, "Some snapshots were dropped.")
        output("git", "-C", homes["ours"] / store, "fsck", "--strict")
        return elapsed

    def repack(home):
        command = "repack", "-adfq", "--no-write-bitmap-index"
        return timed(output, "git", "-C", home / store, *command)[0]

    figures = in_turn({"ours": ours, GIT: lambda: repack(copy_for(GIT))}, 3)
    sizes = {tool: disk_usage(home / store / "objects") / 1000 for tool, home in homes.items()}
    figures["the same, once they are in our pack"] = repack(homes["ours"])
    yield Row(f"git objects of {EDITS:,} edits, packed", sizes.pop("ours"), sizes, "kB")
    yield Row("packing them", figures.pop("ours"), figures)
