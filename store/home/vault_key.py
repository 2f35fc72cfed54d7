"""Where the vault's private key is, and making one where the person has chosen none.

The home notes which file it uses, since hooks, servers and terminals do not all have the same
XDG_CONFIG_HOME. The note also shows when that file has been lost or replaced.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.settings import Settings
from agent_time_machine.store.model.errors import BadInput, WrongKey, writing_in
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.locking import file_lock

_NOTE = "vault.json"
_LOCK_SECONDS = 5


class OwnKey(NamedTuple):
    path: Path
    recipient: str
    # It was made just now, because the one before it is gone.
    replaces_lost: bool


class _Note(NamedTuple):
    path: str
    stamp: str
    generation: int


def key_file(home: Home, settings: Settings) -> Path:
    """Where the key is, or would be made."""
    if named := settings.vault_key:
        return Path(f"{home.user_home}{named[1:]}" if named.startswith("~/") else named)
    return noted_key_file(home) or home.config_home.absolute() / "time-machine" / "vault.key"


def noted_key_file(home: Home) -> Path | None:
    """The key that this home found or made by itself, if it is still there."""
    note = _read_note(home)
    return Path(note.path) if note and os.path.exists(note.path) else None


def generation(home: Home, settings: Settings) -> int:
    """0 up to and with the first key. It rises as soon as the key's file is lost or changed."""
    note = _read_note(home) if settings.vault and not settings.vault_recipients else None
    return note.generation + (note.stamp != _stamp(note.path)) if note else 0


def check_place(home: Home, path: Path) -> None:
    if Path(os.path.realpath(path)).is_relative_to(home.path):
        raise BadInput(
            f"{path} is inside the home, where the key would lie beside what it locks.",
            hint="Name a file somewhere else.",
        )


def find_or_make(home: Home, settings: Settings) -> OwnKey:
    """On return the key is on disk, so nothing is ever sealed to one that a crash could lose."""
    from agent_time_machine.store.home.sealing import Key

    with writing_in(home.path), file_lock(home.path / "vault.lock", _LOCK_SECONDS):
        path, note = key_file(home, settings), _read_note(home)
        check_place(home, path)
        is_new = not os.path.lexists(path)
        if is_new:
            # Another home of the same user may get there first. Its key serves both.
            with writing_in(path.parent), contextlib.suppress(FileExistsError):
                Key.new().save(path)
        stamp = _stamp(path)
        recipients = Key.load(path).recipients
        if not recipients:
            raise WrongKey(f"{path} is an SSH key, and its public half has not been given.")
        if note is None or (note.path, note.stamp) != (str(path), stamp):
            with contextlib.suppress(OSError):  # Whoever made it may not have got so far.
                durable.sync_all([str(path), *map(str, path.parents[:3])])
            now = _Note(str(path), stamp, note.generation + 1 if note else 0)
            durable.replace(home.path / _NOTE, json.dumps(now._asdict()).encode())
        was_lost = note is not None and (note.path == str(path) or not os.path.exists(note.path))
        return OwnKey(path, recipients[0], is_new and was_lost)


def _read_note(home: Home) -> _Note | None:
    try:
        note = _Note(**json.loads(durable.read(f"{home.path}/{_NOTE}")))
        return _Note(str(note.path), str(note.stamp), int(note.generation))
    except (OSError, ValueError, TypeError):
        return None


def _stamp(path: str | Path) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"
