"""What a second worktree adds to the home, and what ten idle ones add to a hook."""

from agent_time_machine.store.workspace import disk_usage
from benchmarks.harness.measure import Row
from benchmarks.harness.product import Hook, Product
from benchmarks.harness.trees import git

IDLE = 10


def run(bench):
    bench = bench.on_a_copy()
    root = bench.tree.root

    def add_worktree(number):
        place = root.with_name(f"worktree-{number}")
        git(root, "worktree", "add", "-q", "--detach", place)
        tm.run("-C", place, "snapshot")

    def kilobytes():
        """The timelines' folders and the shared packs, once the recorder has put all away."""
        tm.run("stop")
        return sum(disk_usage(tm.home / name) for name in ("workspaces", "shared")) / 1000

    def both_hooks():
        return bench.median(lambda: sum(hook.around(None, lambda: None)))

    with Product(bench) as tm:
        hook, first = Hook(tm, "worktrees"), kilobytes()
        add_worktree(0)
        yield Row("space of a second worktree", kilobytes() - first, {"the first": first}, "kB")
        if len(bench.tree.files) < 10_000:
            git(root, "worktree", "remove", root.with_name("worktree-0"))
            alone = both_hooks()
            for number in range(1, IDLE + 1):
                add_worktree(number)
            yield Row(f"a script's hooks, {IDLE} idle worktrees", both_hooks(), {"none": alone})
