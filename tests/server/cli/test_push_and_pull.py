import json
import os
import shlex
import shutil
import subprocess

import pytest
from dulwich.repo import Repo

from agent_time_machine.server.actions import plans, vault
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.objects.commits import commit_text
from agent_time_machine.store.objects.database import BLOB, COMMIT, TREE
from agent_time_machine.store.remote.folder import FolderRemote
from agent_time_machine.store.remote.packs import OutgoingObject
from agent_time_machine.store.remote.remotes import RefUpdate
from tests.project import Project, picture
from tests.store.remote.planted import keys

SHOP = {".gitignore": "data/\n", "app.py": "one\n", "docs/a.md": "a\n"}
PRIVATE = {"data/dev.db": "private rows", ".env": "private=1"}


@pytest.fixture
def remote(tmp_path):
    return str(tmp_path / "remote.git")


@pytest.fixture
def laptop(tmp_path, tm):
    """Another machine: a folder that was never recorded, and a home of its own."""
    with Project(tmp_path / "laptop", home=tmp_path / "laptop-tm") as made:

        def run(*arguments, at=made.root, status=0):
            place = ["--home", str(made.home.path), "-C", str(at)]
            return tm("--json", *place, *map(str, arguments), status=status).json

        made.run = run
        yield made


def everything_on(remote):
    with Repo(remote) as repository:
        return b"".join(repository[oid].as_raw_string() for oid in repository.object_store)


def test_work_in_a_sandbox_is_inspected_and_restored_elsewhere(project, tm, remote, laptop):
    vault.init(project.ctx)
    project.snapshot(SHOP | PRIVATE)
    project.prompt("add the tax")
    change = project.edit({"app.py": "two\n", "bin/run": "#!/bin/sh\n"})
    (project.root / "bin/run").chmod(0o755)
    (project.root / "latest").symlink_to("app.py")
    tm("push", remote)
    laptop.write({"app.py": "mine\n", "stray.txt": "x", "data/dev.db": "mine", ".env": "mine"})

    (pulled,) = laptop.run("pull", remote)["timelines"]

    assert not laptop.ctx.recorded
    there = laptop.run("list", at=pulled["path"])["snapshots"]
    assert [one["id"] for one in there] == [s["id"] for s in tm("--json", "list").json["snapshots"]]
    assert (there[1]["id"], there[1]["prompt"], there[1]["tool"]) == (change, "add the tax", "Edit")
    assert laptop.run("blame", "app.py", at=pulled["path"])["lines"][0]["id"] == change
    assert not any(sign in everything_on(remote) for sign in (b"private", b"age-encryption"))
    laptop.run("restore", pulled["latest"], "--yes")
    kept = {"data/dev.db": "mine", ".env": "mine"}
    assert laptop.files() == project.files() | kept
    assert os.readlink(laptop.root / "latest") == "app.py"
    assert os.access(laptop.root / "bin/run", os.X_OK)
    laptop.redo()
    assert laptop.files() == {"app.py": "mine\n", "stray.txt": "x"} | kept
    checked = laptop.run("doctor")
    assert checked["ok"] and not any("read-only" in each for each in checked["warnings"])


def test_a_pulled_timeline_is_read_only_but_can_be_copied_out(
    project, tm, remote, laptop, tmp_path
):
    first = project.snapshot(SHOP)
    tm("push", remote)
    path = laptop.run("pull", remote)["timelines"][0]["path"]

    for command in (["snapshot"], ["undo", "--yes"], ["restore", first, "--yes"]):
        assert "read-only" in laptop.run(*command, at=path, status=1)["error"]["message"]
    laptop.run("restore", first, "--to", tmp_path / "one", "--yes", at=path)
    laptop.run("restore", first[:5], "--to", tmp_path / "two", "--yes")

    assert picture(tmp_path / "one") == picture(tmp_path / "two") == picture(project.root)
    assert os.listdir(path) == [] and not laptop.ctx.recorded
    laptop.snapshot()
    with pytest.raises(TimeMachineError):  # A model cannot reach out of its workspace.
        plans.restore(laptop.ctx, first)


def test_later_pushes_and_pulls_carry_only_what_is_new(project, tm, remote, laptop):
    project.snapshot(SHOP | {"large.bin": os.urandom(200_000).hex()})
    tm("push", remote)
    laptop.run("pull", remote)
    assert tm("--json", "push", remote).json["snapshot_count"] == 0
    project.snapshot(label="works")
    project.edit({"app.py": "two\n"})

    tm("push", remote)
    (pulled,) = laptop.run("pull", remote)["timelines"]

    packs = [path for path in os.scandir(f"{remote}/objects/pack") if path.name.endswith(".pack")]
    assert min(pack.stat().st_size for pack in packs) < 3000
    assert pulled["snapshot_count"] == 1
    assert [s["labels"] for s in laptop.run("list", at=pulled["path"])["snapshots"]] == [
        [],
        ["works"],
    ]
    if shutil.which("git"):
        subprocess.run(["git", "-C", remote, "fsck", "--strict"], check=True, capture_output=True)


@pytest.mark.parametrize("remedy", [["forget", "pay.py", "--yes"], ["exclude", "pay.py"]])
def test_a_secret_anywhere_in_the_history_stops_the_push(project, tm, remote, remedy):
    line, secret = keys()["stripe"]
    leak = project.snapshot(SHOP | {"pay.py": f"import os\n{line}\n"})
    project.snapshot({"pay.py": "import os\n"})

    error = tm("--json", "push", remote, status=1).json["error"]

    assert "pay.py:2 (" in error["message"] and leak in error["message"]
    assert secret not in str(error) and everything_on(remote) == b""
    tm(*remedy)
    tm("push", remote)
    assert secret.encode() not in everything_on(remote)


def test_one_refusal_names_every_fixture_and_its_command_lets_the_push_through(project, tm, remote):
    line, secret = keys()["stripe"]
    twins = {f"{name}/fixtures/my keys.py": f"{line}\n{line}\n" for name in ("api", "web")}
    project.snapshot(SHOP | twins | {"old.py": line, "-x.py": line})
    project.snapshot({"old.py": None, "-x.py": f"# moved down\n{line}"})

    error = tm("--json", "push", remote, status=1).json["error"]

    assert [error["message"].count(f"{path}:") for path in (*twins, "old.py", "-x.py")] == [1] * 4
    for command in error["hint"].split("`")[1].split(" && "):
        tm(*shlex.split(command)[1:], *["--yes"] * (" forget " in command))
    tm("push", remote)
    assert secret.encode() not in everything_on(remote)
    assert twins.keys() <= project.files().keys()


def test_a_secret_in_a_prompt_and_a_file_that_is_ignored_later_stay_home(project, tm, remote):
    line, secret = keys()["github"]
    project.snapshot({"app.py": "one", "notes.txt": "private"})
    project.prompt(line)
    project.edit({".gitignore": "notes.txt\n"})
    project.edit({"app.py": "two"}, session=line)  # Redaction reads no id, and the push does.

    assert "stayed home" in tm("--json", "push", remote).json["warnings"][0]
    assert not any(sign in everything_on(remote) for sign in (secret.encode(), b"private"))


def test_a_cloned_sandbox_does_not_write_over_its_twin(project, tm, remote, tmp_path):
    project.snapshot(SHOP)
    tm("push", remote)
    shutil.copytree(project.home.path, tmp_path / "twin")
    project.snapshot({"app.py": "one way\n"})
    first = tm("--json", "push", remote).json

    project.write({"app.py": "another\n"})
    second = tm("--json", "--home", str(tmp_path / "twin"), "push", remote).json

    assert FolderRemote(remote, create=False).branches() == {
        one["branch"]: bytes.fromhex(one["commit"]) for one in (first, second)
    }
    assert first["branch"] != second["branch"]


class Forged:
    """A timeline written by hand, with whatever a remote might hold."""

    def __init__(self, remote):
        self.remote, self.parcels = FolderRemote(remote, create=True), []

    def add(self, kind, data):
        self.parcels.append(OutgoingObject.of(kind, data))
        return self.parcels[-1].oid

    def tree(self, *rows):
        return self.add(TREE, b"".join(b"%s %s\0%s" % row for row in rows))

    def file(self, name, data=b"planted", mode=b"100644"):
        return mode, name, self.add(BLOB, data)

    def folder(self, name, *rows):
        return b"40000", name, self.tree(*rows)

    def send(self, *rows, meta=(), **fields):
        state = self.tree(self.folder(b"files", *rows), self.folder(b"meta", *meta))
        record = {"id": "ggggg222", "seq": 1, "time": 1, "cause": "manual"}
        record |= {"before": state.hex(), "after": state.hex()} | fields
        tip = self.add(COMMIT, commit_text(state, b"", 1, f"manual\n\n{json.dumps(record)}"))
        self.remote.push({"time-machine/forged": RefUpdate(b"", tip)}, self.parcels)


def test_a_pull_writes_nothing_outside_the_workspace_or_into_git(remote, laptop, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    laptop.write({".git/config": "mine"})
    (laptop.root / "link").symlink_to(outside)
    forged = Forged(remote)
    config = forged.file(b"config")
    spellings = [b".git", b".GIT", b"%tm%%2egit", b".git ", b"git~1", b".g\xe2\x80\x8cit", b".hg"]
    forged.send(
        *(forged.folder(name, config) for name in spellings),
        forged.folder(b"link", config),
        forged.folder(b"sub", forged.file(b".git", b"gitdir: /")),
        forged.file(b".env"),
        forged.file(b"tool"),
        meta=[forged.file(b"%tm%", b'{"tool": {"mode": "6777"}}')],
    )

    latest = laptop.run("pull", remote)["timelines"][0]["latest"]
    laptop.run("restore", latest, "--yes", "--force", status=4)

    assert os.listdir(outside) == []
    assert {name: seen[1:] for name, seen in picture(laptop.root).items() if seen[0] == "file"} == {
        ".git/config": (0o644, b"mine"),
        "link/config": (0o644, b"planted"),
        "tool": (0o775, b"planted"),
    }


CALL = dict.fromkeys(("id", "agent", "session", "turn", "prompt", "tool", "cwd"), "x")
CALL |= {"effect": "shell", "named": []}


def doubling(forged):
    row = forged.file(b"a")
    for _ in range(40):
        row = forged.folder(b"a", row, (row[0], b"b", row[2]))
    return row


@pytest.mark.parametrize(
    "forge",
    [
        lambda f: f.send(f.folder(b"..", f.file(b"escaped"))),
        lambda f: f.send(f.file(b"../escaped")),
        lambda f: f.send(f.file(b"%tm%%2e%2e%2fescaped")),
        lambda f: f.send((b"100644", b"missing", bytes(range(20)))),
        lambda f: f.send(doubling(f)),
        lambda f: f.send(f.file(b"a"), id="../../ref"),
        lambda f: f.send(f.file(b"a"), seq="one"),
        lambda f: f.send(f.file(b"a"), time=float("nan")),
        lambda f: f.send(f.file(b"a"), title={"not": "text"}),
        lambda f: f.send(f.file(b"a"), call={"effect": "shell", "cwd": "", "named": [1]}),
        lambda f: f.send(f.file(b"a"), call=CALL | {"verdict": "<b>green</b>"}),
    ],
)
def test_a_malformed_timeline_is_refused_and_leaves_nothing(remote, laptop, forge):
    forge(Forged(remote))

    assert laptop.run("pull", remote, status=1)["error"]["kind"] == "damaged"
    assert laptop.run("workspaces")["workspaces"] == []
