"""A real Hermes home, through a real Gitea, and back."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.hosts import hermes as real
from tests.hosts.backup.gitea import Gitea, install, relay
from tests.hosts.hermes import Hermes, call
from tests.hosts.network import loopback_only
from tests.project import Project, picture
from tests.server.brain.conftest import no_agent_variables  # noqa: F401
from tests.server.brain.homes import SAVED, database, messages
from tests.server.cli.conftest import tm  # noqa: F401

PAGE = (Path(__file__).parents[3] / "docs" / "backup.md").read_text(encoding="utf-8")
SKILL = "---\nname: deploy\ndescription: Deploy the shop.\n---\nRead $DEPLOY_TOKEN, then push.\n"
SYNC = "from tools.skills_sync import sync_skills; sync_skills(quiet=True)"
SUBSCRIBE = """\
from hermes_cli.webhook import _save_subscriptions
_save_subscriptions({"github": {"secret": "hmac-in-the-clear"}})
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    programs, _ = install(), real.install()
    with loopback_only(), Gitea(tmp_path_factory.mktemp("gitea"), programs) as gitea:
        yield gitea


@pytest.fixture
def gitea(server, monkeypatch):
    monkeypatch.setenv("PATH", server.path)
    return server


@pytest.fixture
def run(tm):  # noqa: F811
    return lambda *words, status=0: tm("--json", *map(str, words), status=status).json


@pytest.fixture
def token(gitea, tmp_path):
    (path := tmp_path / "token").write_text(gitea.token + "\n")
    path.chmod(0o600)
    return path


@pytest.fixture
def key(gitea, tmp_path):
    subprocess.run(["age-keygen", "-o", tmp_path / "brain.key"], check=True, capture_output=True)
    return tmp_path / "brain.key"


def test_hermes_is_backed_up_restored_and_opens_what_came_back(
    gitea, run, token, key, project, tmp_path, monkeypatch
):
    for name in ("untouched", "edited"):
        (manual := tmp_path / f"bundled/tools/{name}/SKILL.md").parent.mkdir(parents=True)
        manual.write_text(SKILL.replace("deploy", f"bundled-{name}"))
        (manual.parent / "notes.md").write_text("More.\n")
    http, ssh = gitea.repository("brain", readme=True)
    home = tmp_path / "hermes"
    with Hermes(home, HERMES_BUNDLED_SKILLS=tmp_path / "bundled") as hermes:
        hermes.python(SYNC + "\n" + SUBSCRIBE)
        (home / ".env").write_text("OTHER_KEY=must-stay-home\n")
        patch = {"name": "edited", "old_string": "then push", "new_string": "then test"}
        script = [
            call("memory", action="add", target="memory", content="The shop is on port 8080."),
            call("skill_manage", action="create", name="deploy", content=SKILL),
            call("skill_manage", action="patch", **patch),
        ]
        hermes.chat(project.root, script, "remember the marmalade", toolsets="memory,skills")
        options = ["--dir", home, "--identity", key, "--token-file", token, "--yes"]
        run("brain", "init", "--remote", http, *options)
        with monkeypatch.context() as changed:
            changed.setenv("PATH", str(hermes.bin), prepend=os.pathsep)
            assert run("brain", "schedule")["scheduled"] and run("brain", "schedule")["scheduled"]

        hermes.run("cron", "run", "time-machine-backup")

        saved = run("brain", "verify")
        assert (saved["ok"], saved["stale"], saved["decrypted"]) == (True, False, True)
        assert saved["files"] == [
            *("SOUL.md", "config.yaml", "cron/jobs.json", "memories/MEMORY.md"),
            "scripts/time-machine-backup.sh",
            *("skills/deploy/SKILL.md", "skills/tools/edited/SKILL.md"),
            *("skills/tools/edited/notes.md", "webhook_subscriptions.json"),
        ]
        assert saved["changes"] == []
        with hermes.backend(project.root, toolsets="memory") as backend:
            backend.chat(backend.session(project.root), [], "and the jam")
            assert run("brain", "sessions")["pushed"]
            refused = run("brain", "restore", http, "--sessions", "--yes", status=1)
            assert "hermes is running" in refused["error"]["message"]
    assert gitea.token.encode() not in repr(picture(project.home.path)).encode()

    options = ["--home", tmp_path / "new-tm", "--dir", tmp_path / "new", "--identity", key]
    run("brain", "restore", ssh, *options, "--sessions", "--yes")

    assert not (tmp_path / "new/.env").exists()
    with Hermes(tmp_path / "new") as hermes:
        script = [call("session_search", query="marmalade"), call("skill_view", name="deploy")]
        found, skill = hermes.chat(project.root, script, toolsets="memory,skills,session_search")
        assert "remember the" in found and "$DEPLOY_TOKEN" in skill
        assert "The shop is on port 8080." in str(hermes.model.requests[0])
        assert hermes.run("cron", "list").count("time-machine-backup.sh") == 1

    recipe = re.search(r"(?s)## Restore without tm\n.*?```sh\n(.*?)```", PAGE)[1]
    by_hand = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", recipe.replace("git@example.com:me/brain.git", ssh)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert by_hand.returncode == 0, by_hand.stderr
    with Hermes(tmp_path / "restored") as hermes:
        assert "marmalade" in hermes.run("sessions", "list")
    for name in ("memories/MEMORY.md", "webhook_subscriptions.json"):
        assert (tmp_path / "restored" / name).read_bytes() == (home / name).read_bytes()


@pytest.mark.parametrize("way", ["http", "ssh"])
def test_a_refused_or_broken_push_leaves_the_last_good_backup(
    gitea, run, token, key, tmp_path, way
):
    name, port = f"faults-{way}", gitea.port if way == "http" else gitea.ssh_port
    address = gitea.repository(name)[way == "ssh"]
    with Project(tmp_path / "hermes") as home, relay(port) as (relayed, limit):
        with (gitea.folder / "known_hosts").open("a") as known:
            known.write(f"[127.0.0.1]:{relayed} {(gitea.folder / 'host-key.pub').read_text()}")
        home.write(SAVED)
        database(home.root / "state.db", ["good"]).close()
        remote = address.replace(f":{port}/", f":{relayed}/")
        options = ["--dir", home.root, "--identity", key, "--token-file", token, "--yes"]
        run("brain", "init", "--remote", remote, *options)
        run("brain", "backup")
        run("brain", "sessions")
        good = gitea.branches(name)
        home.write({"memories/USER.md": os.urandom(200_000).hex()})
        database(home.root / "state.db", [os.urandom(3_000_000)]).close()

        def fails(verb):
            error = run("brain", verb, status=1)["error"]
            assert error["kind"] == "remote-failed" and gitea.token not in str(error)
            assert gitea.branches(name) == good
            return error["message"]

        limit["bytes"] = 100_000
        assert all("connection to" in fails(verb) for verb in ("backup", "sessions"))
        limit["bytes"] = float("inf")
        gitea.api(f"repos/me/{name}/branch_protections", rule_name="*", enable_push=False)
        assert all("refused the push" in fails(verb) for verb in ("backup", "sessions"))
        if way == "http":
            token.write_text("0" * 40)
            assert "refused the token" in fails("backup")
            token.write_text(gitea.token)

        assert run("brain", "verify")["ok"]
        run("brain", "restore", remote, "--dir", tmp_path / "new", "--sessions", "--yes")
    assert messages(tmp_path / "new/state.db") == ["good"]


def test_purged_transcripts_and_a_second_machine_on_one_server(gitea, run, token, key, tmp_path):
    http, _ = gitea.repository("transcripts")
    for machine in ("one", "two"):
        with Project(tmp_path / machine) as home:
            at = ["--home", tmp_path / f"{machine}-tm", "--agent", "codex", "--dir", home.root]
            run(
                "brain",
                "init",
                *at,
                "--remote",
                http,
                "--identity",
                key,
                "--token-file",
                token,
                "-y",
            )
            home.write({"sessions/old.jsonl": os.urandom(20_000).hex()})
            run("brain", "sessions", *at)
            home.write({"sessions/old.jsonl": None, "sessions/new.jsonl": machine})
            run("brain", "sessions", *at)

    options = ["--identity", key, "--token-file", token, "--agent", "codex", "--yes"]
    run("brain", "restore", http, "--dir", tmp_path / "new", "--sessions", *options)

    assert len(gitea.branches("transcripts").splitlines()) == 2
    assert sorted(os.listdir(tmp_path / "new/sessions")) == ["new.jsonl", "old.jsonl"]


@pytest.mark.parametrize("way", ["http", "ssh"])
def test_a_timeline_goes_through_the_server(gitea, run, token, project, tmp_path, way):
    remote = [gitea.repository(f"timeline-{way}")[way == "ssh"], "--token-file", token]
    laptop = ["--home", tmp_path / "laptop-tm", "-C", tmp_path / "laptop"]
    (tmp_path / "laptop").mkdir()
    text = "".join(f"line {number}\n" for number in range(2000))
    project.snapshot({"app.py": text, ".gitmodules": "[not valid", "empty/.keep": ""})
    for round in range(3):
        for edit in range(5):
            project.edit({"app.py": f"{text}{round} {edit}\n"})
        run("push", *remote)
        # Packed by the server, the versions come back as deltas.
        place = gitea.folder / f"data/gitea-repositories/me/timeline-{way}.git"
        subprocess.run(["git", "-C", place, "repack", "-adfq"], check=True)

        (pulled,) = run(*laptop, "pull", *remote)["timelines"]
        run(*laptop, "restore", pulled["latest"], "--yes")

        assert pulled["snapshot_count"] == 5 + (round == 0)
        assert picture(tmp_path / "laptop") == picture(project.root)


def test_stock_age_opens_the_vault_with_an_ssh_key(gitea, run, project, tmp_path):
    key = shutil.copy(gitea.folder / "user-key", tmp_path)
    public = (gitea.folder / "user-key.pub").read_text()
    run("vault", "init", "--identity", key, "--recipient", public)
    first = project.snapshot({".env": "A=1\n"})
    store = project.ctx.workspace.folder / "store"

    show = f"git -C {store} show refs/time-machine/{first}:sealed/.env | age -d -i {key}"

    assert subprocess.run(show, shell=True, capture_output=True).stdout == b"A=1\n"
    project.write({".env": None})
    project.restore(first)
    assert project.files() == {".env": "A=1\n"}
