"""What a benchmark is handed: one tree, and the peers on it."""

import copy
import fcntl
import shutil
import statistics
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness.trees import CACHE, Tree

WARM_UP_ROUNDS = 3


class Bench:
    def __init__(self, tree, rounds, with_peers, scratch, cleanup):
        self.tree = tree
        self._rounds = rounds
        self._with_peers = with_peers
        self._scratch = scratch
        self._cleanup = cleanup
        self._opened = {}

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def on_a_copy(self):
        """The same bench, with a tree that no other recorder watches."""
        other = copy.copy(self)
        other.tree = copy.copy(self.tree)
        other.tree.root = shutil.copytree(self.tree.root, self.new_folder() / "tree", symlinks=True)
        return other

    def open(self, kind):
        """The one peer of this kind. It is kept for the run: a first snapshot can take minutes."""
        if kind not in self._opened:
            self._opened[kind] = kind(self)
            self._cleanup.callback(self._opened[kind].close)
        return self._opened[kind]

    def peers(self, *kinds):
        return [self.open(kind) for kind in kinds] if self._with_peers else []

    def median(self, one_round):
        """The median of what a round returns, once caches are warm."""
        figures = [one_round() for _ in range(WARM_UP_ROUNDS + self._rounds)]
        return statistics.median(figures[WARM_UP_ROUNDS:])


@contextmanager
def open_bench(name, rounds, *, with_peers):
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "wb") as lock, ExitStack() as cleanup:
        fcntl.flock(lock, fcntl.LOCK_EX)  # runs edit the tree, so they take turns
        shutil.rmtree(CACHE / name / ".jj", ignore_errors=True)  # left by a run that was killed
        # Beside the tree, since the system's temporary folder may be memory, where syncing is free.
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=CACHE))
        yield Bench(Tree(name), rounds, with_peers, scratch, cleanup)
