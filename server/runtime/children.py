"""The command line by which a child process of ours finds the same home."""

import sys
from pathlib import Path

from agent_time_machine.server.agents import brain_profiles
from agent_time_machine.server.runtime.upgrading import taking_over
from agent_time_machine.store.home.home import Home


def child_command(module: str, home: Home, *arguments: str) -> list[str]:
    """Runs one of our modules, which passes its arguments to `home_from`."""
    places = map(str, (home.path, home.user_home, home.config_home))
    return [sys.executable, "-P", "-X", "utf8", "-m", module, *places, *arguments]


def home_from(arguments: list[str]) -> Home:
    path, user_home, config_home = map(Path, arguments[:3])
    return Home(
        path,
        user_home=user_home,
        config_home=config_home,
        profiles=brain_profiles,
        taking_over=taking_over,
    )
