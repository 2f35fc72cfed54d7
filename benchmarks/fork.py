"""A fork with uncommitted work in it, against a plain worktree of the same commit."""

import os
import sys

from benchmarks.harness.measure import Row, check, in_turn, output, timed
from benchmarks.harness.trees import git

_GIT = "git worktree add"


def run(bench):
    tree = bench.on_a_copy().tree
    home = bench.new_folder()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TM_HOME": str(home / "tm")}

    def tm(*words):
        command = sys.executable, "-m", "agent_time_machine.server"
        output(*command, *words, cwd=tree.root, env=environment)

    def fork():
        folder = bench.new_folder()
        elapsed, _ = timed(tm, "fork", "last", folder, "--yes")
        check(all((folder / p).read_bytes() == tree.read(p) for p in tree.files), "It differs.")
        return elapsed

    def worktree():
        return timed(git, tree.root, "worktree", "add", "-q", "--detach", bench.new_folder())[0]

    with tree.editing(paths := tree.sample(20)) as edit:
        edit(*paths)
        try:
            tm("snapshot")
            figures = in_turn({"fork": fork, _GIT: worktree})
        finally:
            tm("stop")
    yield Row("fork, with 20 uncommitted files", figures.pop("fork"), figures)
