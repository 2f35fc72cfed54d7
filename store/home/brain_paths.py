"""Whether a path in an agent's home is part of its brain. The name alone decides."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model import paths

# Refused wherever they are: version control, caches, logs, locks, databases and half-written files.
_NEVER = re.compile(
    rb"\.(?:git|jj|hg|svn)[ .]*|git~\d|__pycache__|node_modules|\.?venv|site-packages|\.ds_store"
    rb"|\.(?:\w+_)?cache|.*\.(?:pyc|log|log\.\d+|pid|tmp|sw[po])|.*\.(?:md|json)\.lock|\..*\.lock"
    rb"|.*\.(?:db|sqlite3?)(?:-wal|-shm|-journal)?",
    re.DOTALL,
)
_DEEPEST = 64


def allows(profile: Profile, path: bytes, *, is_dir: bool = False) -> bool:
    """For a folder: whether anything in it may be."""
    names = paths.parts(path)
    if len(names) > _DEEPEST or any(_NEVER.fullmatch(name.lower()) for name in names):
        return False
    hidden = len(names) > 1 and names[0] == profile.skills.encode() and names[1].startswith(b".")
    if hidden and names[1] != profile.archive.encode():
        return False
    return matches((*profile.saved, *profile.sealed), path, is_dir=is_dir)


def is_transcript(profile: Profile, path: bytes, *, is_dir: bool = False) -> bool:
    odd = any(_NEVER.fullmatch(name.lower()) for name in paths.parts(path))
    return not odd and matches(profile.transcripts, path, is_dir=is_dir)


def matches(patterns: Iterable[str], path: bytes, *, is_dir: bool = False) -> bool:
    names = paths.parts(path)
    for pattern in patterns:
        wanted = pattern.encode().split(b"/")
        if (is_dir or len(names) >= len(wanted)) and all(map(fnmatchcase, names, wanted)):
            return True
    return False
