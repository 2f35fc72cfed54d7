"""The guard inside the real agents, with nobody there to answer."""

import json

import pytest

from tests.hosts import hermes as hermes_host
from tests.hosts.agents import AGENTS, ClaudeCode, Copilot
from tests.hosts.hooked import hooked
from tests.hosts.network import loopback_only
from tests.waiting import let_wait

SHOP = {"big.bin": "x" * 2000, "small.txt": "saved"}
SETTINGS = 'guard = "ask"\nmax_file_mb = 0.001\n'
REASON = "tm could not undo this"


class ClaudeCodeWithoutPermissions(ClaudeCode):
    def prepare(self, url, root):
        super().prepare(url, root)
        self.environment["IS_SANDBOX"] = "1"  # Or it refuses this mode to root.

    def command(self, prompt, resume):
        words = super().command(prompt, resume)
        return ["bypassPermissions" if word == "acceptEdits" else word for word in words]


@pytest.fixture
def shop(live_project):
    live_project.configure(SETTINGS)
    live_project.write(SHOP)
    return live_project


@pytest.mark.parametrize("kind", [*AGENTS, ClaudeCodeWithoutPermissions])
def test_only_what_could_be_undone_runs(kind, shop):
    agent, seen = kind(), {}

    def script():
        yield agent.shell("rm big.bin")
        seen["told"], seen["open"] = model.requests[-1], shop.ctx.workspace.runs.open()
        yield agent.shell("rm small.txt")

    with hooked(agent, shop) as model:
        model.follow(script())
        said = agent.run(shop.root, "tidy-up")
        shop_after = shop.files()
        if kind is Copilot:  # Its refusal is in its transcript, which it writes in its own time.
            seen["open"] = shop.ctx.workspace.runs.open()
        shop.tm("undo", "--yes")

    assert shop_after == {"big.bin": SHOP["big.bin"]}, said
    assert REASON in seen["told"] and "Ask the user" in seen["told"]
    asks = kind.name in ("claude-code", "copilot", "qwen-code")
    assert asks or "rm big.bin" not in shop.tm("list").stdout
    assert (seen["open"], shop.files()) == ([], SHOP)


@pytest.mark.parametrize(
    ("mode", "approvals", "is_refused"),
    [("chat", "timeout: 2", False), ("chat", "mode: off", True), ("one_shot", "timeout: 2", True)],
)
def test_hermes_asks_unless_it_would_approve_by_itself(shop, tmp_path, mode, approvals, is_refused):
    hermes_host.install()
    script = [hermes_host.call("terminal", command=f"rm {name}") for name in SHOP]
    config = f"approvals:\n  {approvals}\n"

    with loopback_only(), hermes_host.Hermes(tmp_path / "hermes", config) as hermes:
        shop.tm("setup", "hermes", "--yes", env=hermes.environment)
        let_wait(hermes.home / "plugins/agent-time-machine/hooks.py", 120)
        results = getattr(hermes, mode)(shop.root, script)

    error = json.loads(results[0])["error"]
    assert REASON in error and ("can run it themselves" in error) == is_refused
    assert (shop.files(), shop.ctx.workspace.runs.open()) == ({"big.bin": SHOP["big.bin"]}, [])
