"""The settings in a file that holds the agent's state too, such as its sign-in.

To the rest of a backup, it is a file in the agent's home that has only those settings.
"""

import json
from pathlib import Path
from typing import Any

from agent_time_machine.store.brain.brain import Brain


def is_mixed(brain: Brain, path: bytes) -> bool:
    return path == brain.profile.mixed.encode() != b""


def place(brain: Brain) -> Path:
    inside = brain.root / brain.profile.mixed
    return brain.home.user_home / inside.name if brain.is_usual and not inside.exists() else inside


def read(brain: Brain) -> bytes | None:
    """None if it has no settings. Raises ValueError if it is not a JSON object."""
    whole, found = _load(brain), dict[str, Any]()
    for pattern in brain.profile.mixed_keys:
        _move(whole, found, pattern.split("/"))
    return _dump(found) if found else None


def with_settings(brain: Brain, settings: bytes | None) -> bytes:
    """The whole file, with these in place of its own. Any other key in them is ignored."""
    whole, new = _load(brain), _parse(settings or b"")
    for pattern in brain.profile.mixed_keys:
        _move(whole, {}, pattern.split("/"))
        _move(new, whole, pattern.split("/"))
    return _dump(whole)


def _move(source: dict[str, Any], target: dict[str, Any], keys: list[str]) -> None:
    """`*` is any key. An empty value is no setting."""
    for key in [key for key in source if keys[0] in ("*", key) and source[key]]:
        if len(keys) == 1:
            target[key] = source.pop(key)
        elif isinstance(source[key], dict) and isinstance(below := target.get(key, {}), dict):
            _move(source[key], below, keys[1:])
            target.update({key: below} if below else {})


def _load(brain: Brain) -> dict[str, Any]:
    try:
        return _parse(place(brain).read_bytes())
    except FileNotFoundError:
        return {}


def _parse(data: bytes) -> dict[str, Any]:
    if not isinstance(value := json.loads(data.strip() or b"{}"), dict):
        raise ValueError("it is not a JSON object")
    return value


def _dump(value: dict[str, Any]) -> bytes:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace") + b"\n"
