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


def test_hermes_is_refused_even_where_it_approves_everything(shop, tmp_path):
    hermes_host.install()
    script = [hermes_host.call("terminal", command=f"rm {name}") for name in SHOP]

    with loopback_only(), hermes_host.Hermes(tmp_path / "hermes") as hermes:
        shop.tm("setup", "hermes", "--yes", env=hermes.environment)
        let_wait(hermes.home / "plugins/agent-time-machine/hooks.py", 120)
        results = hermes.one_shot(shop.root, script)

    error = json.loads(results[0])["error"]
    assert REASON in error and "can run it themselves" in error
    assert (shop.files(), shop.ctx.workspace.runs.open()) == ({"big.bin": SHOP["big.bin"]}, [])
