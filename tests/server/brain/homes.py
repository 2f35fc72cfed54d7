"""An agent's home, its remote, and dulwich's own reading of that remote as a second opinion."""

import contextlib
import sqlite3

from dulwich.index import commit_tree
from dulwich.object_store import iter_tree_contents
from dulwich.objects import Blob, Commit
from dulwich.repo import Repo

from agent_time_machine.store.remote.commits import PLAIN

SAVED = {
    "SOUL.md": "Be brief.\n",
    "memories/MEMORY.md": "The shop runs on port 8080.\n§\nDeploys are on Fridays.\n",
    "skills/ops/deploy/SKILL.md": "---\nname: deploy\n---\nRead the token from $DEPLOY_TOKEN.\n",
    "cron/jobs.json": '{"jobs": [{"id": "a", "last_run_at": null}], "updated_at": "1"}',
    "scripts/report.sh": "echo report\n",
    "hooks/greet/HOOK.yaml": "events: [session:start]\n",
}
SEALED = {"webhook_subscriptions.json": '{"github": {"secret": "hmac-in-the-clear"}}'}
NEVER = dict.fromkeys(
    [
        *(".env", "auth.json", "processes.json", "pairing/telegram.json", "logs/agent.log"),
        *("sessions/one.json", "cron/output/a.md", "cron/executions.db", "memories/MEMORY.md.lock"),
        *("skills/.usage.json", "skills/.hub/audit.txt", "skills/ops/deploy/.env"),
        *("skills/ops/deploy/__pycache__/a.pyc", "scripts/run.log", "scripts/server.pem"),
    ],
    "must-stay-home",
)
HERMES = SAVED | SEALED | NEVER


def database(path, messages):
    """An open connection in WAL mode, whose newest rows are only in the WAL."""
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS "
        "sessions (id); CREATE TABLE IF NOT EXISTS messages (text); INSERT INTO sessions VALUES (1)"
    )
    connection.executemany("INSERT INTO messages VALUES (?)", [(text,) for text in messages])
    return connection


def messages(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return [text for (text,) in connection.execute("SELECT text FROM messages")]


def commit_files(remote, branch, files, mode=PLAIN):
    """Someone else's commit on top of the branch."""
    with Repo(remote) as repository:
        ref, store = f"refs/heads/{branch}".encode(), repository.object_store
        parents = [repository.refs[ref]] if ref in repository.refs else []
        trees = [repository[parent].tree for parent in parents]
        rows = {e.path: (e.sha, e.mode) for tree in trees for e in iter_tree_contents(store, tree)}
        for name, data in files.items():
            store.add_object(blob := Blob.from_string(data))
            rows[name.encode()] = blob.id, mode
        commit = Commit()
        commit.tree = commit_tree(store, [(path, *row) for path, row in rows.items()])
        commit.parents, commit.message = parents, b"by hand"
        commit.author = commit.committer = b"someone <someone@example.com>"
        commit.author_time = commit.commit_time = commit.author_timezone = 0
        commit.commit_timezone = 0
        store.add_object(commit)
        repository.refs[ref] = commit.id


class Backups:
    def __init__(self, tm, remote, key):
        self._tm, self.remote, self.key = tm, remote, key

    def run(self, *arguments, status=0):
        return self._tm("--json", "brain", *map(str, arguments), status=status).json

    def fails(self, *arguments):
        return self.run(*arguments, status=1)["error"]

    def restore(self, into, *arguments, status=0):
        options = ["--dir", into, "--identity", self.key, *arguments]
        return self.run("restore", self.remote, *options, status=status)

    def branches(self):
        with Repo(self.remote) as repository:
            return {k.decode(): v for k, v in repository.refs.as_dict(b"refs/heads").items()}

    def history(self, branch="main"):
        with Repo(self.remote) as repository:
            return [step.commit.id for step in repository.get_walker([self.branches()[branch]])]

    def files(self, branch="main"):
        with Repo(self.remote) as repository:
            tree = repository[self.branches()[branch]].tree
            entries = iter_tree_contents(repository.object_store, tree)
            return {entry.path.decode(): repository[entry.sha].data for entry in entries}
