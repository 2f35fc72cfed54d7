"""Credentials come back with default settings, and the vault's key looks after itself."""

import subprocess
import sys

import pytest

from agent_time_machine.server.actions import vault
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.paths import slashed
from tests import needs
from tests.project import TM, Project
from tests.server.events.dialects import Claude, bash

START = {
    ".gitignore": ".env\n*.key\n",
    ".env": "PASSWORD=correct-horse\n",
    ".env.example": "PASSWORD=\n",
    "config/server.key": "battery staple\n",
    "config/app.toml": "",
}


@pytest.fixture
def key(project):
    return project.home.user_home / ".config/time-machine/vault.key"


@pytest.mark.parametrize("command", ["rm .env", "cp .env.example .env", "git clean -fdX"])
def test_a_bare_undo_brings_them_back_with_no_earlier_step(claude, any_project, command):
    any_project.write(START)
    bash("git init -q && git add -A", any_project.root)
    claude.shell(command)
    assert any_project.files() != START

    any_project.tm("undo", "--yes")

    assert any_project.files() == START
    stored = (path.read_bytes() for path in any_project.home.path.rglob("*") if path.is_file())
    assert not any(b"horse" in data or b"AGE-SECRET" in data for data in stored)


def test_the_key_is_made_at_first_need_and_the_status_says_where(project, key):
    project.snapshot({"app.py": ""})
    assert not key.parent.exists()
    assert "the key will be made in ~/.config/time-machine/vault.key" in slashed(
        project.tm("status").stdout
    )

    project.snapshot(START)

    assert needs.may_have_mode(key, 0o600) and [*key.parent.iterdir()] == [key]
    assert project.json("status")["vault"] == {"enabled": True, "key": str(key), "key_exists": True}


def test_with_the_vault_off_they_are_gaps_and_no_key_is_made(project, key):
    project.configure("vault = false")
    project.snapshot(START)

    state = project.json("status")

    assert [gap["reason"] for gap in state["gaps"]] == ["credential"] * 2
    assert not (key.exists() or state["warnings"] or state["vault"]["enabled"])
    vault.init(project.ctx)
    assert project.json("status")["gaps"] == []


def test_where_no_key_can_be_made_they_are_gaps_and_the_person_is_told(project, tmp_path):
    (project.home.user_home / ".config").write_text("not a folder")
    project.write(START)
    claude = Claude(project)

    claude.prompt("go")
    claude.shell("touch a")

    (told,) = [reply["systemMessage"] for reply in claude.replies]
    assert "are not being saved" in told and ".config" in told
    assert "are not being saved" in project.json("status")["warnings"][0]
    vault.init(project.ctx, str(tmp_path / "key"))
    assert project.json("status")["warnings"] == project.json("status")["gaps"] == []


def test_a_lost_key_is_replaced_and_what_is_there_is_sealed_again(claude, any_project, key):
    any_project.snapshot(START | {"tidy.sh": "rm .env"})
    key.unlink()

    claude.shell("sh tidy.sh")
    any_project.undo()

    assert any_project.files()[".env"] == START[".env"]
    assert "key was gone" in claude.replies[0]["systemMessage"]


def test_a_terminal_with_another_config_folder_finds_the_key(project, monkeypatch, tmp_path):
    project.snapshot(START)
    project.edit({".env": None})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))

    project.tm("undo", "--yes")

    assert project.files() == START


def test_choosing_a_key_later_keeps_the_past_open(project, tmp_path):
    first = project.snapshot(START)
    vault.init(project.ctx, str(tmp_path / "chosen.key"))
    project.snapshot({".env": "rotated"})

    project.restore(first, paths=[".env"])

    assert project.files() == START


def test_keys_that_the_settings_name_are_kept_and_no_other_is_made(project, key):
    project.configure(f'vault_recipients = ["{Key.new().recipients[0]}"]')
    project.snapshot(START)

    state = project.json("status")

    assert (state["gaps"], state["vault"]["key"], key.exists()) == ([], None, False)


@pytest.mark.slow
def test_processes_that_race_for_the_key_all_use_the_one_that_stays(tmp_path):
    projects = [Project(tmp_path / f"p{n}", home=tmp_path / f"home{n % 2}") for n in range(6)]
    for each in projects:
        each.write(START)
    started = [
        subprocess.Popen([*TM, "--home", each.home.path, "snapshot"], cwd=each.root)
        for each in projects
    ]
    assert [process.wait() for process in started] == [0] * 6

    for each in projects:
        with each:
            each.write({".env": None})
            each.restore("last")
            assert each.files() == START


@pytest.mark.slow
@pytest.mark.parametrize("syncs", range(1, 8))
def test_a_kill_while_the_key_is_made_leaves_a_whole_key_or_none(project, syncs):
    project.snapshot({"config/app.toml": ""})
    project.write(START)
    dying = f"""if True:
        import itertools, os, runpy
        count = itertools.count(1)
        os.fsync = lambda fd: next(count) == {syncs} and os._exit(9)
        runpy.run_module("agent_time_machine.server", run_name="__main__")"""
    assert subprocess.run([sys.executable, "-c", dying, "snapshot"], cwd=project.root).returncode

    project.edit({".env": None})
    project.undo()

    assert project.files() == START
