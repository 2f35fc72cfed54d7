"""Code that runs inside the real Hermes Agent, and its built-in checkpoints as a peer.

peers = bench.peers(ShadowGit, *checkpoints(bench))
"""

import json
import subprocess

from benchmarks.harness.measure import check
from benchmarks.harness.peers import Peer
from tests.hosts.hermes import install
from tests.hosts.network import loopback_only

_MOST_FILES = 50_000
_CHECKPOINTS = """
import os, sys
from tools import checkpoint_manager as built_in
root = os.getcwd()
manager = built_in.CheckpointManager(enabled=True, max_snapshots=10**6, max_total_size_mb=0)
newest = built_in._store_path() / built_in._ref_name(built_in._project_hash(root))
def answer(_):
    manager.new_turn()
    manager.ensure_checkpoint(root)
    return newest.read_text().strip()
"""
_ANSWERING = """
import json, sys
print(json.dumps("ready"), flush=True)
for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
"""


class Inside:
    """Hermes' own interpreter, with no network, kept warm. `code` defines `answer(question)`."""

    def __init__(self, code, environment, cwd):
        command = [install() / "python", "-P", "-c", code + _ANSWERING]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with loopback_only():
            self._process = subprocess.Popen(command, cwd=cwd, env=environment, text=True, **pipes)
        self._reply()

    def ask(self, question=None):
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return self._reply()

    def close(self):
        self._process.communicate()

    def _reply(self):
        line = self._process.stdout.readline()
        check(line, "Hermes ended without an answer.")
        return json.loads(line)


class HermesCheckpoints(Peer):
    """With its limits on number and size lifted, which spares it the pruning that they cost."""

    name = "Hermes' built-in checkpoints"

    def set_up(self):
        self.environment["HERMES_HOME"] = str(self.folder)
        self._hermes = Inside(_CHECKPOINTS, self.environment, self.bench.tree.root)

    def snapshot(self):
        return self._hermes.ask()

    def read(self, snapshot, path):
        store = self.folder / "checkpoints" / "store"
        return self.run("git", "--git-dir", store, "cat-file", "blob", f"{snapshot}:{path}")

    def close(self):
        self._hermes.close()
        super().close()


def checkpoints(bench):
    """The peer's kind, or none for a tree so large that Hermes takes no checkpoint of it."""
    return [HermesCheckpoints] if len(bench.tree.files) <= _MOST_FILES else []
