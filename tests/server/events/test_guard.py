"""With `guard = "ask"`, the person decides on what could not be undone, and on nothing else."""

import json
import time

import pytest

from agent_time_machine.server.events import guarding
from agent_time_machine.store.scanning import rescue
from tests.server.events.dialects import (
    Claude,
    Cline,
    Codex,
    Cursor,
    Droid,
    Gemini,
    OpenCode1,
    OpenCode2,
    bash,
)

START = {
    ".gitignore": "build\nnode_modules\n.env\n*.iso\n",
    ".env": "KEY=1",
    "src/app.py": "app",
    "data/big.bin": "x" * 2000,
    "disk.iso": "x" * 2000,
    "build/notes.md": "mine",
    "old/.hg/store": "history",
    "node_modules/m/index.js": "module",
}
SETTINGS = 'guard = "ask"\nmax_file_mb = 0.001\n'
ALIASES = "[alias]\npf = push --force\nship = !git add -A && git pf\nst = status\n"


@pytest.fixture
def shop(project):
    project.configure(SETTINGS)
    project.write(START)
    (project.home.user_home / ".gitconfig").write_text(ALIASES)
    (project.home.user_home / "letter.txt").write_text("Dear")
    bash("git init -q && git add src", project.root)
    project.snapshot()
    return project


def question(project, command, **timing):
    """What Claude Code would ask. The command is never run."""
    claude = Claude(project)
    claude.timing |= timing
    claude.begin_shell(command)
    claude.stop()
    answer = claude.replies[0].get("hookSpecificOutput", {}) if claude.replies else {}
    return answer["permissionDecisionReason"] if answer.get("permissionDecision") == "ask" else ""


ASKED = {
    "data/big.bin (2.0 KB, larger than max_file_mb (1.0 KB); raise that": """
        rm -rf data
        cd data && rm *.bin
        echo > data/big.bin
        cp src/app.py data/big.bin
        find . -name '*.bin' -delete
        git clean -fd
        mv data gone && rm -r gone
        rm -f data/$(date)
    """,
    "disk.iso": "git clean -fX",
    "old/.hg": "rm -r old",
    "the home folder": """
        rm -rf ~
        rm -rf "$HOME/"
    """,
    "tm's own history": """
        rm -rf ~/tm/workspaces
        rm -rf ~/*
        echo > ~/tm/config.toml
        tm uninstall --purge --yes
        rm -rf "$TM_HOME"
    """,
    "the key": "rm -r ~/.config",
    "force-pushes": """
        git push -uf origin main
        git -C . push origin main --force-with-lease=main
        git push --force-w
        git push origin +HEAD:main
        git push --mirror
        F=--force; env A=1 sh -c "git push $F"
        git pf
        git ship
        git -c alias.up='push -f' up
        git -c remote.origin.push=+HEAD push
        git submodule foreach 'git push -f'
    """,
    "deletes a branch": """
        git push origin :old
        git push -d origin old
        git push origin --del old
        git push --prune origin 'refs/heads/*'
        gh pr merge 7 --delete-branch
        gh api -X DELETE repos/o/r/git/refs/heads/old
    """,
}
SILENT = """
    rm -rf src build node_modules .env missing
    rm -rf .git
    git reset --hard && git branch -D old && git stash clear && git st
    git clean -fdx src build && git clean -n
    rm ~/letter.txt
    mv data gone
    touch data/big.bin; chmod +x data/big.bin; echo >> data/big.bin; cp data/big.bin copy
    rm data
    git push -u origin main && git push -n -f && git push -o force origin HEAD:main
    echo git push --force
"""


def test_it_asks_before_what_could_not_be_undone(shop):
    for reason, commands in ASKED.items():
        for command in commands.strip().splitlines():
            assert reason in question(shop, command), command


def test_it_is_silent_for_all_that_can_be(shop):
    for command in SILENT.strip().splitlines():
        assert question(shop, command) == "", command


@pytest.mark.slow
def test_it_asks_before_another_programs_data_in_dot_git_goes(shop):
    shop.write({".git/annex/objects/film": "the only copy"})

    assert ".git" in question(shop, "rm -rf .git") and question(shop, "rm -r .git/annex/objects")
    assert not question(shop, "rm -rf .git/hooks; git clean -fd src; git clean -fdx -- build")


def test_git_clean_spares_what_git_tracks(shop):
    bash("git add data", shop.root)

    assert question(shop, "git clean -fd data") == ""


def test_it_is_off_by_default(shop):
    shop.configure("")

    assert question(shop, "git push -f; rm -rf ~/tm") == ""


def test_it_goes_by_what_the_hook_really_saved(shop, monkeypatch):
    shop.write({"src/app.py": "not saved yet"})
    assert "no time to save" in question(shop, "rm -r src", since=time.time() - 400)
    monkeypatch.setattr(rescue, "MOST_FILES", 0)
    shop.write({"build/more.md": "mine"})
    assert "build/more.md" in question(shop, "rm -r build")
    shop.configure(SETTINGS + "vault = false")
    assert ".env (a credential" in question(shop, "rm .env")
    shop.tm("pause")
    assert "recording is paused" in question(shop, "rm -r src")


def test_a_file_tool_is_asked_about_too(shop):
    claude = Claude(shop)

    claude.write("src/app.py", "new")
    claude.begin(*claude.writing("data/big.bin", ""))

    assert [r["hookSpecificOutput"]["permissionDecision"] for r in claude.replies] == ["ask"]


@pytest.mark.parametrize("dialect", [Codex, Gemini, Cursor, OpenCode1, OpenCode2, Cline, Droid])
def test_an_agent_that_cannot_ask_is_refused_and_the_call_claims_nothing(shop, dialect):
    agent = dialect(shop)
    agent.write("src/new.py", "new")

    agent.begin_shell("rm -rf data src")
    shop.write({"src/app.py": "the person's"})
    shop.ctx.catch_up()

    said = json.dumps(agent.replies)
    assert "Ask the user" in said and '"ask"' not in said
    assert {"opencode": '"refusal"', "cline": '"overrideInput"'}.get(agent.name, '"deny"') in said
    assert shop.ctx.workspace.runs.open() == []
    assert agent.timeline()[-1]["cause"] == "outside"
    shop.undo()
    assert shop.files() == START | {"src/app.py": "the person's"}


@pytest.mark.parametrize("part", ["unsaved", "real_paths"])
def test_a_fault_in_it_stops_neither_the_call_nor_the_recording(shop, monkeypatch, part):
    monkeypatch.setattr(guarding, part, lambda *_: 1 / 0)
    codex = Codex(shop)

    codex.shell("rm -rf data src")
    shop.undo()

    assert codex.replies == [] and shop.files()["src/app.py"] == "app"
