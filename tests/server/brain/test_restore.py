import os
import shlex
import shutil
import subprocess
import sys

import pytest

from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.platform import locking
from tests import needs
from tests.project import Project, picture
from tests.server.brain.homes import SAVED, SEALED, commit_files, database, messages


@pytest.fixture
def saved(backups, hermes):
    database(hermes.root / "state.db", ["saved"]).close()
    backups.run("backup")
    backups.run("sessions")
    return backups


def test_a_new_machine_sees_the_plan_first_and_then_goes_on_backing_up(saved, tmp_path):
    new, elsewhere = tmp_path / "new", ["--home", tmp_path / "new-tm"]

    preview = saved.restore(new, "--sessions", *elsewhere, status=3)
    assert not new.exists() and not (tmp_path / "new-tm").exists()
    done = saved.restore(new, "--sessions", *elsewhere, "--yes")

    assert done["applied"] and done["writes"] == preview["writes"]
    assert messages(new / "state.db") == ["saved"]
    with Project(new) as home:
        assert {k: v for k, v in home.files().items() if k != "state.db"} == SAVED | SEALED
        home.write({"SOUL.md": "Moved.\n"})
    assert os.access(new / "scripts/report.sh", os.X_OK)
    assert needs.may_have_mode(new / "webhook_subscriptions.json", 0o600)
    options = ["--dir", new, "--remote", saved.remote, "--identity", saved.key, "--yes"]
    assert saved.run("init", *elsewhere, *options)["warnings"] == []
    saved.run("backup", *elsewhere)
    assert len(saved.history()) == 2


def test_what_a_restore_replaces_is_kept(saved, hermes, tmp_path):
    live = database(tmp_path / "state.db", ["only in the WAL"])
    for name in ("state.db", "state.db-wal", "state.db-shm"):  # As a killed agent leaves them.
        shutil.copy(tmp_path / name, hermes.root)
    live.close()
    hermes.write({"SOUL.md": "Newer.\n", "webhook_subscriptions.json": "{}", "memories/a.md": "a"})
    theirs = [f"--take-theirs={path}" for path in ("SOUL.md", "state.db", *SEALED)]

    saved.run("restore", saved.remote, "--sessions", "--yes", *theirs)

    (aside,) = hermes.root.glob("before-restore-*")
    assert sorted(os.listdir(aside)) == [
        *("state.db", "state.db-shm", "state.db-wal", "webhook_subscriptions.json")
    ]
    assert messages(aside / "state.db") == ["only in the WAL"]
    assert messages(hermes.root / "state.db") == ["saved"]
    assert hermes.files().items() >= (SAVED | SEALED | {"memories/a.md": "a"}).items()
    hermes.redo()
    assert hermes.files()["SOUL.md"] == "Newer.\n"


def test_a_database_is_replaced_only_by_one_that_has_all_its_messages(saved, hermes, tmp_path):
    new = tmp_path / "new"
    saved.restore(new, "--sessions", "--yes")
    database(hermes.root / "state.db", ["later"]).close()
    saved.run("sessions")
    saved.restore(new, "--sessions", "--yes")
    assert messages(new / "state.db") == ["saved", "later"]
    database(new / "state.db", ["only here"]).close()

    done = saved.restore(new, "--sessions", "--yes", status=4)
    saved.restore(new, "--sessions", "--yes", "--keep-mine", ".")

    assert [one["path"] for one in done["conflicts"]] == ["state.db"]
    assert messages(new / "state.db") == ["saved", "later", "only here"]
    (new / "state.db").write_bytes(b"damaged" * 100)
    saved.restore(new, "--sessions", "--yes")
    assert messages(new / "state.db") == ["saved", "later"]


def test_a_wrong_key_or_a_damaged_archive_writes_nothing(saved, hermes, tmp_path):
    hermes.write({"SOUL.md": "Newer.\n"})
    before = picture(hermes.root)
    Key.new().save(tmp_path / "wrong")
    restore = ["restore", saved.remote, "--sessions", "--yes"]

    assert saved.fails(*restore, "--identity", tmp_path / "wrong")["kind"] == "wrong-key"
    cut = saved.files("snapshots")["sessions/state.db.zst.age"][:-5]
    commit_files(saved.remote, "snapshots", {"sessions/state.db.zst.age": cut})
    assert saved.fails(*restore)["kind"] == "damaged"

    assert picture(hermes.root) == before


def test_without_a_key_the_plain_files_come_back_and_the_rest_is_named(saved, tmp_path):
    saved.key.unlink()

    done = saved.run("restore", saved.remote, "--dir", tmp_path / "new", "--yes", status=4)

    assert [one["path"] for one in done["conflicts"]] == [*SEALED]
    assert {step["path"] for step in done["writes"]} == SAVED.keys()


def test_it_refuses_while_the_agent_runs(saved, hermes):
    restore = ["restore", saved.remote, "--yes"]
    with open(hermes.root / "gateway.lock", "w") as lock:
        locking.lock(lock.fileno())
        assert "gateway.lock is in use" in saved.fails(*restore)["message"]
    idle = "import sqlite3; c = sqlite3.connect('state.db'); c.execute('SELECT * FROM messages'); "
    command = [sys.executable, "-c", idle + "input('open')"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=hermes.root, **pipes) as agent:
        agent.stdout.read(4)
        assert "state.db is in use" in saved.fails(*restore)["message"]
        agent.communicate(b"\n")

    assert saved.run(*restore)["applied"]


def test_a_remote_cannot_plant_credentials_or_links_or_write_through_one(saved, tmp_path):
    planted = [".env", "config.yaml", "skills/a/auth.json", "skills/a/.git/config", "plugins/a.py"]
    commit_files(saved.remote, "main", dict.fromkeys(planted, b"planted"))
    commit_files(saved.remote, "main", {"memories/link": b"../.env"}, mode=0o120000)
    (outside := tmp_path / "outside").mkdir()
    (new := tmp_path / "new").mkdir()
    (new / "scripts").symlink_to(outside)

    done = saved.restore(new, "--yes", status=4)

    assert [(one["path"], one["kind"], one["reason"]) for one in done["conflicts"]] == [
        ("scripts/report.sh", "other", "a symlink stands at scripts")
    ]
    files = {name for name, seen in picture(new).items() if seen[0] != "folder"}
    assert files == SAVED.keys() - {"scripts/report.sh"} | {"scripts", *SEALED}
    commit_files(saved.remote, "main", {"skills/../../outside/escaped": b"planted"})
    assert saved.restore(new, "--yes", status=1)["error"]["kind"] == "damaged"
    assert os.listdir(outside) == []


def test_a_file_edited_while_the_question_is_open_is_not_overwritten(saved, hermes, terminal):
    commit_files(saved.remote, "main", {"SOUL.md": b"From elsewhere.\n"})
    with terminal("brain", "restore", str(saved.remote)) as session:
        session.answer("Apply?", "")
        hermes.write({"SOUL.md": "Newest.\n"})
        session.answer("[N]o:", "y\n")

        assert session.finish() == 3
    assert hermes.files()["SOUL.md"] == "Newest.\n"


def test_a_backup_of_a_wiped_home_says_how_to_get_the_files_back(saved, hermes):
    hermes.write(dict.fromkeys(SAVED) | {"SOUL.md": "The default.\n"})

    (warning,) = saved.run("backup")["warnings"]
    saved.run(*shlex.split(warning.split("`")[1])[2:], "--yes")

    assert hermes.files().items() >= SAVED.items()
    assert saved.run("backup")["pushed"] and len(saved.history()) == 3
    assert "not a commit" in saved.fails("restore", saved.remote, "--at", "0000000")["message"]
