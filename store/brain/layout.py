"""The layout of a backup on the remote. Stock git, age and zstd can read all of it.

`main` has the files as the agent's home has them, with `.age` after those that are encrypted.
An archive's branch has one commit, with `sessions/MANIFEST` and the encrypted conversations.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.errors import NewerFormat
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.remote.commits import EXECUTABLE, PLAIN, Files
from agent_time_machine.store.remote.packs import FetchedObjects

# A branch has format 2 once it holds settings, which an earlier release would call forbidden.
FORMAT, FIRST_FORMAT = 2, 1
MAIN = "main"
ARCHIVES = "snapshots"
ABOUT = b".time-machine.json"
SEALED = b".age"
SESSIONS = b"sessions/"
MANIFEST = b"sessions/MANIFEST"
ARCHIVED = b".zst.age"
# What a host puts in a new repository, or a person adds to explain it. It is kept as it is.
_BOILERPLATE = re.compile(rb"(?:readme|licen[cs]e)(?:\.\w+)?|\.gitignore|\.gitattributes", re.I)


def about(profile: Profile, names: Iterable[bytes]) -> dict[str, Any]:
    has_settings = any(profile.is_setting(name.removesuffix(SEALED)) for name in names)
    return {"format": FORMAT if has_settings else FIRST_FORMAT, "agent": profile.agent}


def about_in(objects: FetchedObjects, files: Files) -> dict[str, Any]:
    """Empty if the branch does not say."""
    try:
        fields = json.loads(objects.read(files[ABOUT].oid))
        _check_format(int(fields["format"]))
        return dict(fields)
    except (KeyError, ValueError, TypeError):
        return {}


def agent_of(objects: FetchedObjects, files: Files) -> str:
    return str(about_in(objects, files).get("agent", ""))


def second_main(profile: Profile) -> str:
    """The branch to use when `main` holds another agent's backup, such as `main-codex`."""
    return f"{MAIN}-{profile.agent}"


def source_of(profile: Profile, path: bytes) -> bytes | None:
    """The path in the agent's home for a path on the remote. None if no backup may hold it."""
    plain = path.removesuffix(SEALED)
    if profile.is_sealed(plain):
        return plain if plain != path and plain.decode(errors="replace") in profile.sealed else None
    if profile.is_setting(plain):
        return plain if plain != path and not is_credential(plain) else None
    return path if profile.allows(path) and not is_credential(path) else None


def brain_part(files: Files) -> Files:
    return {
        path: file for path, file in files.items() if path != ABOUT and not is_boilerplate(path)
    }


def is_boilerplate(path: bytes) -> bool:
    return _BOILERPLATE.fullmatch(path) is not None


def forbidden(profile: Profile, files: Files) -> list[bytes]:
    return sorted(
        path
        for path, file in brain_part(files).items()
        if source_of(profile, path) is None or file.mode not in (PLAIN, EXECUTABLE)
    )


def is_archive(branch: str) -> bool:
    return branch == ARCHIVES or branch.startswith(f"{ARCHIVES}-")


def manifest_text(fields: Mapping[str, object]) -> bytes:
    return "".join(f"{key}={value}\n" for key, value in fields.items()).encode()


def manifest_of(objects: FetchedObjects, files: Files) -> dict[str, str]:
    text = objects.read(files[MANIFEST].oid).decode(errors="replace") if MANIFEST in files else ""
    fields = {k.strip(): v.strip() for k, _, v in (ln.partition("=") for ln in text.splitlines())}
    if re.fullmatch(r"[0-9]{1,9}", fields.get("format", "")):
        _check_format(int(fields["format"]))
    return fields


def _check_format(found: int) -> None:
    if found > FORMAT:
        raise NewerFormat(
            f"The backup has format {found}, and this release reads format {FORMAT}.",
            hint="Upgrade agent-time-machine. Nothing was changed.",
        )
