"""One new file in server/agents is all that another agent needs."""

import json
import os
import socket
import subprocess
import sys

import pytest

from agent_time_machine.server import agents
from agent_time_machine.server.actions.history import listing
from agent_time_machine.server.events.answering import answer
from agent_time_machine.server.runtime.address import socket_path
from tests.project import Project
from tests.shortcuts import copy_scanner_rules
from tests.waiting import let_wait

ACME = """
from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import Agent
from agent_time_machine.server.agents.base.events import Event, EventKind
from agent_time_machine.server.agents.base.scope import JsonHooks, McpServer, Setup
from agent_time_machine.store.home.profiles import Profile

EVENTS = {"pre": EventKind.BEFORE, "post": EventKind.AFTER}

def parse(payload, fields):
    tool = parsing.file_tool("save", "1", payload.text("file"))
    root = fields["ACME_PROJECT"]
    return Event(EVENTS[payload.text("on")], payload.text("chat"), root, root, tool=tool)

def setup(scope):
    path = scope.folder(".acme", "ACME_HOME") / "acme.json"
    hooks = JsonHooks(path, EVENTS, scope.hook("acme"), grouped=False)
    return Setup(path.parent, [hooks, McpServer(path, "servers", scope.server())], ["Restart."])

AGENT = Agent(
    "acme", ".acme", ("acme",), parse, parsing.reply, setup,
    settings_variables=("ACME_HOME",),
    hook_variables=("ACME_PROJECT",),
    shell_session_variable="ACME_CHAT",
    brain=Profile("acme", (".acme",), "ACME_HOME", saved=("notes",)),
)
"""
TM = """
import sys
from agent_time_machine.server import __main__, agents
agents.__path__.append(sys.argv.pop(1))
__main__.main()
"""


@pytest.fixture
def tm(tmp_path, monkeypatch):
    """Runs `tm`. Both it and this process find acme.py beside the real agents."""
    (folder := tmp_path / "agents").mkdir()
    (folder / "acme.py").write_text(ACME)
    monkeypatch.setattr(agents, "__path__", [*agents.__path__, str(folder)])
    agents.agents.cache_clear()

    def run(*words, **variables):
        command = [sys.executable, "-c", TM, folder, *words, "--json"]
        done = subprocess.run(command, env=os.environ | variables, cwd="/", capture_output=True)
        assert done.returncode == 0, done
        return json.loads(done.stdout)

    yield run
    agents.agents.cache_clear()


def fire(project, command, **event):
    """Runs the installed hook, with this process as its recorder."""
    address = socket_path(project.home.path)
    address.parent.mkdir(0o700, exist_ok=True)
    variables = os.environ | {"TM_RECORDER": "true", "ACME_PROJECT": str(project.root)}
    with socket.create_server(str(address), family=socket.AF_UNIX) as recorder:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        with subprocess.Popen(command, shell=True, env=variables, cwd="/", **pipes) as hook:
            hook.stdin.write(json.dumps(event).encode())
            hook.stdin.close()
            with recorder.accept()[0] as connection, connection.makefile("rb") as request:
                connection.sendall(answer(project.pool, request.read()))
    address.unlink()


def test_it_is_found_installed_recorded_and_undone_by_its_own_variables(tm, tmp_path):
    (home := tmp_path / "elsewhere").mkdir()
    (installed,) = tm("setup", "--yes", ACME_HOME=str(home), PATH="")["agents"]
    settings = json.loads((home / "acme.json").read_text())
    assert (installed["agent"], installed["steps"]) == ("acme", ["Restart."])
    assert settings["servers"]["tm"]["args"][-1] == "serve"

    with Project(tmp_path / "shop") as shop:
        let_wait(shop.home.path / "hooks/tm-hook.py", 120)
        for chat in ("first", "second"):
            fire(shop, settings["hooks"]["pre"][0]["command"], on="pre", chat=chat, file=chat)
            shop.write({chat: "new"})
            fire(shop, settings["hooks"]["post"][0]["command"], on="post", chat=chat, file=chat)
        assert len(listing.list_snapshots(shop.ctx, agent="acme")["snapshots"]) == 2

        tm("-C", shop.root, "undo", "--yes", ACME_CHAT="first")
        assert shop.files() == {"second": "new"}

    tm("uninstall", "--yes")
    assert list(home.iterdir()) == []


@pytest.mark.slow
def test_its_brain_is_recorded_and_backed_up(tm, tmp_path, scratch_environment, scanner_rules):
    remote, key = tmp_path / "remote.git", tmp_path / "key"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    with Project(scratch_environment / ".acme") as home:
        home.write({"notes/today.md": "kept", "cache/index": "left out"})
        assert home.home.registry.brain_at(home.root).agent == "acme"
    copy_scanner_rules(scanner_rules, home.home)

    tm("brain", "init", "--agent", "acme", "--remote", remote, "--identity", key, "--yes")
    tm("brain", "backup")

    listing = ["git", "-C", remote, "ls-tree", "-r", "--name-only", "main"]
    sent = subprocess.check_output(listing, text=True)
    assert "notes/today.md" in sent and "cache" not in sent
