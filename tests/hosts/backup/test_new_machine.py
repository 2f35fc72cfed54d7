"""The real Claude Code, backed up in one home and restored in another."""

import json
import shutil
import subprocess

from agent_time_machine.server.agents.base.scope import TIMEOUT_SECONDS, hook_script
from tests.hosts import installs
from tests.hosts.agents import ClaudeCode
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.server.brain.conftest import no_agent_variables  # noqa: F401
from tests.server.brain.test_new_machine import Machine
from tests.store.stock_git import git
from tests.waiting import let_wait

ORIGIN = "https://example.invalid/ann/shop.git"
# Git is told to read it from a folder.
MARKET_URL = "https://127.0.0.1/pantry.git"
MARKET = {
    ".claude-plugin/marketplace.json": {
        "name": "pantry",
        "owner": {"name": "pantry"},
        "plugins": [{"name": "jam", "source": "./jam"}],
    },
    "jam/.claude-plugin/plugin.json": {"name": "jam", "version": "1.0.0"},
    "jam/skills/boil/SKILL.md": "---\nname: boil\ndescription: For gooseberries\n---\nStir.\n",
}


def test_claude_code_works_on_a_new_machine_with_its_settings_and_memory(tmp_path, monkeypatch):
    claude, ann, mac = ClaudeCode(), Machine(tmp_path, "ann"), Machine(tmp_path, "ann-lee")
    market = Machine(tmp_path, "market")
    for name, content in MARKET.items():
        market.write(name, content)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        git(market.root, *words)
    for machine in (ann, mac):
        machine.write(".gitconfig", f'[url "{market.root.as_uri()}"]\ninsteadOf = {MARKET_URL}\n')
    shop, store = ann.root / "code/shop", mac.root / "src/store"
    ann.memory(shop, ORIGIN)
    mac.memory(store, ORIGIN)

    def configure(*words):
        environment = installs.bare_environment(**claude.environment)
        command = [claude.command("", False)[0], *words]
        subprocess.run(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, check=True)

    with loopback_only(), Model() as model:
        monkeypatch.delenv("TM_RECORDER")
        monkeypatch.setenv("HOME", str(ann.root))
        claude.prepare(model.url, shop)
        ann.write(".claude/hooks/greet.sh", "echo Mention damsons.\n")
        greet = {"type": "command", "command": f"sh {ann.root}/.claude/hooks/greet.sh"}
        own = {"env": {"FRUIT": "quince"}, "hooks": {"UserPromptSubmit": [{"hooks": [greet]}]}}
        ann.write(".claude/settings.json", ann.json(".claude/settings.json") | own)
        configure("plugin", "marketplace", "add", MARKET_URL)
        configure("plugin", "install", "jam@pantry")
        try:
            ann.tm("setup", "claude-code", "--yes")
            model.play()
            claude.run(shop, "remember the marmalade")
        finally:
            ann.tm("stop")
        (memory,) = (ann.root / ".claude/projects").glob("*/memory")
        (memory / "MEMORY.md").write_text("- Medlars are sold by the dozen.\n")
        try:
            ann.init()
            ann.backup()
            ann.tm("brain", "sessions")
        finally:
            ann.tm("stop")
        shutil.rmtree(ann.root)
        monkeypatch.setenv("HOME", str(mac.root))

        try:
            said = mac.restore("--sessions", cwd=store)["warnings"]

            assert "claude plugin marketplace update" in str(said)
            configure("plugin", "marketplace", "update")
            let_wait(hook_script(mac.tm_home), TIMEOUT_SECONDS - 1)
            model.play()
            claude.run(store, "go on", resume=True)
            assert "marmalade" in json.dumps(model.requests[-1])
            model.requests.clear()
            model.play(claude.shell("printenv FRUIT > fruit.txt"), claude.status)
            claude.run(store, "a new session")
            asked = json.dumps(model.requests)
            calls = mac.tm("list", cwd=store)["snapshots"]
        finally:
            mac.tm("stop")
    assert (store / "fruit.txt").read_text() == "quince\n"
    for word in ("Medlars", "damsons", "gooseberries", "mcp__tm__time_machine_status"):
        assert word in asked
    assert "printenv FRUIT" in json.dumps(calls[0])
