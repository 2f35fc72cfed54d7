"""What a benchmark is handed: one tree, and the peers on it."""

import copy
import fcntl
import math
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness.trees import CACHE, REPOSITORIES, Tree

WARM_UP_ROUNDS = _FEWEST_ROUNDS = 3


class Bench:
    def __init__(self, tree, rounds, with_peers, scratch, cleanup):
        self.tree = tree
        self.rounds = rounds
        self.with_peers = with_peers
        self._scratch = scratch
        self._cleanup = cleanup
        self._opened = {}

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def on_a_copy(self, *, with_git=True):
        """The same bench, with a tree that no other recorder watches."""
        other = copy.copy(self)
        other.tree = copy.copy(self.tree)
        other.tree.root = self.tree.copy_to(self.new_folder() / "tree", with_git=with_git)
        return other

    def open(self, kind):
        """The one peer of this kind. It is kept for the run: a first snapshot can take minutes."""
        if kind not in self._opened:
            self._opened[kind] = kind(self)
            self._cleanup.callback(self._opened[kind].close)
        return self._opened[kind]

    def peers(self, *kinds):
        return [self.open(kind) for kind in kinds] if self.with_peers else []

    def median(self, one_round, seconds=math.inf):
        """The median of what a round returns, once caches are warm.

        After `seconds`, a few rounds will do: slow work needs fewer to be told from noise.
        """
        for _ in range(WARM_UP_ROUNDS):
            one_round()
        figures, deadline = [], time.monotonic() + seconds
        while len(figures) < (self.rounds if time.monotonic() < deadline else _FEWEST_ROUNDS):
            figures.append(one_round())
        return statistics.median(figures)


@contextmanager
def open_bench(name, rounds, *, with_peers):
    REPOSITORIES.mkdir(parents=True, exist_ok=True)
    with open(REPOSITORIES / f"{name}.lock", "wb") as lock, ExitStack() as cleanup:
        fcntl.flock(lock, fcntl.LOCK_EX)  # runs edit the tree, so they take turns
        # A run that was killed may have left these.
        shutil.rmtree(REPOSITORIES / name / ".jj", ignore_errors=True)
        if (aside := REPOSITORIES / f"{name}.git").exists():
            aside.rename(REPOSITORIES / name / ".git")
        # Beside the tree, since the system's temporary folder may be memory, where syncing is free.
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=CACHE))
        yield Bench(Tree(name), rounds, with_peers, scratch, cleanup)
