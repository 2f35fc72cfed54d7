"""Which skills the agent neither wrote nor changed. In any doubt, a skill counts as its own."""

import hashlib
import json
import os
import re
from pathlib import Path

from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model import paths
from agent_time_machine.store.platform import mounts, reading
from agent_time_machine.store.platform.locating import is_link
from agent_time_machine.store.text.decoding import decoded

MANUAL = b"SKILL.md"
_LARGEST = 20 << 20
_FRONT = re.compile(r"(?ms)^\s*---\s*$(.*?)^\s*---\s*$")
_NAME = re.compile(r"(?m)^\s*name:(.*)$")


class Skills:
    def __init__(self, root: Path, profile: Profile) -> None:
        self.folder = profile.skills.encode()
        self.stock = 0
        self._root = root
        # Hermes notes a digest of each skill as it was bundled, and as it came from a hub.
        lines = _text(root / profile.skills / ".bundled_manifest").splitlines()
        self._bundled = {n.strip(): d.strip() for n, _, d in (ln.partition(":") for ln in lines)}
        try:
            rows = json.loads(_text(root / profile.skills / ".hub/lock.json"))["installed"].values()
            self._installed = {row["install_path"]: row["content_hash"] for row in rows}
        except (ValueError, KeyError, TypeError, AttributeError):
            self._installed = {}

    def is_stock(self, path: bytes, status: os.stat_result) -> bool:
        """Whether this folder is an untouched skill, or a collection that cannot be written."""
        if self.folder not in paths.parents(path):
            return False
        folder = self._root / os.fsdecode(path)
        if mounts.is_read_only_mount(folder) or not status.st_mode & 0o222:
            self.stock += (found := sum(1 for _ in folder.rglob(MANUAL.decode())))
            return found > 0
        if not (manual := _text(folder / MANUAL.decode())):
            return False
        bundled = self._bundled.get(_name(manual) or folder.name)
        installed = self._installed.get(os.fsdecode(path[len(self.folder) + 1 :]))
        same = bool(bundled or installed) and not _digests(folder).isdisjoint((bundled, installed))
        self.stock += same
        return same


def _name(manual: str) -> str:
    front = _FRONT.search(manual[:4000])
    name = _NAME.search(front[1]) if front else None
    return name[1].strip().strip("\"'") if name else ""


def _digests(folder: Path) -> set[str]:
    """As Hermes works them out. Running a skill leaves bytecode, which is no change to it."""
    found = set()
    try:
        everything = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        for files in (everything, [path for path in everything if path.suffix != ".pyc"]):
            bundled, installed = hashlib.md5(usedforsecurity=False), hashlib.sha256()
            for path in files:
                if is_link(path) or path.stat().st_size > _LARGEST:
                    return set()
                name, data = os.fsencode(path.relative_to(folder).as_posix()), path.read_bytes()
                bundled.update(name + data)
                installed.update(name + b"\0" + data)
            found |= {bundled.hexdigest(), f"sha256:{installed.hexdigest()[:16]}"}
    except OSError:
        return set()
    return found


def _text(path: Path) -> str:
    return decoded(reading.read_start(None, os.fsencode(path), 1 << 20))
