"""Taking back a change to 100 files, against a safety snapshot and a checkout."""

from benchmarks.harness.measure import Row, check, timed
from benchmarks.harness.peers import ShadowGit
from benchmarks.harness.product import Product


def run(bench):
    def undo(before, change):
        tm.call("time_machine_undo", snapshot_id=change, dry_run=False)

    def checkout(before, change):
        git.snapshot()
        git.checkout(before)

    with Product(bench) as tm:
        ours = measure(bench, tm, undo)
    theirs = {}
    for git in bench.peers(ShadowGit):
        theirs[git.name] = measure(bench, git, checkout)
    yield Row("undo of a 100-file change, warm MCP session", ours, theirs)


def measure(bench, tool, take_back):
    paths = bench.tree.sample(100)
    originals = [bench.tree.read(path) for path in paths]

    def one_round():
        before = tool.snapshot()
        edit(*paths)
        elapsed, _ = timed(take_back, before, tool.snapshot())
        check([bench.tree.read(path) for path in paths] == originals, "The files are not back.")
        return elapsed

    with bench.tree.editing(paths) as edit:
        return bench.median(one_round)
