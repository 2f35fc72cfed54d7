"""The first snapshot, and a one-file snapshot with the watcher and without it."""

import itertools
from contextlib import closing
from functools import partial

from benchmarks import hooks
from benchmarks.harness.hermes import checkpoints
from benchmarks.harness.measure import Row, check, in_turn, timed
from benchmarks.harness.peers import Jujutsu, MonitoredGit, ShadowGit
from benchmarks.harness.product import Product

# From this many files a peer's first snapshot takes so long that it is taken only once.
_LARGE = 10_000
# For each tool in each pass. Reading a snapshot back starts a command, so the newest few are read.
_SECONDS, _READ_BACK = 0.6, 3


def run(bench):
    kinds = [ShadowGit, MonitoredGit, Jujutsu, *checkpoints(bench)] if bench.with_peers else []
    yield first_snapshots(bench, kinds)
    peers = bench.peers(*kinds)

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


def first_snapshots(bench, kinds):
    def ours():
        with Product(bench) as tm:
            return first_snapshot(bench, tm)

    def afresh(kind):
        with closing(kind(bench)) as peer:
            return first_snapshot(bench, peer)

    if len(bench.tree.files) < _LARGE:
        figures = in_turn({"ours": ours} | {kind.name: partial(afresh, kind) for kind in kinds})
    else:
        figures = in_turn({"ours": ours}, 3)
        figures |= {peer.name: first_snapshot(bench, peer) for peer in bench.peers(*kinds)}
    return Row("first snapshot", figures.pop("ours"), figures)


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
        figure = bench.median(one_round, _SECONDS)
        for snapshot, path, data in taken[-_READ_BACK:]:
            check(tool.read(snapshot, path) == data, f"{snapshot} missed the edit to {path}.")
    return figure
