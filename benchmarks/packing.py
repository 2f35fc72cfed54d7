"""The space that 1,000 small edits to a 100 kB file take after packing, against git's."""

import random
import shutil

from agent_time_machine.server.actions import recording, upkeep
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.workspace import disk_usage
from benchmarks.harness.measure import Row, check, output, timed

EDITS = 1000
SIZE = 100_000


def run(bench):
    folder = bench.new_folder()
    (root := folder / "project").mkdir()
    home = Home(folder / "home", user_home=folder / "user")
    text = b"".join(map(bench.tree.read, bench.tree.sample(100)))[:SIZE]
    lines, rng = text.split(b"\n"), random.Random(0)
    with Context(home, root, root, RecorderClient(home, use_recorder=False)) as ctx:
        for number in range(EDITS):
            lines[rng.randrange(len(lines))] += b"  # %d" % number
            (root / "file").write_bytes(b"\n".join(lines))
            recording.snapshot(ctx, by_person=True)
        elapsed, _ = timed(lambda: upkeep.prune(ctx, apply=True))
        check(ctx.workspace.snapshots.count() == EDITS, "Some snapshots were dropped.")
        store = ctx.workspace.objects.path
    copy = shutil.copytree(store, folder / "copy")
    output("git", "-C", copy, "fsck", "--strict")
    theirs, _ = timed(output, "git", "-C", copy, "repack", "-adfq", "--no-write-bitmap-index")

    def kilobytes(repository):
        return disk_usage(repository / "objects") / 1000

    work = f"git objects of {EDITS:,} edits, packed"
    yield Row(work, kilobytes(store), {"git repack -adf": kilobytes(copy)}, "kB")
    yield Row("packing them", elapsed, {"git repack -adf": theirs})
