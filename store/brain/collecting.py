"""Reading the files to back up from an agent's home.

`collect` alone decides which files leave the machine. One that it leaves out is neither sent nor
taken for deleted, so whatever the remote holds under that name stays.
"""

import os
import stat
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from agent_time_machine.store.brain import mixed_file, walking
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.skills import MANUAL, Skills
from agent_time_machine.store.brain.walking import UNREADABLE, WalkEntry
from agent_time_machine.store.git.ignore import IgnoreFile
from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.model import file_names, paths
from agent_time_machine.store.objects.chunks import LARGEST_WHOLE
from agent_time_machine.store.platform import reading
from agent_time_machine.store.scanning import sqlite_files
from agent_time_machine.store.scanning.fingerprints import Fingerprints

_NOT_ONE_BLOB = f"larger than {LARGEST_WHOLE >> 20} MB"
TOO_LARGE = "larger than max_file_mb"
_EXCLUDED = "excluded in config.toml"
_CREDENTIAL = "a credential"
# Most of a home is this: logs, caches, downloaded plugins, and state that is of one machine.
NO_PART = "no part of a brain"
# Clutter, unless it is a skill that goes by such a name.
_CLUTTER = (b"logs", b"cache", b"caches", b"pairing")


class Content(NamedTuple):
    data: bytes
    executable: bool


class Collected(NamedTuple):
    files: dict[bytes, Content]
    # What one might expect to be saved and is not, with the reason.
    left_out: dict[bytes, str]
    # How many bundled or installed skills are unchanged. They can be installed again.
    stock_skills: int
    # The folders that hold them.
    stock: frozenset[bytes]
    credentials: Fingerprints
    # What the agent's profile does not list, apart from its conversations.
    others: Mapping[bytes, str] = {}

    def all_left_out(self) -> dict[bytes, str]:
        return {**self.others, **dict.fromkeys(self.stock, "as it was installed"), **self.left_out}


def exclusions(brain: Brain) -> Callable[[bytes], bool]:
    """Tells whether this machine keeps a file out of backup and restore. It need not exist."""
    exclude = _excluded(brain)
    return lambda path: bool(
        exclude.match(path, False)
        or any(exclude.match(folder, True) for folder in paths.parents(path) if folder)
    )


def deleted(brain: Brain, collected: Collected, known: Iterable[bytes]) -> set[bytes]:
    """Those of the `known` files that are gone from the home, and not merely left out."""
    excluded, unseen = exclusions(brain), collected.left_out.keys() | collected.stock
    return {
        path
        for path in known
        if not (path in collected.files or paths.within(path, unseen) or excluded(path))
        and (mixed_file.is_mixed(brain, path) or not os.path.isfile(brain.root / os.fsdecode(path)))
    }


def collect(brain: Brain) -> Collected:
    profile, root = brain.profile, os.fsencode(brain.root)
    settings = brain.home.config().of(brain.root)
    exclude, stock = _excluded(brain), set[bytes]()
    # A backup's files are held in memory, scanned and merged, so each must be one blob.
    limit = min(int(settings.max_file_mb * MB), LARGEST_WHOLE)
    skills = Skills(brain.root, profile)
    top_files = walking.top_level_inodes(brain.root)
    files: dict[bytes, Content] = {}
    left_out: dict[bytes, str] = {}
    others: dict[bytes, str] = {}
    ignore_files: dict[bytes, IgnoreFile] = {}

    def wanted(entry: WalkEntry, is_dir: bool) -> bool:
        path, status = entry.path, entry.status
        link = stat.S_ISLNK(status.st_mode)
        if mixed_file.is_mixed(brain, path):
            return False
        if not any(
            test(path, is_dir=is_dir or link) for test in (profile.allows, profile.is_setting)
        ):
            is_database = profile.database and path.startswith(profile.database.encode())
            if not (is_database or profile.is_transcript(path, is_dir=is_dir)):
                others[path] = _CREDENTIAL if file_names.is_credential(path) else NO_PART
            return False
        reason = ""
        if exclude.match(path, is_dir):
            reason = _EXCLUDED
        elif _is_git_ignored(ignore_files, path, is_dir):
            reason = "git-ignored"
        elif is_dir:
            ignore_file = reading.read_start(None, b"/".join((root, path, b".gitignore")), limit)
            ignore_files[path] = IgnoreFile(ignore_file)
            if skills.is_stock(path, status):
                stock.add(path)
                return False
            if entry.name in _CLUTTER and not os.path.exists(b"/".join((root, path, MANUAL))):
                reason = "logs or a cache"
        elif link or profile.is_sealed(path):
            pass
        elif file_names.is_credential(path):
            reason = _CREDENTIAL
        elif b"/" in path and (status.st_dev, status.st_ino) in top_files:
            reason = "another name for a file that is not saved"
        if reason:
            left_out[path] = reason
        return not reason

    for entry in walking.walk(brain.root, wanted, left_out):
        if sqlite_files.is_database(entry.folder, entry.name):
            left_out[entry.path] = "a database"
        elif entry.status.st_size > limit:
            left_out[entry.path] = TOO_LARGE if limit < LARGEST_WHOLE else _NOT_ONE_BLOB
        else:
            try:
                data, status = reading.read_steady(entry.folder, entry.name, limit)
                files[entry.path] = Content(data, bool(status.st_mode & 0o100))
            except FileNotFoundError:
                continue
            except (OSError, reading.Changing):
                left_out[entry.path] = UNREADABLE
    if (mixed := profile.mixed.encode()) and mixed_file.place(brain).exists():
        if exclude.match(mixed, False):
            left_out[mixed] = _EXCLUDED
        else:
            try:
                files |= {mixed: Content(part, False)} if (part := mixed_file.read(brain)) else {}
                others[mixed] = f"all but its {' and '.join(profile.mixed_keys)}"
            except (OSError, ValueError):
                left_out[mixed] = UNREADABLE
    for place in profile.outside:
        if os.path.exists(brain.home.user_home / place):
            others[f"~/{place}".encode()] = "outside the agent's home"
    credentials = _credentials(brain, left_out)
    for path, content in [*files.items()]:
        if not profile.is_encrypted(path) and credentials.is_copy(content.data):
            del files[path]
            left_out[path] = _CREDENTIAL
    # A category's description comes with the bundled skills, and is ours only if one of them is.
    used = {up for path in files if path.endswith(b"/" + MANUAL) for up in paths.parents(path)}
    for path in [path for path in files if path.startswith(skills.folder + b"/")]:
        folder, name = paths.split(path)
        if name == b"DESCRIPTION.md" and folder not in used and folder.count(b"/") == 1:
            del files[path]
    return Collected(files, left_out, skills.stock, frozenset(stock), credentials, others)


def _is_git_ignored(ignore_files: dict[bytes, IgnoreFile], path: bytes, is_dir: bool) -> bool:
    """The home's own `.gitignore` does not count: in a repository of dotfiles it ignores it all."""
    for folder in filter(None, paths.parents(path)):
        if (verdict := ignore_files[folder].match(path[len(folder) + 1 :], is_dir)) is not None:
            return verdict
    return False


def _credentials(brain: Brain, left_out: dict[bytes, str]) -> Fingerprints:
    """Fingerprints of the credential files at the top, among the skills, and in the timeline."""
    registry, root = brain.home.registry, os.fsencode(brain.root)
    recorded = registry.find(brain.root)
    known = Fingerprints(registry.folder / recorded.id if recorded else brain.folder)
    names = filter(file_names.is_credential, [*os.listdir(root), *left_out])
    known.learn_files(paths.join(root, name) for name in names)
    return known


def _excluded(brain: Brain) -> IgnoreFile:
    return IgnoreFile(os.fsencode("\n".join(brain.home.config().of(brain.root).exclude)))
