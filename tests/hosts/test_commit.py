"""`tm commit` after the real Claude Code and Codex have shared a folder, and with a newer git."""

import os
import subprocess
from pathlib import Path

import pytest

from agent_time_machine.server.agents.base.scope import TIMEOUT_SECONDS, hook_script
from tests.hosts.agents import ClaudeCode, Codex
from tests.hosts.gits import pinned_git
from tests.hosts.installs import apt
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.server.loop.daily import NUMBERS, change, commits, said, signed, start
from tests.waiting import let_wait


def test_each_agents_prompts_become_their_own_commits(live_project):
    claude, codex, shop = ClaudeCode(), Codex(), live_project
    file = shop.root / "a.py"

    def claudes_first():
        yield from claude.edit(file, "line_3 = 3", "line_3 = 33")
        shop.write(change(shop, "a.py", "line_4 = 4", "line_4 = 44"))
        codexs_model.follow(codexs())
        codex.run(shop.root, "by-codex")
        yield claude.shell("echo 'claude = 1' >> a.py")

    def codexs():
        yield from codex.edit(file, "line_5 = 5", "line_5 = 55")
        yield codex.shell("echo 'codex = 1' >> a.py")

    with loopback_only(), Model() as claudes_model, Model() as codexs_model:
        said(shop, "init", "-q")
        said(shop, "config", "user.name", "The Person")
        said(shop, "config", "user.email", "person@example.invalid")
        for agent, model in ((claude, claudes_model), (codex, codexs_model)):
            agent.prepare(model.url, shop.root)
            shop.tm("setup", agent.name, "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        start(shop, {"a.py": NUMBERS})
        claudes_model.follow(claudes_first())
        claude.run(shop.root, "by-claude")
        claudes_model.play(claude.shell("echo 'more = 1' > b.py"))
        claude.run(shop.root, "by-claude-again", resume=True)
        files = shop.files()

        shop.tm("commit", "--yes")

    assert commits(shop) == [
        ("by-codex", ["-line_5 = 5", "+line_5 = 55", "+codex = 1"]),
        ("by-claude", ["-line_3 = 3", "+line_3 = 33", "+claude = 1"]),
        ("by-claude-again", ["+more = 1"]),
    ]
    assert shop.files() == files
    assert signed(said(shop, "diff")) == ["-line_4 = 4", "+line_4 = 44"]


@pytest.mark.parametrize("form", ["--ref-format=reftable", "--object-format=sha256"])
def test_a_repository_in_a_newer_format(project, monkeypatch, form):
    monkeypatch.setenv("PATH", str(pinned_git().parent), prepend=os.pathsep)

    def git(*words):
        return subprocess.check_output(["git", *words], cwd=project.root, text=True)

    git("init", "-q", "-b", "main", form)
    git("config", "user.name", "The Person")
    git("config", "user.email", "person@example.invalid")
    project.snapshot({"a.py": NUMBERS})
    git("add", "-A")
    git("commit", "-qm", "start")
    project.prompt("three")
    project.edit(change(project, "a.py", "= 3\n", "= 33\n"))
    project.write(change(project, "a.py", "= 4\n", "= 44\n"))

    project.tm("commit", "--yes", "--branch", "side")
    assert git("log", "--format=%s", "main") == "start\n"
    project.tm("commit", "--yes")

    assert (
        git("log", "--format=%s", "main") == git("log", "--format=%s", "side") == "three\nstart\n"
    )
    assert signed(git("diff")) == ["-line_4 = 4", "+line_4 = 44"]


@pytest.mark.parametrize("where", [[], ["--branch", "signed"]])
def test_commits_are_signed_with_the_persons_ssh_key(project, where):
    apt("openssh-client")
    key, signers = Path.home() / "signing_key", Path.home() / "allowed_signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"person@example.invalid {key.with_suffix('.pub').read_text()}")
    said(project, "init", "-q", "-b", "main")
    start(project, {"a.py": NUMBERS})
    settings = {
        "user.name": "The Person",
        "user.email": "person@example.invalid",
        "user.signingKey": f"{key}_that_is_missing",
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "gpg.ssh.allowedSignersFile": str(signers),
    }
    for setting in settings.items():
        said(project, "config", *setting)
    for number in (3, 20):
        project.prompt(f"Change {number}")
        project.edit(change(project, "a.py", f"= {number}\n", "= 0\n"))
    refs = said(project, "for-each-ref")

    assert "is_missing" in project.tm("commit", *where, "--yes", status=1).stderr
    assert said(project, "for-each-ref") == refs

    said(project, "config", "user.signingKey", str(key))
    project.tm("commit", *where, "--yes")

    log = said(project, "log", "-2", "--format=%s: %G? %GS", *where[1:])
    assert log.splitlines() == [f"Change {n}: G person@example.invalid" for n in (20, 3)]
