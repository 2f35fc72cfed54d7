"""The recorder's memory, and the processor time that it uses when idle. Linux only."""

import os
import time
from pathlib import Path

from benchmarks.harness.measure import Row, check
from benchmarks.harness.peers import Watchman
from benchmarks.harness.product import Product

SETTLE_SECONDS = 100  # a scan and upkeep follow activity by a minute, and are not idling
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
        time.sleep(SETTLE_SECONDS)
        before = {each: processor_ms(each) for each in [pid, *(peer.pid for peer in peers)]}
        time.sleep(IDLE_SECONDS)

        def row(work, figure, unit):
            return Row(work, figure(pid), {peer.name: figure(peer.pid) for peer in peers}, unit)

        rows = [
            row("recorder memory", lambda each: memory_mb(each, "VmRSS"), "MB"),
            row("recorder memory at its peak", lambda each: memory_mb(each, "VmHWM"), "MB"),
            row(
                f"processor time in {IDLE_SECONDS} idle seconds",
                lambda each: processor_ms(each) - before[each],
                "ms",
            ),
        ]
        check(tm.recorder()["pid"] == pid, "The recorder did not stay up.")
    yield from rows


def memory_mb(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def processor_ms(pid):
    """User and system time, with that of finished children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) * 1000 / os.sysconf("SC_CLK_TCK")
