"""Search, blame and recover at 10,000 snapshots, against git log -G on the same store."""

import os
import statistics

from benchmarks.harness.history import BUSIEST, Agent, long_history, marker
from benchmarks.harness.measure import Row, check, output, timed
from benchmarks.harness.product import TM, Product, Session

# It is in one early edit, so the whole history has to be read.
NEEDLE = marker(40)
TEST = """from django.utils.text import slugify


def test_slug():
    assert slugify("A b") == "a-b"
"""
FAILURE = "tests/test_text.py:5: in test_slug\nE   AssertionError: assert 'A-B' == 'a-b'\n"
GIT_ROUNDS = 3


def run(bench):
    if bench.tree.root.name != "django":
        return
    with long_history(bench.new_folder()) as history:
        (history.root / "tests").mkdir()
        with Agent(history.root, history.home) as agent:
            agent.write("tests/test_text.py", TEST.encode())
        tm = Timeline(history)
        try:
            yield from measure(bench, tm, history)
        finally:
            tm.close()


def measure(bench, tm, history):
    (folder,) = [path.parent for path in history.home.glob("workspaces/*/ledger.db")]
    tm.run("snapshot")
    building, found = timed(tm.json, "search", NEEDLE)
    ids = sorted({match["id"] for match in found["matches"]})
    check(ids, "The search found nothing.")
    yield Row("first search, which builds the index", building)
    yield Row("the index", (folder / "search.db").stat().st_size / 2**20, unit="MB")

    git = {"git log -G": git_log(folder / "store", ids)}
    pattern = NEEDLE.replace("done", r"d\w+")
    for work, peers, tool, arguments, words in [
        ("search", git, "search", {"query": NEEDLE}, [NEEDLE]),
        ("search --regex", git, "search", {"query": pattern, "regex": True}, ["--regex", pattern]),
        ("blame, 1,000 edits", {}, "blame", {"file_path": BUSIEST}, [BUSIEST]),
    ]:
        yield Row(
            f"{work}, warm MCP session",
            median(bench, tm.call, f"time_machine_{tool}", **arguments),
            peers,
        )
        yield Row(f"{work}, command", median(bench, tm.run, tool, *words), peers)

    (log := bench.new_folder() / "failure.txt").write_text(FAILURE)
    check(tm.json("recover", log)["suspects"], "Recover suspects nothing.")
    recover = median(bench, tm.call, "time_machine_recover", error_summary=FAILURE)
    yield Row("recover, warm MCP session", recover)
    yield Row("recover, command", median(bench, tm.run, "recover", log))


def median(bench, work, *arguments, **options):
    return bench.median(lambda: timed(lambda: work(*arguments, **options))[0])


def git_log(store, ids):
    """Git is given only the commits that hold a change."""
    environment = {"PATH": os.environ["PATH"], "GIT_DIR": str(store), "HOME": str(store)}
    log = ["git", "log", "--all", "--no-walk", "--format=%s", f"-G{NEEDLE}"]
    rounds = [timed(lambda: output(*log, env=environment)) for _ in range(GIT_ROUNDS)]
    named = sorted(line.split()[1] for line in rounds[0][1].decode().splitlines())
    check(named == ids, f"git names {named}, and tm {ids}.")
    return statistics.median(elapsed for elapsed, _ in rounds)


class Timeline(Product):
    """`tm` on a history that is there already."""

    def __init__(self, history):
        self.root = history.root
        self.environment = {
            "HOME": str(history.home.parent / "user"),
            "TM_HOME": str(history.home),
            "PATH": os.environ["PATH"],
        }
        self._session = Session([TM, "-C", self.root, "serve"], self.environment)

    def close(self):
        self._session.close()
        self.run("stop")
