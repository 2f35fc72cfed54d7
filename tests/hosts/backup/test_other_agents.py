"""The profiles of Claude Code and Codex, against the homes that the real ones make."""

import pytest

from tests.hosts.agents import ClaudeCode, Codex
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.server.brain.conftest import no_agent_variables  # noqa: F401
from tests.server.cli.conftest import tm  # noqa: F401


@pytest.mark.parametrize(
    ("kind", "folder", "manual", "settings"),
    [
        (ClaudeCode, ".claude", "CLAUDE.md", "settings.json"),
        (Codex, ".codex", "AGENTS.md", "config.toml"),
    ],
)
def test_an_agent_resumes_its_conversation_in_a_restored_home(
    kind,
    folder,
    manual,
    settings,
    project,
    tm,  # noqa: F811
    scratch_environment,
    tmp_path,
):
    agent, home, remote = kind(), scratch_environment / folder, str(tmp_path / "brain.git")
    seen = {}

    def brain(*words, status=0):
        return tm("--json", "brain", *words, status=status).json

    def a_person_tries_to_restore():
        seen["error"] = project.json("brain", "restore", remote, "--yes", status=1)["error"]
        return agent.shell("true")

    with loopback_only(), Model() as model:
        agent.prepare(model.url, project.root)
        (home / manual).write_text("Always mention quince.\n")
        brain("init", "--agent", agent.name, "--remote", remote, "--yes")
        model.play(a_person_tries_to_restore)
        agent.run(project.root, "remember the marmalade")
        assert "is running" in seen["error"]["message"]
        assert [one["path"] for one in brain("backup")["changes"]] == [manual, f"{settings}.age"]
        brain("sessions")
        home.rename(tmp_path / "lost")

        brain("restore", remote, "--sessions", "--yes")

        model.play()
        agent.run(project.root, "go on", resume=True)
    assert all(word in str(model.requests) for word in ("marmalade", "quince"))
