"""What saving git's own state adds to a snapshot, in a new repository and after 50,000 commits."""

import itertools
import subprocess
from functools import partial

from benchmarks.harness.measure import Row, check, in_turn, timed
from benchmarks.harness.product import Product
from benchmarks.harness.trees import git
from benchmarks.snapshots import one_file

_PEER = "with .git excluded"
_NUMBERS = itertools.count()


def run(bench):
    for commits in (1, 50_000):
        saving, leaving = (_repository(bench, commits) for _ in range(2))
        with Product(saving) as tm, Product(leaving, 'exclude = [".git"]\n') as without:
            yield Row(
                f"first snapshot, {commits:,} commits", tm.first_ms, {_PEER: without.first_ms}
            )
            pairs = {"ours": (saving, tm), _PEER: (leaving, without)}
            for name, measure in (("one file", one_file), ("a commit", _after_a_commit)):
                figures = in_turn({who: partial(measure, *pair) for who, pair in pairs.items()})
                yield Row(f"{name}, {commits:,} commits", figures.pop("ours"), figures)
            before = tm.snapshot()
            (saving.tree.root / saving.tree.files[0]).touch()
            _git(saving, "status")
            check(tm.snapshot() == before, "A `git status` made a snapshot.")


def _git(bench, *arguments):
    return git(bench.tree.root, *arguments)


def _repository(bench, commits):
    """A copy of the tree, committed on top of a history in which one file changes."""
    bench = bench.on_a_copy(with_git=False)
    _git(bench, "init", "-qb", "main")
    stream = "".join(
        f"commit refs/heads/main\ncommitter tm <tm@localhost> {10**9 + n} +0000\ndata 0\n"
        f"M 644 inline history\ndata 8\n{n:07}\n"
        for n in range(commits - 1)
    )
    command = ["git", "-C", bench.tree.root, "fast-import", "--quiet"]
    subprocess.run(command, input=stream.encode(), check=True)
    _git(bench, "add", "-A")
    _git(bench, "commit", "-qm", "start")
    _git(bench, "gc", "-q")
    return bench


def _after_a_commit(bench, tool):
    path = bench.tree.sample(1)[0]

    def one_round():
        (bench.tree.root / path).write_text(f"# {next(_NUMBERS)}\n")
        _git(bench, "commit", "-qm", "more", path)
        return timed(tool.snapshot)[0]

    return bench.median(one_round)
