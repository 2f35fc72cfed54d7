"""All that the environment decides: our home, and whether to use the recorder."""

import os
from pathlib import Path

from agent_time_machine.server.agents import brain_profiles
from agent_time_machine.server.runtime.default_home import default_home
from agent_time_machine.server.runtime.upgrading import taking_over
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import spelling

_ON, _OFF = ("", "1", "true", "yes", "on"), ("0", "false", "no", "off")


def real_path(typed: str) -> Path:
    """A path as a person typed it, made absolute, with `~` and links resolved."""
    if not typed or "\0" in typed:
        raise BadInput("A path is empty, or holds a NUL.", hint="Name a file or folder.")
    return Path(spelling.real_path(os.path.expanduser(typed)))


def home_path(named: str | None = None) -> Path:
    return real_path(named or os.environ.get("TM_HOME") or default_home())


def find_home(named: str | None = None) -> Home:
    config_home = os.environ.get("XDG_CONFIG_HOME")
    return Home(
        home_path(named),
        user_home=Path.home(),
        config_home=Path(config_home) if config_home else None,
        profiles=brain_profiles,
        taking_over=taking_over,
    )


def recorder_wanted() -> bool:
    value = os.environ.get("TM_RECORDER", "")
    if value.lower() not in (*_ON, *_OFF):
        raise BadInput(f"TM_RECORDER is {value!r}.", hint="Set it to true or false, or unset it.")
    return value.lower() in _ON
