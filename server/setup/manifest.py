"""What is installed where. Removal also works without it, only less tidily."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.agents.base.scope import FOLDER
from agent_time_machine.store.platform import durable

# The SHA-256 of a file with our entries removed, and the edits that turn it into the original.
FormattingPatch = tuple[str, list[tuple[int, int, str]]]


class Installation(NamedTuple):
    agent: str
    # Empty for the user's own settings.
    project: str
    # When its files last changed.
    time: float
    python: str
    # The variables that said where its files are.
    environment: dict[str, str]
    # By path, for each file that existed before setup. See formatting.py.
    traces: dict[str, FormattingPatch]
    # The folders that were made for it.
    folders: list[str]
    # What the person has to do before the hook can fire.
    step: str = ""
    # The files that name the hook's script.
    hooked: Sequence[str] = ()
    # Those that have to name it too, if they exist.
    overriding: Sequence[str] = ()


def read(home: Path) -> list[Installation]:
    try:
        records = [{"traces": {}} | one for one in json.loads(_path(home).read_bytes())]
        return [
            Installation(**{k: one[k] for k in Installation._fields if k in one}) for one in records
        ]
    except (OSError, ValueError, TypeError, KeyError):
        return []


def write(home: Path, installations: list[Installation]) -> None:
    records = [one._asdict() for one in installations]
    durable.make_folder(home / FOLDER)
    durable.replace(_path(home), json.dumps(records, indent=1).encode())


def _path(home: Path) -> Path:
    return home / FOLDER / "installed.json"
