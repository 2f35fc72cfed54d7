"""Both hooks of a shell call without inotify, against a snapshot before it and one after."""

import itertools
import time
from functools import partial

from benchmarks.harness.measure import Row, check, in_turn, timed
from benchmarks.harness.peers import ShadowGit
from benchmarks.harness.product import Hook, Product

# A model takes longer than this to write its next call.
PAUSE_SECONDS = 1.2


def run(bench):
    apart = bench.on_a_copy()
    theirs = {git.name: partial(two_snapshots, bench, git) for git in bench.peers(ShadowGit)}
    with Product(apart, swap="portable_watcher") as tm:
        hook = Hook(tm, "portable")
        ours = {pause: partial(both_hooks, apart, tm, hook, pause) for pause in (PAUSE_SECONDS, 0)}
        figures = in_turn(ours | theirs, 3)
        check(tm.recorder()["mode"] == "scanning", "The recorder has inotify.")
    paused, at_once = map(figures.pop, ours)
    yield Row("both hooks of a command, portable watcher", paused, figures)
    yield Row("the same, with no pause between calls", at_once, figures)


def two_snapshots(bench, git):
    paths = bench.tree.sample(8)
    turns = itertools.cycle(paths)

    def one_round():
        time.sleep(PAUSE_SECONDS)
        before_ms, before = timed(git.snapshot)
        edit(next(turns))
        after_ms, after = timed(git.snapshot)
        check(before != after, "Shadow git missed the edit.")
        return before_ms + after_ms

    with bench.tree.editing(paths) as edit:
        return bench.median(one_round)


def both_hooks(bench, tm, hook, pause):
    paths = bench.tree.sample(8)
    turns, written = itertools.cycle(paths), []

    def one_round():
        path = next(turns)
        time.sleep(pause)
        waited = sum(hook.around(None, edit, path))
        written.append((path, bench.tree.read(path)))
        return waited

    with bench.tree.editing(paths) as edit:
        figure = bench.median(one_round)
        calls = tm.json("list", "--session", "portable", "--limit", len(written))["snapshots"]
        for call, (path, data) in zip(calls[::-1], written, strict=True):
            is_sure = not (call["partly_protected"] or call["uncertain"])
            check(is_sure and tm.read(call["id"], path) == data, f"{call['id']} missed {path}.")
    return figure
