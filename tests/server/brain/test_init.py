import json
import subprocess

import pytest
from dulwich.repo import Repo

from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.remote.remotes import read_token
from tests.project import picture
from tests.server.brain.homes import Backups, commit_files, database
from tests.shortcuts import copy_scanner_rules
from tests.store.remote.planted import keys

TOKEN = keys()["api key in the shell"][1]


@pytest.fixture
def fresh(hermes, tm, tmp_path):
    return Backups(tm, tmp_path / "remote.git", tmp_path / "key")


def test_nothing_is_set_up_until_a_person_vouches_for_the_key(fresh, terminal, hermes):
    key = hermes.home.config_home / "time-machine/brain.key"
    assert not fresh.run("init", "--remote", fresh.remote, status=3)["applied"]
    assert not key.exists()

    for answer, status in (("\n", 3), ("y\n", 0)):
        assert (
            not fresh.remote.exists() and "No backup is set up" in fresh.fails("backup")["message"]
        )
        with terminal("brain", "init", "--remote", str(fresh.remote)) as session:
            session.answer("kept off this machine?", answer)
            assert session.finish() == status

    assert fresh.run("status")["recipients"] == Key.load(key).recipients


@pytest.mark.parametrize("option", ["--token-file", "--identity", "--home", "--remote"])
def test_nothing_that_governs_the_backup_may_lie_where_the_agent_edits(fresh, hermes, option):
    error = fresh.fails("init", "--remote", fresh.remote, option, hermes.root / "inside", "--yes")

    assert "which the agent edits" in error["message"] and not (hermes.root / "inside").exists()


@pytest.mark.parametrize(
    "address",
    [
        f"https://me:{TOKEN}@127.0.0.1:1/a.git",
        f"https://{TOKEN}@127.0.0.1:1/a.git",
        f"https://127.0.0.1:1/a.git?token={TOKEN}",
        f"https://me:{TOKEN}@127.0.0.1:port/a.git",
        "ext::false",
        "ftp://127.0.0.1:1/a.git",
        "-oOption:a",
        "",
    ],
)
def test_an_unusable_address_is_refused_and_not_repeated(fresh, address):
    error = fresh.fails("init", f"--remote={address}", "--yes")

    assert error["kind"] == "bad-input" and TOKEN not in str(error)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda fields: json.dumps(fields)[:-1] + ",}", "line 1"),
        (lambda fields: json.dumps(fields | {"agent": "Hermes"}), "`agent` must be one of hermes"),
        (lambda fields: json.dumps(fields | {"dir": "~/.hermes"}), "`dir` must be an absolute"),
        (lambda fields: json.dumps(fields | {"recipients": "age1"}), "`recipients` must be a list"),
    ],
)
def test_a_policy_that_was_edited_wrongly_is_refused_with_the_cause(backups, hermes, edit, cause):
    (policy,) = hermes.home.path.glob("brains/*/policy.json")
    policy.write_text(edit(json.loads(policy.read_bytes())))

    assert cause in backups.fails("backup")["message"]


def test_a_checkout_is_never_written_to(backups, tmp_path):
    Repo.init(tmp_path / "work", mkdir=True).close()
    before = picture(tmp_path / "work")
    for place in ("work", "work/.git"):
        backups.run("init", "--remote", tmp_path / place)
        assert "is a checkout" in backups.fails("backup")["message"]

    assert picture(tmp_path / "work") == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_works_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "token").write_bytes(f" {TOKEN}\r\n".encode(encoding))

    assert read_token(tmp_path / "token") == TOKEN


def test_the_printed_cron_line_runs_both_backups_even_if_the_first_fails(
    backups, hermes, monkeypatch, scanner_rules
):
    copy_scanner_rules(scanner_rules, hermes.home)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    database(hermes.root / "state.db", ["hello"]).close()
    commit_files(backups.remote, "main", {"SOUL.md": b"From elsewhere."})
    scheduled = backups.run("schedule")
    command = scheduled["cron_line"].split(maxsplit=5)[5]
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(hermes.home.user_home), "TM_RECORDER": "0"}

    done = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, text=True)

    assert (done.returncode, done.stdout, scheduled["scheduled"]) == (1, "", False)
    assert "diverged" in done.stderr and "snapshots" in backups.branches()


def test_a_project_is_never_turned_into_an_agent_s_home_by_a_slip(fresh, project, tmp_path):
    project.snapshot({"app.py": "one"})
    (unrecorded := tmp_path / "other").mkdir()

    error = fresh.fails("init", "--remote", fresh.remote, "--dir", project.root, "--yes")
    fresh.run("log", "-C", project.root)
    fresh.run("log", "--dir", unrecorded)

    assert "recorded as a project" in error["message"]
    assert not any(map(project.home.registry.brain_at, (project.root, unrecorded)))
