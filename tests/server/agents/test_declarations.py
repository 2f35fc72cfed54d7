"""What must hold for every agent's file."""

import subprocess
import sys

import pytest

from agent_time_machine.server.agents import agents, brain_profiles

IMPORTED = """
import atexit, sys
from agent_time_machine.server import __main__, agents
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
"""


def imported(code, *words):
    done = subprocess.run([sys.executable, "-c", IMPORTED + code, *words], capture_output=True)
    assert done.returncode == 0, done
    return {name.removeprefix("agent_time_machine.") for name in done.stderr.decode().split()}


@pytest.mark.parametrize("name", brain_profiles())
def test_each_usual_home_is_known_as_that_agents(project, name):
    profile, home = brain_profiles()[name], project.home
    assert profile.agent == name
    assert agents()[name].home in (profile.homes[0], *profile.outside)
    for usual in profile.homes:
        assert home.registry.brain_at(home.user_home / usual.replace("*", "work")) == profile
        assert home.registry.brain_at(home.user_home / ".other" / usual) is None


def test_loading_the_agents_imports_nothing_that_only_setup_needs():
    modules = imported("agents.agents()")

    assert "server.agents.hermes" in modules
    assert not modules & {"tomlkit", "yaml", "desktop", "hermes_plugin", "server.setup"}


def test_listing_a_project_loads_no_agent(project):
    project.snapshot({"a": "1"})

    modules = imported("__main__.main()", "-C", project.root, "list")

    assert "server.cli.commands.list" in modules
    assert "server.agents.base.agent" not in modules
    assert not modules & {"resources.models", "server.actions.history.diffs", "store.text.patch"}
