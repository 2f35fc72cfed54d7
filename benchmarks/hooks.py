"""The installed hook command around a one-file change, beside a bare interpreter."""

import itertools
import statistics

from benchmarks.harness.bench import WARM_UP_ROUNDS
from benchmarks.harness.measure import Row, check
from benchmarks.harness.product import Hook, Product

BARE = "a bare interpreter, started the same way"


def run(bench):
    with Product(bench) as tm:
        yield from one_file(bench, tm, "an edit", "")
        yield from one_file(bench, tm, "a command", "")
        check(tm.recorder()["mode"] == "watching", "The recorder is not watching.")
    with Product(bench, "watch = false\n") as tm:
        yield from one_file(bench, tm, "an edit", ", no watcher")
        check(tm.recorder()["mode"] == "scanning", "The recorder is not scanning.")


def one_file(bench, tm, work, remark):
    before, after, interpreter = measure(bench, tm, work)
    yield Row(f"hook before {work}{remark}", before, {BARE: interpreter})
    yield Row(f"hook after {work}{remark}", after, {BARE: interpreter})


def measure(bench, tm, work):
    hook, paths = Hook(tm, work), bench.tree.sample(8)
    turns, rounds, written = itertools.cycle(paths), [], []

    def one_round():
        path = next(turns)
        before, after = hook.around(None if work == "a command" else path, edit, path)
        rounds.append((before, after, hook.bare_interpreter()))
        written.append((path, bench.tree.read(path)))
        return after

    with bench.tree.editing(paths) as edit:
        bench.median(one_round)
        calls = tm.json("list", "--session", work, "--limit", len(rounds))["snapshots"][::-1]
        check(len(calls) == len(rounds), "A call was not recorded.")
        for call, (path, data) in zip(calls[-3:], written[-3:], strict=True):
            whole = not call["partly_protected"] and tm.read(call["id"], path) == data
            check(whole, f"{call['id']} missed the edit to {path}.")
    return [*map(statistics.median, zip(*rounds[WARM_UP_ROUNDS:], strict=True))]
