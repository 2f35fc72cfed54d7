"""Combining two machines' versions of one file. A wrong merge is worse than a conflict."""

import ast
import hashlib
import json
import re
import tomllib
import warnings
from codecs import BOM_UTF8

from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.text.json_merge import merge_json, without
from agent_time_machine.store.text.lines import is_binary
from agent_time_machine.store.text.merge import merge
from agent_time_machine.store.text.notes_merge import merge_notes

_NOTES = (b".md", b".markdown", b".txt")
_FRONT_MATTER = re.compile(rb"---\n(.*?\n)---\n", re.DOTALL)
_TOP_KEY = re.compile(rb"(?m)^([\w-]+):")


def merge_file(
    profile: Profile, path: bytes, base: bytes | None, ours: bytes, theirs: bytes
) -> bytes | None:
    """None for a conflict. `base` is None if the two versions have no common ancestor.

    Line endings, a byte order mark and the final newline are no change: they stay as in `ours`.
    """
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    if any(map(is_binary, (base or b"", ours, theirs))):
        return None
    was, mine, other = map(_clean, (base or b"", ours, theirs))
    name, is_memory = path.lower(), profile.is_memory(path)
    merged: bytes | None
    if mine == other or not (was or mine):
        merged = other
    elif name.endswith(b".json"):
        volatile = dict(profile.restless).get(decode_path(path), ())
        merged = merge_json(was or None, mine, other, volatile)
    elif name.endswith(_NOTES) and (was or is_memory):
        merged = merge_notes(was, mine, other, profile.separator.encode())
    else:
        merged = merge(was, mine, other)
    if merged is None:
        return None
    if merged not in (mine, other) and not _is_well_formed(name, merged):
        return None
    return ours if merged == mine else _styled(merged, ours or theirs)


def stable_digest(profile: Profile, path: bytes, data: bytes) -> str:
    """A JSON file's digest without volatile fields, such as a job's last run. Else empty."""
    restless = dict(profile.restless).get(decode_path(path))
    if restless is None:
        return ""
    try:
        return hashlib.sha256(json.dumps(without(json.loads(data), restless)).encode()).hexdigest()
    except (ValueError, RecursionError):
        return ""


def lasting(profile: Profile, path: bytes, data: bytes) -> bytes:
    """What an encrypted file's mark is made from."""
    return stable_digest(profile, path, data).encode() or data


def _clean(data: bytes) -> bytes:
    data = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
    return data + b"\n" if data and not data.endswith(b"\n") else data


def _styled(clean: bytes, like: bytes) -> bytes:
    if not like.endswith(b"\n"):
        clean = clean.removesuffix(b"\n")
    if like.count(b"\r\n") * 2 > like.count(b"\n"):
        clean = clean.replace(b"\n", b"\r\n")
    return BOM_UTF8 + clean if like.startswith(BOM_UTF8) else clean


def _is_well_formed(name: bytes, text: bytes) -> bool:
    """As far as it can be told: Python and TOML parse, and YAML sets no top-level key twice."""
    try:
        if name.endswith(b".py"):
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text)
        elif name.endswith(b".toml"):
            tomllib.loads(text.decode())
    except (SyntaxError, ValueError, RecursionError):
        return False
    front = _FRONT_MATTER.match(text)
    yaml = text if name.endswith((b".yaml", b".yml")) else front[1] if front else b""
    keys = _TOP_KEY.findall(yaml)
    return len(keys) == len({*keys})
