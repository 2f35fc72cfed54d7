"""What other checkpoint tools run at every call, tuned as well as we know how.

A peer, like the product, has `snapshot()`, which returns an id, and `read(id, path)`.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.harness.measure import check, output, timed
from tests.hosts import installs

PROGRAMS = ("git=2.56.0", "jujutsu=0.40.0")


class Peer:
    """Opening one takes its first snapshot, and keeps what that cost in `first_ms`."""

    def __init__(self, bench):
        self.bench = bench
        self.folder = bench.new_folder()
        self.programs = installs.conda(*PROGRAMS)
        self.environment = {
            "HOME": str(self.folder),
            "PATH": os.pathsep.join([str(self.programs / "bin"), os.environ["PATH"]]),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.set_up()
        os.sync()
        bench.tree.warm()
        self.first_ms, self.first = timed(self.snapshot)

    def run(self, *command):
        return output(*command, cwd=self.bench.tree.root, env=self.environment)

    def close(self):
        """Its folder goes when the run ends: deleting many files would slow whoever is next."""


class ShadowGit(Peer):
    name = "shadow git"

    def set_up(self):
        store = self.folder / "store"
        self.environment |= {"GIT_DIR": str(store), "GIT_WORK_TREE": str(self.bench.tree.root)}
        self.run("git", "init", "-q")
        self.run("git", "config", "feature.manyFiles", "true")
        self.run("git", "config", "gc.auto", "0")
        (store / "info" / "exclude").write_text("/.jj/\n.watchman-cookie-*\n")

    def snapshot(self):
        self.run("git", "add", "-A")
        return self.run("git", "write-tree").decode().strip()

    def read(self, snapshot, path):
        return self.run("git", "cat-file", "blob", f"{snapshot}:{path}")

    def checkout(self, snapshot):
        self.run("git", "read-tree", "--reset", "-u", snapshot)


class MonitoredGit(ShadowGit):
    name = "git with fsmonitor"

    def set_up(self):
        super().set_up()
        socket = self.bench.open(Watchman).socket
        stock = self.programs / "share/git-core/templates/hooks/fsmonitor-watchman.sample"
        script = stock.read_text().partition("\n")[2]
        socket = str(socket).replace("/", "\\/")  # the script quotes commands with slashes
        for call in ("watchman -j", "watchman watch ", "watchman clock "):
            script = script.replace(call, call.replace(" ", f" --no-spawn -U {socket} ", 1))
        hook = self.folder / "fsmonitor"
        hook.write_text(f"#!{shutil.which('perl')}\n{script}")
        hook.chmod(0o755)
        self.run("git", "config", "core.fsmonitor", hook)
        self.run("git", "config", "core.fsmonitorHookVersion", "2")

    def check_watching(self):
        # git marks in lower case the files that the monitor has spared it from looking at.
        marks = [line[:1] for line in self.run("git", "ls-files", "-f").splitlines()]
        check(marks.count(b"h") > len(marks) / 2, "git is not using its monitor.")


class Jujutsu(Peer):
    name = "jj with watchman"

    def set_up(self):
        settings = self.folder / "jj.toml"
        settings.write_text(
            'user = { name = "benchmark", email = "benchmark@example.invalid" }\n'
            'fsmonitor.backend = "watchman"\n'
            # With any file over this limit, jj scans instead of asking watchman.
            'snapshot.max-new-file-size = "1GiB"\n'
        )
        socket = self.bench.open(Watchman).socket
        self.environment |= {"JJ_CONFIG": str(settings), "WATCHMAN_SOCK": str(socket)}
        # Like the others, it keeps a store of its own, which it refuses to make beside a `.git`.
        root = self.bench.tree.root
        aside = (root / ".git").rename(root.with_suffix(".git"))
        try:
            self.run("jj", "git", "init", "--no-colocate")
        finally:
            aside.rename(root / ".git")

    def snapshot(self):
        return self.run("jj", "log", "--no-graph", "-r", "@", "-T", "commit_id").decode()

    def read(self, snapshot, path):
        file = f"file:{json.dumps(path)}"
        return self.run("jj", "--ignore-working-copy", "file", "show", "-r", snapshot, file)

    def check_watching(self):
        # jj keeps watchman's clock only if it can go on from there next time.
        saved = (self.bench.tree.root / ".jj/working_copy/tree_state").read_bytes()
        clock = self.bench.open(Watchman).ask("clock", self.bench.tree.root)["clock"]
        check(clock.rpartition(":")[0].encode() in saved, "jj is not using watchman.")

    def close(self):
        (self.bench.tree.root / ".jj").rename(self.folder / "jj")


class Watchman:
    """A watchman of our own that watches the tree, apart from any that the user runs."""

    name = "watchman"

    def __init__(self, bench):
        if not shutil.which("watchman"):
            installs.apt("watchman")
        self._folder = Path(tempfile.mkdtemp())  # a socket's path must be short
        self.socket = self._folder / "socket"
        files = [f"--{kind}file={self._folder / kind}" for kind in ("log", "pid", "state")]
        self._process = subprocess.Popen(
            ["watchman", "--foreground", "--no-save-state", f"--sockname={self.socket}", *files]
        )
        self.pid = self._process.pid
        try:
            for _ in range(200):
                if not self.socket.exists():
                    time.sleep(0.05)
            self.ask("watch", bench.tree.root)
            self.ask("find", bench.tree.root, "none")  # answers once the tree has been crawled
        except BaseException:
            self.close()
            raise

    def ask(self, *words):
        reply = json.loads(
            output("watchman", "--no-spawn", "--no-local", "-U", self.socket, *words)
        )
        check("error" not in reply, f"watchman: {reply.get('error')}")
        return reply

    def close(self):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self._folder)
