"""`/tm` in the real agents: typed on a terminal, and passed to them headless."""

import contextlib
import itertools
import json
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from agent_time_machine.server.agents.base.scope import TIMEOUT_SECONDS, hook_script
from tests.hosts import installs, terminals
from tests.hosts.agents import (
    ClaudeCode,
    Cline,
    Codex,
    Copilot,
    Droid,
    GeminiCli,
    OpenCode1,
    OpenCode2,
    Pi,
    QwenCode,
)
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.hosts.terminals import Terminal
from tests.waiting import eventually, let_wait

# Markdown would swallow the stars.
OLD, NEW = "total = 1", "total = a *b* c"


class Listener(Model):
    """Also hears the requests that list no tools, such as one for the session's title."""

    heard = ""

    def next_call(self, body):
        self.heard += body.decode()
        return super().next_call(body)


def claude_code(agent, root):
    welcomed = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(root): {"hasTrustDialogAccepted": True}},
    }
    (Path.home() / ".claude.json").write_text(json.dumps(welcomed))
    return ["--permission-mode", "acceptEdits"], "accept edits on", "/tm"


def codex(agent, root):
    with (Path.home() / ".codex/config.toml").open("a") as config:
        config.write('[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"\n')
    return ["-s", "workspace-write", "--dangerously-bypass-hook-trust"], "for shortcuts", " /tm"


def gemini_cli(agent, root):
    return ["-m", "gemini-2.5-flash", "--approval-mode", "yolo"], "Type your message", "/tm"


def qwen_code(agent, root):
    # After a turn, it would ask the model what the person might type next.
    file = Path.home() / ".qwen/settings.json"
    quiet = {"ui": {"enableFollowupSuggestions": False}}
    file.write_text(json.dumps(json.loads(file.read_bytes()) | quiet))
    return ["--yolo"], "Type your message", "/tm"


def pi(agent, root):
    return ["--model", "scripted/m"], "tm.js", "/tm"


# Each gets past the agent's first questions, and gives its flags, what shows once it takes
# a prompt, and how `/tm` is typed there.
INTERACTIVE = {
    ClaudeCode: claude_code,
    Codex: codex,
    GeminiCli: gemini_cli,
    QwenCode: qwen_code,
    Pi: pi,
}


@pytest.mark.parametrize("kind", INTERACTIVE)
def test_a_typed_undo_is_shown_and_approved_with_no_model_and_a_headless_one_is_not(
    kind, live_project
):
    agent, shop = kind(), live_project
    terminals.install()
    shop.write({"cart.py": f"{OLD}\n"})
    with loopback_only(), Listener() as model:
        agent.prepare(model.url, shop.root)
        flags, ready, tm = INTERACTIVE[kind](agent, shop.root)
        shop.tm("setup", agent.name, "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        program = agent.command("", resume=False)[0]
        with Terminal([program, *flags], shop.root, agent.environment) as terminal:
            terminal.wait_for(ready)
            model.play(agent.shell(f"echo '{NEW}' > cart.py"))
            terminal.enter("change the total", "Done.")
            model.play()

            terminal.enter(tm, "first snapshot")
            assert f"+{NEW}" in terminal.enter(f"{tm} diff", f"-{OLD}")
            assert re.search("put back +cart.py", terminal.enter(f"{tm} undo --turn", "To apply"))
            assert shop.files() == {"cart.py": f"{NEW}\n"}
            terminal.enter(f"{tm} approve", "1 file put back")

            assert shop.files() == {"cart.py": f"{OLD}\n"}
            assert model.requests == []
            terminal.enter("go on", "Done.")
            assert "cart.py (changed)" in model.requests[-1]
            model.play()
            terminal.enter(f"{tm} redo", "To apply")

        # The very session in which a plan has just been shown, as a model's shell would run it.
        agent.run(shop.root, "/tm approve", resume=True)

        assert shop.files() == {"cart.py": f"{OLD}\n"}
        assert model.requests == []
        assert not re.search("To apply this|file put back|/tm (diff|undo|redo)", model.heard)
        assert len(shop.json("status")["staged_plans"]) == 1
        assert not re.search(r"/tm\b", shop.tm("export").stdout)


def opencode(agent, root):
    return agent.flags, "Ask anything", "/tm"


def cline(agent, root):
    notices = "cline-cli-cline-pass-intro", "cline-cli-desktop-launch"
    advertised = {"shown": dict.fromkeys(notices, True)}
    (Path.home() / ".cline/data/settings/cli-notices.json").write_text(json.dumps(advertised))
    return ["--auto-approve", "true"], "What can I do", "/tm"


# Nothing tells a typed line from another in these.
STAGING = {OpenCode1: opencode, OpenCode2: opencode, Cline: cline}


@pytest.mark.parametrize("kind", STAGING)
def test_a_plugins_command_reads_and_stages_with_no_model(kind, live_project):
    agent, shop = kind(), live_project
    terminals.install()
    shop.write({"cart.py": f"{OLD}\n"})
    with loopback_only(), Listener() as model, contextlib.closing(agent):
        agent.prepare(model.url, shop.root)
        flags, ready, tm = STAGING[kind](agent, shop.root)
        shop.tm("setup", agent.name, "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        program = agent.command("", resume=False)[0]
        with Terminal([program, *flags], shop.root, agent.environment) as terminal:
            terminal.wait_for(ready)
            model.play(agent.shell(f"echo '{NEW}' > cart.py"))
            terminal.enter("change the total", "Done.")
            eventually(lambda: len(model.requests) == 2)
            model.play()

            assert f"+{NEW}" in terminal.enter(f"{tm} diff", f"-{OLD}")
            screen = terminal.enter(f"{tm} undo --turn", "A person can apply")
            assert re.search("put back +cart.py", screen)
            terminal.enter(f"{tm} approve", "A person can apply")
            # OpenCode runs such a command if it finds it in a template.
            terminal.enter(f"{tm} show '!`touch ran`'", "hint:", paste=True)

            assert (shop.files(), model.requests) == ({"cart.py": f"{NEW}\n"}, [])
            terminal.enter("go on", "Done.")
            eventually(lambda: model.requests)
            terminal.enter(f"{tm} help", "has every option")

        assert not re.search("A person can apply|/tm (diff|undo|approve|show)", model.heard)
        assert len(shop.json("status")["staged_plans"]) == 1
        assert not re.search(r"/tm\b", shop.tm("export").stdout)


def test_droid_only_stages(live_project):
    """Its chat needs an account, so this speaks the protocol that the chat speaks."""
    agent, shop = Droid(), live_project
    shop.snapshot({"cart.py": OLD}, "good")
    shop.write({"cart.py": NEW})

    def ask(method, until, **params):
        envelope = {"jsonrpc": "2.0", "factoryApiVersion": "1.0.0", "type": "request"}
        request = {"id": str(uuid.uuid4()), "method": f"droid.{method}", "params": params}
        print(json.dumps(envelope | request), file=droid.stdin, flush=True)
        return [*itertools.takewhile(lambda line: until not in line, droid.stdout)]

    with loopback_only(), Listener() as model:
        agent.prepare(model.url, shop.root)
        shop.tm("setup", agent.name, "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        formats = [f"--{side}-format=stream-jsonrpc" for side in ("input", "output")]
        command = [agent.command("", resume=False)[0], "exec", *formats]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            command, env=installs.bare_environment(), cwd=shop.root, **pipes
        ) as droid:
            try:
                where = {"machineId": "here", "cwd": str(shop.root), "modelId": "custom:m-0"}
                ask("initialize_session", '"type":"response"', **where)
                for line in ("/tm restore good", "/tm approve"):
                    said = ask("add_user_message", "agent_turn_completed", text=line)
                    (shown,) = [one for one in said if '"type":"error"' in one]
                    assert "A person can apply this plan" in shown
            finally:
                droid.terminate()

    assert (shop.files(), model.heard) == ({"cart.py": NEW}, "")
    assert len(shop.json("status")["staged_plans"]) == 1


def test_copilot_only_stages(live_project):
    agent, shop = Copilot(), live_project
    shop.snapshot({"cart.py": OLD}, "good")
    shop.write({"cart.py": NEW})
    with loopback_only(), Listener() as model:
        agent.prepare(model.url, shop.root)
        shop.tm("setup", agent.name, "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        for line in (" /tm restore good", " /tm approve"):
            # A blocked prompt makes it exit with 1.
            with pytest.raises(AssertionError, match="A person can apply this plan"):
                agent.run(shop.root, line)

    assert (shop.files(), model.heard) == ({"cart.py": NEW}, "")
    assert len(shop.json("status")["staged_plans"]) == 1
