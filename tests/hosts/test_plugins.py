"""The plugin and the extension, installed from a clone by each agent's own installer."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from tests.hosts import installs
from tests.hosts.agents import ClaudeCode, GeminiCli
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.hosts.test_install import CHECKOUT, source  # noqa: F401
from tests.server.mcp.clients import Agent

INSTALLING = {
    ClaudeCode: [
        "plugin validate --strict {clone}",
        "plugin validate --strict {clone}/.claude-plugin/tm",
        "plugin marketplace add {clone}",
        "plugin install tm@agent-time-machine",
    ],
    GeminiCli: [
        "extensions validate {clone}/server/setup/gemini-extension",
        "extensions install {clone}/server/setup/gemini-extension --consent",
    ],
}


@pytest.mark.parametrize("kind", INSTALLING)
def test_a_plugin_records_each_call_once_alone_and_with_setup(kind, live_project, source):  # noqa: F811
    agent, shop = kind(), live_project
    # With a recorder that has the workspace open, a busy machine cannot make a hook late.
    shop.tm("snapshot")

    def calls():
        listed = shop.json("list")
        assert [run for run in listed["runs"] if "> a" in run["command"]] == []
        return [(one["agent"], one["prompt"], one["command"]) for one in listed["snapshots"][:-1]]

    def script():
        yield agent.shell("echo 1 > a")
        for _ in range(60):  # An agent may start work before its servers have connected.
            if "time_machine_undo" not in model.requests[-1]:
                yield agent.shell("sleep 1")

    with loopback_only(), Model() as model:
        agent.prepare(model.url, shop.root)
        path = agent.environment.get("PATH", os.environ["PATH"])
        bare = [one for one in path.split(":") if not shutil.which("agent-time-machine", path=one)]
        agent.environment["PATH"] = ":".join([str(Path(sys.executable).parent), *bare])
        for line in INSTALLING[kind]:
            words = [word.format(clone=source) for word in line.split()]
            done = subprocess.run(
                [agent.command("", resume=False)[0], *words],
                env=installs.bare_environment(**agent.environment),
                cwd=shop.root,
                input="y\n",
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout + done.stderr

        model.follow(script())
        agent.run(shop.root, "alone")
        assert calls() == [(agent.name, "alone", "echo 1 > a")]
        assert "time_machine_undo" in model.requests[-1]
        if kind is ClaudeCode:  # Only its plugin has a file for the command.
            model.play()
            assert "waits for /tm approve" in agent.run(shop.root, "/tm help")
            assert model.requests == []

        shop.tm("setup", agent.name, "--yes")
        model.play(agent.shell("echo 2 > a"))
        agent.run(shop.root, "both")
        assert calls() == [(agent.name, "both", "echo 2 > a"), (agent.name, "alone", "echo 1 > a")]

        # Last, since Claude Code remembers a server that did not start.
        agent.environment["PATH"] = ":".join(bare)
        model.play(agent.shell("echo 3 > a"))
        assert "agent-time-machine is not on PATH" in agent.run(shop.root, "without")
        assert shop.files() == {"a": "3\n"}


def test_the_registrys_entry_starts_the_server_from_a_clone(project, source, tmp_path):  # noqa: F811
    entry = json.loads((CHECKOUT / "server.json").read_bytes())
    (provided,) = entry["_meta"].values()
    uvx = installs.venv("uv==0.13.8") / "bin" / provided["fromClone"]["command"]
    *program, serve = [str(source) if w == "PATH" else w for w in provided["fromClone"]["args"]]
    pinned = ["--python", sys.executable, "--constraints", str(source / "constraints.txt")]
    cache = {"UV_CACHE_DIR": str(installs.CACHE / "uv")}
    installs.run_installer([uvx, *pinned, *program, "--version"], **cache)
    project.write({"a": "1"})
    server = StdioServerParameters(
        command=str(uvx),
        args=["--offline", *pinned, *program, serve],
        cwd=project.root,
        env=installs.bare_environment(**cache),
    )

    with Agent(server) as agent:
        saved = agent.call("snapshot")

    assert project.tm("show", saved["id"], "a").stdout == "1"
    # What the registry's schema requires.
    assert re.fullmatch(r"[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+", entry["name"])
    assert 0 < len(entry["description"]) <= 100 and entry["version"]
