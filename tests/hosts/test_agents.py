"""The real agents, after `tm setup`."""

import json

import pytest

from tests.hosts.agents import AGENTS, ClaudeCode, Copilot, Droid, GeminiCli
from tests.hosts.hooked import hooked
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.project import picture

SHOP = {
    ".gitignore": "data/\n",
    "cart.py": "total = 1\n",
    "fixtures/prices.txt": "250\n",
    # Too large to be saved unless a call names it.
    "data/orders.bin": b"\1" * (6 << 20),
}
WRECK = "rm -r fixtures && cd data && rm *.bin; exit 3"


@pytest.mark.parametrize("kind", AGENTS)
def test_an_agents_edit_and_deletion_are_attributed_and_undone(kind, live_project):
    agent, shop = kind(), live_project
    shop.write(SHOP)
    before = picture(shop.root)
    seen = {}

    def script():
        yield from agent.edit(shop.root / "cart.py", "total = 1", "total = 2")
        yield agent.shell(WRECK)
        if not agent.reports_failure:
            yield agent.shell("true")
        seen["wrecked"] = shop.files()
        seen["timeline"] = shop.json("list")["snapshots"]
        shop.tm("undo", "--yes")
        yield agent.shell("ls")
        for _ in range(60):  # An agent may start work before its servers have connected.
            yield agent.status
            seen["answered"] = shop.json("status")["latest"] in model.requests[-1]
            if seen["answered"]:
                break
            yield agent.shell("sleep 1")

    with hooked(agent, shop) as model:
        model.follow(script())
        said = agent.run(shop.root, "tidy-up")

        assert seen.get("wrecked") == {".gitignore": "data/\n", "cart.py": "total = 2\n"}, said
        calls = [each for each in seen["timeline"] if each["cause"] == "call"]
        assert [(each["agent"], each["prompt"], each["command"]) for each in calls] == [
            (agent.name, "tidy-up", WRECK),
            (agent.name, "tidy-up", None),
        ]
        assert calls[0]["exit_status"] == (None if agent.name == "codex" else 3)
        (listed,) = [run for run in shop.json("list")["runs"] if run["command"] == "ls"]
        assert listed["exit_status"] == (None if agent.name == "codex" else 0)
        assert not any(each["uncertain"] or each["partly_protected"] for each in calls)
        assert "fixtures/prices.txt (back)" in model.requests[-1]
        assert seen["answered"], said
        assert shop.json("status")["warnings"] == []

        shop.tm("undo", "--turn", "--yes")

        assert picture(shop.root) == before

        if agent.resumes:
            model.play()
            said = agent.run(shop.root, "go-on", resume=True)

            assert "cart.py (changed)" in model.requests[-1], said


@pytest.mark.parametrize("names", [["claude-code"], ["claude-code", "copilot"]])
def test_copilot_is_recorded_once_and_by_its_name_when_it_runs_claude_codes_hooks(
    names, live_project
):
    agent, shop = Copilot(), live_project
    with hooked(agent, shop, *names, "--project") as model:
        model.play(agent.shell("touch made; exit 3"), agent.shell("ls"))
        said = agent.run(shop.root, "go")

    listing, fields = shop.json("list"), ("agent", "prompt", "exit_status", "uncertain")
    calls = [each for each in listing["snapshots"] if each["cause"] == "call"]
    assert [[each[name] for name in fields] for each in calls] == [["copilot", "go", 3, False]], (
        said
    )
    assert [run["command"] for run in listing["runs"]] == ["ls"]


@pytest.mark.parametrize("file", ["hooks.json", "hooks/hooks.json"])
def test_droid_runs_our_hook_beside_those_in_a_file_of_their_own(file, live_project):
    agent, shop = Droid(), live_project
    theirs = {"Stop": [{"hooks": [{"type": "command", "command": "touch ../theirs"}]}]}
    (path := shop.home.user_home / ".factory" / file).parent.mkdir(parents=True)
    path.write_text(json.dumps(theirs))
    with hooked(agent, shop) as model:
        model.play(*[agent.shell("echo again >> tries; exit 3")] * 2)
        said = agent.run(shop.root, "go")

    calls = [each for each in shop.json("list")["snapshots"] if each["cause"] == "call"]
    assert [(each["exit_status"], each["uncertain"]) for each in calls] == [(3, False)] * 2, said
    assert (shop.root.parent / "theirs").exists()


# Run headless, the others print no notices.
@pytest.mark.parametrize("kind", [ClaudeCode, GeminiCli])
def test_an_agent_works_on_and_shows_why_when_nothing_can_be_recorded(kind, project):
    agent = kind()
    with loopback_only(), Model() as model:
        agent.prepare(model.url, project.root)
        project.tm("setup", agent.name, "--yes")
        project.configure("max_file_mb = lots")
        model.play(agent.shell("echo made > made.txt"))
        said = agent.run(project.root, "go")

    assert project.files() == {"made.txt": "made\n"}
    assert "tm is not recording" in said
