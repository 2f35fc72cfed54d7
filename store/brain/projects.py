"""Projects, as an agent names them: `/home/ann/my_shop` has the folder `-home-ann-my-shop`."""

import contextlib
import hashlib
import os
import re
import struct
from pathlib import Path

from agent_time_machine.store.git.settings import settings_in
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.profiles import Profile

# Where users' homes are on Linux, macOS and Windows, for a backup that does not say.
USUAL_HOME = re.compile(r"(?:-home|-Users|[A-Za-z]--Users)-[A-Za-z0-9]+(?=-|$)|-root(?=-|$)")
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_DEEPEST = 64


def dashed(path: str | Path) -> str:
    """The agents are JavaScript, in which a character beyond U+FFFF counts twice."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: "-" * (1 + (found[0] > "\uffff")), str(path))


def folder_name(profile: Profile, path: Path) -> str:
    """One that is cut ends in a hash of the path: Java's `hashCode`, in base 36."""
    name, longest = dashed(path), profile.longest_project
    if not longest or len(name) <= longest:
        return name
    code, digits = 0, ""
    for (unit,) in struct.iter_unpack("<H", str(path).encode("utf-16-le", "surrogatepass")):
        code = (code * 31 + unit) % 2**32
    code = min(code, 2**32 - code)
    while code or not digits:
        code, digit = divmod(code, 36)
        digits = _DIGITS[digit] + digits
    return f"{name[:longest]}-{digits}"


def find(profile: Profile, name: str) -> Path | None:
    """The project on this machine that has this folder. The name alone does not tell its path."""
    stem = name[: profile.longest_project or None]
    drive = re.match(r"([A-Za-z])--", name)
    todo = [Path(f"{drive[1]}:\\" if drive else "/")]
    for folder in todo:
        if folder_name(profile, folder) == name:
            return folder
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            todo += [
                Path(entry.path)
                for entry in entries
                if f"{stem}-".startswith(f"{dashed(entry.path)}-"[: len(stem) + (stem == name)])
                and entry.is_dir(follow_symlinks=False)
                and len(folder.parts) < _DEEPEST
            ]
    return None


def origin_of(home: Home, path: Path) -> str:
    """A digest of where the checkout was cloned from, the same over SSH and HTTPS. May be empty."""
    if not (path / ".git").exists():
        return ""
    address = dict(settings_in(home.user_home, home.config_home, str(path))).get(
        "remote.origin.url"
    )
    bare = re.sub(r"^\w+://(?:[^/]*@)?|^[^/:]*@|(?:\.git)?/*$", "", address or "").replace(":", "/")
    return bare and hashlib.sha256(os.fsencode(bare.lower())).hexdigest()[:16]
