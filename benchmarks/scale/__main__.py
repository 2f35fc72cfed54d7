import argparse
import itertools
import statistics
import subprocess
import sys
import time
from types import SimpleNamespace

from agent_time_machine.store.platform.forwarder import WAIT_SECONDS
from benchmarks.harness.bench import open_bench
from benchmarks.harness.measure import Failed, Row, check, in_turn, timed
from benchmarks.harness.product import Hook, Product
from benchmarks.harness.trees import commit_all, warm
from benchmarks.recorder import memory_mb
from benchmarks.snapshots import one_file

FIRST_SNAPSHOTS = 3
INSTALLED_FILES = 40_000
INSTALL = f"""
import os
for number in range({INSTALLED_FILES}):
    folder = f"node_modules/package-{{number // 40}}/lib-{{number % 4}}"
    os.makedirs(folder, exist_ok=True)
    with open(f"{{folder}}/{{number}}.js", "w") as file:
        file.write(f"module.exports = {{number}};")
"""


def history(bench, snapshots):
    """The two timelines are measured in turn, so that the machine's mood is the same for both."""
    short, long = bench.on_a_copy(), bench.on_a_copy()
    with Product(short) as young, Product(long) as old:
        lengthen(short, young, 50)
        costs = lengthen(long, old, snapshots)
        both = {"old": lambda: one_file(long, old), "young": lambda: one_file(short, young)}
        late, early = in_turn(both, 9).values()
        yield Row(f"one-file snapshot after {snapshots:,}", late, {"after 50": early})
        first, last = statistics.mean(costs[:1000]), statistics.mean(costs[-1000:])
        yield Row("mean of the last 1,000, upkeep included", last, {"of the first": first})
        for command in (["list"], ["undo", "--dry-run"]):
            both = {tm: lambda tm=tm, c=command: timed(tm.run, *c)[0] for tm in (old, young)}
            late, early = in_turn(both, 15).values()
            yield Row(f"tm {' '.join(command)} after {snapshots:,}", late, {"after 50": early})
        yield Row("the store then", old.json("status")["store_bytes"] / 2**20, unit="MB")


def lengthen(bench, tm, count):
    """Returns what each snapshot cost."""
    paths, costs = bench.tree.sample(100), []
    with bench.tree.editing(paths) as edit:
        for path in itertools.islice(itertools.cycle(paths), count):
            edit(path)
            costs.append(timed(tm.snapshot)[0])
    tm.run("prune", "--yes")  # as the recorder would have, in a quiet minute
    check(tm.json("status")["snapshot_count"] >= count, "Some snapshots were dropped.")
    return costs


def tree(bench, files):
    root, made, first, memory = bench.new_folder(), 0, {}, {}
    (root / ".gitignore").write_text("node_modules/\n")
    here = SimpleNamespace(
        new_folder=bench.new_folder, tree=SimpleNamespace(root=root, warm=lambda: warm(root))
    )
    for count in (files // 5, files):
        for number in range(made, count):
            folder = root / f"{number // 10_000}/{number // 500}/{number // 20}"
            if number % 20 == 0:
                folder.mkdir(parents=True)
            (folder / f"module_{number}.py").write_text(f"VALUE = {number}\n")
        made = count
        commit_all(root)
        costs = []
        for _ in range(FIRST_SNAPSHOTS):
            with Product(here) as tm:
                costs.append(tm.first_ms)
                memory[count] = memory_mb(tm.recorder()["pid"], "VmRSS")
                if count == files and len(costs) == FIRST_SNAPSHOTS:
                    yield from during_an_install(tm)
        first[count] = statistics.median(costs)
    fewer = f"at {files // 5:,} files"
    yield Row(f"first snapshot of {files:,} files", first[files], {fewer: first[files // 5]})
    yield Row(
        f"recorder memory at {files:,} files", memory[files], {fewer: memory[files // 5]}, "MB"
    )


def during_an_install(tm):
    hook, figures = Hook(tm, "install"), []
    with subprocess.Popen([sys.executable, "-c", INSTALL], cwd=tm.root) as install:
        while install.poll() is None or not figures:
            path = "0/0/0/module_0.py"
            before, after = hook.around(None, (tm.root / path).write_text, f"# {time.time()}\n")
            figures += (before, after)
    calls = tm.json("list", "--session", "install", "--limit", len(figures))["snapshots"]
    check(len(calls) == len(figures) // 2, "A call was not recorded.")
    check(not any(call["partly_protected"] for call in calls), "A hook ran out of time.")
    budget = {"its budget": WAIT_SECONDS * 1000}
    yield Row(f"hook during an install, median of {len(figures)}", statistics.median(figures))
    yield Row("hook during an install, slowest", max(figures), budget)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale")
    parser.add_argument("--snapshots", type=int, default=50_000, help="0 leaves this part out")
    parser.add_argument("--files", type=int, default=500_000, help="0 leaves this part out")
    options = parser.parse_args()
    with open_bench("django", 21, with_peers=False) as bench:
        for part, size in ((tree, options.files), (history, options.snapshots)):
            for row in part(bench, size) if size else ():
                print(row, flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failed as error:
        sys.exit(f"benchmarks: {error}")
