"""A repository with its pool, and stock git as the referee."""

import errno
import hashlib
import os
import shutil
from pathlib import Path

from agent_time_machine.server.runtime.environment import find_home
from agent_time_machine.store.kept import space
from agent_time_machine.store.kept.collecting import Collector, Patience
from agent_time_machine.store.kept.pool import Pool, pool_key
from agent_time_machine.store.kept.reading import GitObjects
from tests.store.stock_git import git, run_git


class Repo:
    def __init__(self, root, hash_name="sha1"):
        self.root = root
        self.hash_name = hash_name
        self.common = os.fsencode(root / ".git")
        self.objects = root / ".git/objects"
        self.home = find_home(None)
        self.pool = Pool(self.home, pool_key(self.common), 20 if hash_name == "sha1" else 32)
        if not root.exists():
            root.mkdir()
            self.init()

    def git(self, *arguments, stdin=b""):
        return git(self.root, *arguments, stdin=stdin).strip()

    def init(self):
        self.git("init", "-q", "--template=", "-b", "main", f"--object-format={self.hash_name}")

    def start_again(self):
        shutil.rmtree(self.root / ".git")
        self.init()

    def commit(self, files, message="work"):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content)
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def history(self, parents, times=None, branch="main"):
        """One commit for each list of parents' numbers, in a pack. Returns their ids."""
        script = []
        for number, own in enumerate(parents):
            time = times[number] if times else 1_600_000_000 + number
            script.append(f"reset refs/heads/{branch}\ncommit refs/heads/{branch}")
            script.append(f"mark :{number + 1}\ncommitter t <t@example.invalid> {time} +0000")
            script.append(f"data <<E\n{branch} {number}\nE")
            script += [f"{'merge' if at else 'from'} :{one + 1}" for at, one in enumerate(own)]
            script.append(f"M 644 inline d{number % 7}/f{number % 31}\ndata <<E\n{number}\nE\n")
        marks = self.root.parent / "marks"
        options = "fast-import", "--quiet", "--force", f"--export-marks={marks}"
        self.git("-c", "fastimport.unpackLimit=0", *options, stdin="\n".join(script).encode())
        ids = dict(line.split() for line in marks.read_bytes().splitlines())
        return [ids[b":%d" % (number + 1)] for number in range(len(parents))]

    def line(self, length):
        return self.history([[number - 1] if number else [] for number in range(length)])

    def gc(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "-q", "--prune=now")

    def keep(self, **options):
        return self.pool.keep(self.common, **options)

    def missing(self, *needed, **options):
        with self.pool.compared(self.common, needed, **options) as both:
            return both.missing()

    def bring_back(self, *needed, **options):
        self.pool.bring_back(self.common, needed, **options)

    def reader(self):
        return GitObjects(self.pool, self.common)

    def has(self, oid):
        return run_git(self.root, "cat-file", "-e", oid).returncode == 0

    def assert_whole(self, *ids):
        """With a ref on each, `git fsck` has nothing to say."""
        for number, oid in enumerate(ids):
            self.git("update-ref", f"refs/tags/back-{number}", oid)
        done = run_git(self.root, "fsck", "--full", "--strict", "--no-dangling")
        complaints = [line for line in done.stderr.splitlines() if not line.startswith(b"notice")]
        assert (done.returncode, done.stdout, complaints) == (0, b"", [])

    def packs(self):
        return sorted(path.name for path in self.objects.glob("pack/*.pack"))

    def state(self):
        """What may not change while recording."""
        paths = [self.root / ".git", *Path(self.root / ".git").rglob("*")]
        return {
            path: (
                path.stat().st_mode,
                path.stat().st_mtime_ns,
                path.is_file() and path.read_bytes(),
            )
            for path in paths
        }


def add_lfs(repo, content):
    oid = hashlib.sha256(content).hexdigest()
    path = repo.root / f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    return path, pointer.encode()


def forbid_links(monkeypatch):
    """As when the home is on another file system."""

    def refuse(*_, **__):
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr("agent_time_machine.store.platform.linking.reflink", lambda *_: False)


def taken(repo):
    """What counts against the quota."""
    return sum(holdings.size for holdings in space.all_holdings(repo.home))


def collector_of(repo):
    repo.keep(patient=True)
    (holdings,) = (one for one in space.all_holdings(repo.home) if one.pool.path == repo.pool.path)
    collector = Collector(holdings)
    collector.begin()
    return collector


def collect(repo, *needed, patience=None):
    return collector_of(repo).finish(needed, patience or Patience())
