"""Which folders may take a copy of a state, or a fork."""

import os

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.platform import locating
from agent_time_machine.store.scanning.rules import in_version_control


def problem_with_destination(home: Home, destination: bytes) -> str:
    """Why a state cannot be written into this folder. Empty if it can."""
    if locating.relative(os.fsencode(home.path), destination) is not None:
        return "is part of the store"
    if in_version_control(destination, destination):
        return "belongs to version control"
    try:
        return "is not empty" if os.listdir(destination) else ""
    except FileNotFoundError:
        return ""
    except OSError as error:
        return f"cannot be used ({error.strerror})"
