"""The first snapshot, and a one-file snapshot with the watcher and without it."""

import itertools
from functools import partial

from benchmarks import hooks
from benchmarks.harness.hermes import checkpoints
from benchmarks.harness.measure import Row, check, in_turn, timed
from benchmarks.harness.peers import Jujutsu, MonitoredGit, ShadowGit
from benchmarks.harness.product import Product


def run(bench):
    with Product(bench) as tm:
        first = first_snapshot(bench, tm)
    peers = bench.peers(ShadowGit, MonitoredGit, Jujutsu, *checkpoints(bench))
    yield Row("first snapshot", first, {peer.name: first_snapshot(bench, peer) for peer in peers})

    # Ours has a tree of its own, so that no watcher is busy with another tool's edits.
    apart = bench.on_a_copy()
    theirs = {peer.name: partial(one_file, bench, peer) for peer in peers}
    with Product(apart) as tm:
        ours = {
            "session": partial(one_file, apart, tm),
            "hook": lambda: hooks.measure(apart, tm, "a command")[1],
        }
        figures = in_turn(ours | theirs)
        check(tm.recorder()["mode"] == "watching", "The recorder is not watching.")
    for peer in bench.peers(MonitoredGit, Jujutsu):
        peer.check_watching()
    watching, hooked = figures.pop("session"), figures.pop("hook")
    yield Row("one-file snapshot, warm MCP session", watching, figures)
    yield Row("one-file snapshot, installed hook", hooked, figures)

    scanners = {peer.name: theirs[peer.name] for peer in bench.peers(ShadowGit)}
    with Product(apart, "watch = false\n") as tm:
        figures = in_turn({"scanning": partial(one_file, apart, tm)} | scanners)
        check(tm.recorder()["mode"] == "scanning", "The recorder is not scanning.")
    yield Row("one-file snapshot, scanning path", figures.pop("scanning"), figures)


def first_snapshot(bench, tool):
    for path in bench.tree.sample(5):
        check(tool.read(tool.first, path) == bench.tree.read(path), f"{path} was not saved.")
    return tool.first_ms


def one_file(bench, tool):
    paths = bench.tree.sample(8)
    turns = itertools.cycle(paths)
    taken = []

    def one_round():
        path = next(turns)
        edit(path)
        elapsed, snapshot = timed(tool.snapshot)
        taken.append((snapshot, path, bench.tree.read(path)))
        return elapsed

    with bench.tree.editing(paths) as edit:
        figure = bench.median(one_round)
        for snapshot, path, data in taken:
            check(tool.read(snapshot, path) == data, f"{snapshot} missed the edit to {path}.")
    return figure
