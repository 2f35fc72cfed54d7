"""The first snapshot, and a one-file snapshot with the watcher and without it."""

import itertools

from benchmarks import hooks
from benchmarks.harness.hermes import checkpoints
from benchmarks.harness.measure import Row, check, timed
from benchmarks.harness.peers import Jujutsu, MonitoredGit, ShadowGit
from benchmarks.harness.product import Product


def run(bench):
    with Product(bench) as tm:
        first = first_snapshot(bench, tm)
        watching = one_file(bench, tm)
        _, hooked, _ = hooks.measure(bench, tm, "a command")
        check(tm.recorder()["mode"] == "watching", "The recorder is not watching.")
    with Product(bench, "watch = false\n") as tm:
        scanning = one_file(bench, tm)
        check(tm.recorder()["mode"] == "scanning", "The recorder is not scanning.")

    peers = bench.peers(ShadowGit, MonitoredGit, Jujutsu, *checkpoints(bench))
    yield Row("first snapshot", first, {peer.name: first_snapshot(bench, peer) for peer in peers})
    theirs = {peer.name: one_file(bench, peer) for peer in peers}
    for peer in bench.peers(MonitoredGit, Jujutsu):
        peer.check_watching()
    yield Row("one-file snapshot, warm MCP session", watching, theirs)
    yield Row("one-file snapshot, installed hook", hooked, theirs)
    scanners = {peer.name: theirs[peer.name] for peer in bench.peers(ShadowGit)}
    yield Row("one-file snapshot, scanning path", scanning, scanners)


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
