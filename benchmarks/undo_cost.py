"""What an undo costs after a long turn, in a long history, and in a 20 MB file.

The figures are processor time. `tm` runs with no recorder, so one process does all the work.
"""

import random
import statistics
import sys
import time
from functools import partial

from benchmarks.harness.history import Agent, marker
from benchmarks.harness.measure import Row, check, in_turn, output
from benchmarks.harness.product import TM

SOURCE = "db/models/query.py"
ROUNDS = 3
ROWS = {
    "distinct": lambda n: b"%d,%d,a row of an ordinary length\n" % (n, n * 7919 % 1000),
    "identical": lambda n: b"0,0,0\n",
    "repeating": lambda n: b"%d,0,0\n" % (n % 7),
}
# A child's peak memory starts from its parent's size, so a small process starts each command.
_METER = """import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(f"\\n{(used.ru_utime + used.ru_stime) * 1000} {used.ru_maxrss * 1024 / 1e6}", end="")
sys.exit(os.waitstatus_to_exitcode(status))"""


def run(bench):
    if bench.tree.root.name == "django":
        yield long_turn(bench)
        yield long_turn(bench, warm=True)
        yield from long_history(bench)
        for kind in ROWS:
            yield from large_file(bench, kind)
        yield long_turn(bench, shared=True, rounds=1)


def metered(*command, **options):
    """Milliseconds of processor time, the peak of memory in MB, and what the command printed."""
    printed = output(sys.executable, "-c", _METER, *command, **options)
    printed, _, figures = printed.rpartition(b"\n")
    return *map(float, figures.split()), printed


class Workspace:
    """A project of one file."""

    def __init__(self, bench, name, data):
        self.folder = bench.new_folder().resolve()
        self.file = self.folder / "project" / name
        self.file.parent.mkdir()
        self.file.write_bytes(data)

    def agent(self):
        return Agent(self.file.parent, self.folder / "home")

    def tm(self, *arguments):
        environment = {"HOME": self.folder / "user", "TM_HOME": self.folder / "home"}
        return metered(
            TM, *arguments, cwd=self.file.parent, env=environment | {"TM_RECORDER": "false"}
        )


class Source:
    """A real file in which each edit changes a line that no other has."""

    def __init__(self, bench):
        self.lines = bench.tree.read(SOURCE).splitlines(keepends=True)
        self._places = [at for at, line in enumerate(self.lines) if line.strip()]
        random.Random(0).shuffle(self._places)
        # What the file should hold once the edits that are not `kept` are undone.
        self.wanted = list(self.lines)

    def edited(self, *, kept):
        at = self._places.pop()
        self.lines[at] = b"%s  # %s\n" % (self.lines[at].rstrip(), marker(at).encode())
        if kept:
            self.wanted[at] = self.lines[at]
        return b"".join(self.lines)


def long_turn(bench, *, shared=False, warm=False, rounds=ROUNDS):
    """With `shared`, the person saves the file after each call. `warm` starts no command."""

    def undo_turn(calls):
        source = Source(bench)
        place = Workspace(bench, "query.py", b"".join(source.lines))
        with place.agent() as agent:
            agent.prompt("annotate the queries")
            for _ in range(calls):
                call = agent.write("query.py", source.edited(kept=False))
                if shared:
                    place.file.write_bytes(source.edited(kept=True))
                    agent.snapshot()
            if warm:
                start = time.process_time()
                agent.undo(call, "turn")
                spent = (time.process_time() - start) * 1000
        if not warm:
            spent = place.tm("undo", call, "--turn", "--yes")[0]
        check(place.file.read_bytes() == b"".join(source.wanted), "The turn was not taken back.")
        return spent

    spent = in_turn({calls: partial(undo_turn, calls) for calls in (50, 500)}, rounds)
    work = "a turn of 500 calls" + " between 500 saves" * shared + ", without start-up" * warm
    return Row(work, spent[500], {"a turn of 50": spent[50]})


def long_history(bench):
    source = Source(bench)
    place = Workspace(bench, "query.py", b"".join(source.lines))
    with place.agent() as agent:
        call = agent.write("query.py", source.edited(kept=False))
        for _ in range(1000):
            agent.write("query.py", source.edited(kept=True))
    commands = {"plan": ("undo", call, "--dry-run"), "list": ("list",)}
    spent = in_turn({name: lambda c=words: place.tm(*c)[0] for name, words in commands.items()})
    place.tm("undo", call, "--yes")
    check(place.file.read_bytes() == b"".join(source.wanted), "The call was not taken back.")
    yield Row(
        "planning past 1,000 later edits of the file", spent["plan"], {"tm list": spent["list"]}
    )


def large_file(bench, kind):
    """The call edits both ends of the file, and the person its middle."""
    row = ROWS[kind]
    count = 20_000_000 // len(row(500_000))
    ends, middle = (3, count - 3), (count // 2,)
    before, after, today, wanted = (
        b"".join(b"edit %d\n" % n if n in edited else row(n) for n in range(count))
        for edited in ((), ends, ends + middle, middle)
    )

    def one_round():
        place = Workspace(bench, "rows.csv", before)
        with place.agent() as agent:
            call = agent.write("rows.csv", after)
            place.file.write_bytes(today)
            agent.snapshot()
        planning = place.tm("undo", call, "--dry-run")[0]
        undoing, peak, _ = place.tm("undo", call, "--yes")
        check(place.file.read_bytes() == wanted, f"The {kind} rows were merged wrongly.")
        versions = {"today": today, "after": after, "before": before}
        for name, data in versions.items():
            (place.folder / name).write_bytes(data)
        # Among identical rows git may put an edit at another row, so its result is not checked.
        git, gits_peak, _ = metered("git", "merge-file", "-p", *versions, cwd=place.folder)
        return planning, undoing, peak, git, gits_peak

    rounds = zip(*(one_round() for _ in range(ROUNDS)), strict=True)
    planning, undoing, peak, git, gits_peak = map(statistics.median, rounds)
    yield Row(f"20 MB of {kind} rows, tm undo --dry-run", planning, {"git merge-file": git})
    yield Row(f"20 MB of {kind} rows, tm undo --yes", undoing, {"git merge-file": git})
    yield Row("its peak of memory", peak, {"git merge-file": gits_peak}, unit="MB")
