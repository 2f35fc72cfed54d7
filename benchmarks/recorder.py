"""The recorder's memory, and the processor time that it uses when idle. Linux only."""

import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.measure import Failed, Row, check
from benchmarks.harness.peers import Watchman
from benchmarks.harness.product import Product

UPKEEP_STARTS_SECONDS = 67  # a scan and upkeep follow activity, and are not idling
IDLE_SECONDS = 10


def run(bench):
    paths = bench.tree.sample(8)
    peers = bench.peers(Watchman)
    with Product(bench) as tm, bench.tree.editing(paths) as edit:
        for path in paths:
            edit(path)
            tm.snapshot()
        recorder = tm.recorder()
        check(recorder["running"] and recorder["mode"] == "watching", "No recorder is watching.")
        pid = recorder["pid"]
        time.sleep(UPKEEP_STARTS_SECONDS)
        wait_for_rest(tm, pid)
        before = {each: activity(each) for each in [pid, *(peer.pid for peer in peers)]}
        time.sleep(IDLE_SECONDS)
        after = {each: activity(each) for each in before}

        def row(work, figure, unit):
            return Row(work, figure(pid), {peer.name: figure(peer.pid) for peer in peers}, unit)

        rows = [
            row("recorder memory", lambda each: memory_mb(each, "VmRSS"), "MB"),
            row("recorder memory at its peak", lambda each: memory_mb(each, "VmHWM"), "MB"),
            row(
                f"processor time in {IDLE_SECONDS} idle seconds",
                lambda each: after[each].microseconds - before[each].microseconds,
                "µs",
            ),
            row("wake-ups meanwhile", lambda each: after[each].wakes - before[each].wakes, ""),
        ]
        check(tm.recorder()["pid"] == pid, "The recorder did not stay up.")
    yield from rows


def memory_mb(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


class Activity(NamedTuple):
    microseconds: float
    wakes: int


def activity(pid):
    """By the scheduler's own count. The times in `stat` go in steps of 10 ms."""
    threads = [file.read_text().split() for file in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return Activity(sum(int(one[0]) for one in threads) / 1000, sum(int(one[2]) for one in threads))


def wait_for_rest(tm, pid):
    """Until upkeep is over, and the recorder has used under 1% of a core for a while."""
    for _ in range(200):
        tm.wait_for_upkeep()
        before = activity(pid)
        time.sleep(2)
        if abs(activity(pid).microseconds - before.microseconds) < 20_000:
            return
    raise Failed("The recorder never came to rest.")
