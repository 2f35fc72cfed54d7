"""Projects, as an agent names them: `/home/ann/my_shop` has the folder `-home-ann-my-shop`.

An agent with a `project_marker` may call that folder `my-shop` on one machine and `my-shop-1` on
the next. In a backup it has the long name too.
"""

import contextlib
import hashlib
import os
import re
import struct
from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.store.git.settings import settings_in
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.platform import reading

# Where users' homes are on Linux, macOS and Windows, for a backup that does not say.
USUAL_HOME = re.compile(r"(?:-home|-Users|[A-Za-z]--Users)-[A-Za-z0-9]+(?=-|$)|-root(?=-|$)")
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_DEEPEST = 64
_LONGEST_PATH = 4096


def dashed(profile: Profile, path: str | Path) -> str:
    """The agents are JavaScript, in which a character beyond U+FFFF counts twice."""
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "-" * (1 + (found[0] > "\uffff")), str(path))
    return name.lower() if profile.project_marker else name


def folder_name(profile: Profile, path: Path) -> str:
    """One that is cut ends in a hash of the path: Java's `hashCode`, in base 36."""
    name, longest = dashed(profile, path), profile.longest_project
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
                if f"{stem}-".startswith(
                    f"{dashed(profile, entry.path)}-"[: len(stem) + (stem == name)]
                )
                and entry.is_dir(follow_symlinks=False)
                and len(folder.parts) < _DEEPEST
            ]
    return None


def marked(profile: Profile, root: Path) -> dict[str, str]:
    """The name in a backup for each folder with a marker. No two folders get the same one."""
    names: dict[str, str] = {}
    top = root / profile.projects
    markers = top.glob(f"*/{profile.project_marker}") if profile.project_marker else ()
    for marker in sorted(markers):
        path = decode_path(reading.read_start(None, os.fsencode(marker), _LONGEST_PATH)).strip()
        name, own = folder_name(profile, Path(path)), marker.parent.name
        if path and (name == own or not (name in names.values() or os.path.lexists(top / name))):
            names[own] = name
    return names


def folder_of(profile: Profile, path: bytes) -> str:
    """The name of the project's folder that holds it, if one does."""
    top, *below = decode_path(path).split("/")
    return below[0] if len(below) > 1 and top == profile.projects else ""


def renamed(profile: Profile, path: bytes, folders: Mapping[str, str]) -> bytes:
    if (new := folders.get(folder_of(profile, path))) is None:
        return path
    top, _, rest = path.split(b"/", 2)
    return b"/".join((top, encode_path(new), rest))


def origin_of(home: Home, path: Path) -> str:
    """A digest of where the checkout was cloned from, the same over SSH and HTTPS. May be empty."""
    if not (path / ".git").exists():
        return ""
    address = dict(settings_in(home.user_home, home.config_home, str(path))).get(
        "remote.origin.url"
    )
    bare = re.sub(r"^\w+://(?:[^/]*@)?|^[^/:]*@|(?:\.git)?/*$", "", address or "").replace(":", "/")
    return bare and hashlib.sha256(os.fsencode(bare.lower())).hexdigest()[:16]
