"""Each piece of git code that is ours, against the same work with dulwich in its place."""

import difflib
import os
import random
import statistics
import tracemalloc

from dulwich.ignore import IgnoreFilter
from dulwich.object_format import SHA1
from dulwich.objects import Blob
from dulwich.pack import create_delta, write_pack

from agent_time_machine.store.git.ignore import IgnoreFile
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.objects.deltas import make_delta
from agent_time_machine.store.objects.packing import PackWriter
from agent_time_machine.store.text.lines import hunks
from benchmarks import undo
from benchmarks.harness.measure import Row, check, in_turn, output, timed
from benchmarks.harness.product import Hook, Product
from benchmarks.recorder import memory_mb

LONG_HISTORY = 50_000


def run(bench):
    yield from compared(bench, "reading_objects", reading_objects)
    yield from compared(bench, "reading_packed_refs", long_history)
    yield from compared(checked_out(bench), "reading_the_index", after_git_add)
    yield from algorithms(bench)


def compared(bench, swap, measure):
    """`measure` gives figures by name and unit. Each side runs it three times, in turn."""
    runs = {"nothing": [], swap: []}
    for side in [*runs] * 3:
        with Product(bench, swap=side) as tm:
            runs[side].append(measure(bench, tm))
    for key in runs[swap][0]:
        ours, theirs = (statistics.median(one[key] for one in side) for side in runs.values())
        yield Row(key[0], ours, {f"dulwich {swap.replace('_', ' ')}": theirs}, key[1])


def reading_objects(bench, tm):
    def take_back(_, change):
        tm.call("time_machine_undo", snapshot_id=change, dry_run=False)

    return {
        ("tm list, from a pack", "ms"): bench.median(lambda: timed(tm.run, "list")[0]),
        ("undo of 100 files", "ms"): undo.measure(bench, tm, take_back),
        ("recorder memory at its peak", "MB"): memory_mb(tm.recorder()["pid"], "VmHWM"),
    }


def long_history(bench, tm):
    """The mean, since the refs are packed only once in about a hundred snapshots."""
    (store,) = tm.home.glob("workspaces/*/store")
    commit = output("git", "-C", store, "rev-parse", f"refs/time-machine/{tm.first}").strip()
    names = sorted([tm.first.encode(), *(b"%08d" % number for number in range(LONG_HISTORY))])
    lines = (b"%s refs/time-machine/%s\n" % (commit, name) for name in names)
    (store / "packed-refs").write_bytes(b"".join(lines))
    paths, times = bench.tree.sample(8), []
    tm.snapshot()
    with bench.tree.editing(paths) as edit:
        for path in paths * 75:
            edit(path)
            times.append(timed(tm.snapshot)[0])
    return {(f"one file after {LONG_HISTORY:,} snapshots, mean", "ms"): statistics.mean(times)}


def checked_out(bench):
    """A copy with an ignored file, whose verdict needs the index."""
    bench = bench.on_a_copy()
    (bench.tree.root / ".git/info/exclude").write_text("build.log\n")
    (bench.tree.root / "build.log").touch()
    return bench


def after_git_add(bench, tm):
    hook, (path,) = Hook(tm, "index"), bench.tree.sample(1)

    def work():
        edit(path)
        os.utime(bench.tree.root / ".git/index")

    with bench.tree.editing([path]) as edit:
        figure = bench.median(lambda: hook.around(None, work)[1])
    return {("hook after a command that wrote git's index", "ms"): figure}


def algorithms(bench):
    def row(work, ours, theirs):
        figures = in_turn({"ours": lambda: timed(ours)[0], "dulwich": lambda: timed(theirs)[0]}, 3)
        return Row(work, figures.pop("ours"), figures)

    text = b"".join(map(bench.tree.read, bench.tree.sample(100)))[:100_000]
    edited = text[:30_000] + b"".join(map(bench.tree.read, bench.tree.sample(37)))[-8000:]
    edited += text[38_000:]
    check(make_delta(text, edited), "No delta was found.")
    yield row(
        "a delta of 100 kB, with 8 kB rewritten",
        lambda: make_delta(text, edited),
        lambda: [*create_delta(text, edited)],
    )

    patterns = [b"*.x%d" % number for number in range(150)]
    paths = [os.fsencode(path) for path in bench.tree.files[:2000]]
    ours, theirs = IgnoreFile(b"\n".join(patterns)), IgnoreFilter(patterns)
    yield row(
        "150 ignore patterns on 2,000 paths",
        lambda: [ours.match(path, False) for path in paths],
        lambda: [theirs.is_ignored(path) for path in paths],
    )

    old = [b"line %d\n" % number for number in range(2000)]
    new = [line if number % 2 else b"new " + line for number, line in enumerate(old)]
    yield row(
        "a diff of 2,000 lines, half changed",
        lambda: hunks(old, new),
        lambda: difflib.SequenceMatcher(None, old, new).get_opcodes(),  # as dulwich.patch does
    )

    def contents():
        return (random.Random(number).randbytes(1 << 20) for number in range(64))

    def stream():
        writer = PackWriter(bench.new_folder())
        for data in contents():
            writer.add(object_id(BLOB, data), BLOB, data)
        writer.finish()

    def at_once():
        blobs = [(Blob.from_string(data), None) for data in contents()]
        write_pack(str(bench.new_folder() / "pack"), blobs, SHA1, compression_level=1)

    yield Row("memory to write a 64 MB pack", peak_mb(stream), {"dulwich": peak_mb(at_once)}, "MB")


def peak_mb(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / (1 << 20)
    finally:
        tracemalloc.stop()
