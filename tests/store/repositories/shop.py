"""A repository that an agent works in through its hooks, with stock git as the referee."""

import os
import re
import subprocess
from pathlib import Path

from agent_time_machine.server.actions.history import listing
from tests.server.events.dialects import Claude
from tests.store.git.checkouts import Checkout
from tests.store.stock_git import ENVIRONMENT

# On main with three commits, a branch `feat` with two more, and a tag.
HISTORY = """
    git init -qb main {options}; git config maintenance.auto false
    for n in 1 2 3; do seq $n 12 > a; echo $n > f$n; git add .; git commit -qm "main $n"; done
    git tag -am release v1 HEAD~; git checkout -qb feat
    for n in 1 2; do echo $n > g$n; git add .; git commit -qm "feat $n"; done; git checkout -q main
"""


class Shop(Checkout):
    def __init__(self, project, monkeypatch, options="", program="git"):
        super().__init__(project.root, program)
        for name, value in ENVIRONMENT.items():
            monkeypatch.setenv(name, value)
        if program != "git":
            monkeypatch.setenv("PATH", f"{Path(program).parent}{os.pathsep}{ENVIRONMENT['PATH']}")
        self.project, self.agent = project, Claude(project)
        self.by_hand(HISTORY.format(options=options))
        project.snapshot()

    def by_hand(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.folder, check=True, capture_output=True)

    def call(self, command):
        """The id of the snapshot that the call made, if it made one."""
        known = {one["id"] for one in self.snapshots()}
        self.agent.shell(command)
        new = (one for one in self.snapshots() if one["id"] not in known and one["call"])
        return next((one["id"] for one in new), None)

    def snapshots(self):
        return listing.list_snapshots(self.project.ctx, limit=200)["snapshots"]

    def text(self, *arguments):
        return self.git(*arguments).decode()

    def state(self):
        """All that git says of the repository and its files."""
        questions = (
            *(["for-each-ref"], ["stash", "list", "--format=%H %gd %gs"], ["ls-files", "-sv"]),
            *(
                ["status", "--porcelain=v2", "--branch"],
                ["config", "--local", "--list"],
                ["worktree", "list"],
            ),
        )
        said = {question[0]: self.text(*question) for question in questions}
        said["doing"] = re.findall("You .*|.* in progress", self.text("status", "--long"))
        return said | {"config": sorted(said["config"].splitlines()), "files": self.project.files()}

    def collect_garbage(self):
        """The reflogs go first, and the stash's with them unless git is told to spare it."""
        logs = self.text("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
        self.run("reflog", "expire", "--expire=now", "HEAD", *logs.split())
        self.git("gc", "-q", "--prune=now")


def rows(plan):
    steps = (*plan["writes"], *plan["deletes"])
    return {step["path"]: step["note"] for step in steps if step["kind"] == "git"}


def is_whole(plan):
    assert not plan["conflicts"] and not plan["gaps"], plan
    return plan["applied"]
