"""Repositories made by stock git, and what it says of them."""

import os
import subprocess

from agent_time_machine.store.git.refs import LogEntry
from agent_time_machine.store.git.refs_model import ROOT_REFS
from agent_time_machine.store.git.repository import Repository
from tests.store.stock_git import ENVIRONMENT


class Checkout:
    def __init__(self, folder, program="git"):
        self.folder, self.program = folder, program

    @classmethod
    def create(cls, folder, *options, program="git"):
        """On main, with two commits: `first` and `second`."""
        folder.mkdir()
        made = cls(folder, program)
        made.git("init", "-qb", "main", *options)
        made.git("config", "maintenance.auto", "false")
        made.first, made.second = made.commit("a"), made.commit("b")
        return made

    @property
    def repository(self):
        return Repository.at(bytes(self.folder))

    def run(self, *arguments, stdin=b"", **variables):
        command, environment = [self.program, *arguments], ENVIRONMENT | variables
        return subprocess.run(
            command, cwd=self.folder, env=environment, input=stdin, capture_output=True
        )

    def git(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.removesuffix(b"\n")

    def write(self, *names, text="text"):
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, *names, text="text"):
        self.write(*names, text=text)
        self.git("add", ".")
        self.git("commit", "-qm", "work")
        return self.git("rev-parse", "HEAD")

    def worktree(self, name):
        self.git("worktree", "add", "-q", f"../{name}")
        return Checkout(self.folder.parent / name, self.program)

    def refs(self):
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        lines = [line.split(b" ") for line in listed.splitlines()]
        refs = {name: b"ref: " + target if target else oid for name, oid, target in lines}
        ids = self.git("cat-file", "--batch-check=%(objectname)", stdin=b"\n".join(ROOT_REFS))
        refs |= {
            n: oid for n, oid in zip(ROOT_REFS, ids.split(b"\n"), strict=True) if b" " not in oid
        }
        if branch := self.run("symbolic-ref", "--no-recurse", "HEAD").stdout.strip():
            refs[b"HEAD"] = b"ref: " + branch
        return refs

    def log(self, name):
        """Git does not show the old ids, so they are None."""
        fields = "--format=%H%x00%gn <%ge>%x00%gD%x00%gs"
        entries = []
        for line in self.git("log", "-g", "--date=raw", fields, name, "--").splitlines():
            new, who, selector, message = line.split(b"\0")
            seconds, zone = selector.rpartition(b"{")[2][:-1].split()
            entries.insert(0, LogEntry(None, new, who, int(seconds), zone, message))
        return entries

    def git_files(self):
        top = self.repository.common_dir
        paths = [folder + b"/" + name for folder, _, names in os.walk(top) for name in names]
        return {path: (os.stat(path).st_ino, os.stat(path).st_mtime_ns) for path in paths}

    def assert_sound(self):
        checked = self.run("fsck", "--strict", "--no-dangling", "--no-progress")
        assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")
        assert not [path for path in self.git_files() if path.endswith(b".lock")]
