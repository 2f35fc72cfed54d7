"""What an agent keeps in its home. Whatever its profile omits is neither recorded nor sent.

A pattern is a path from the agent's home, with `*` for part of one name. It covers all under it.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.patterns import lazy_pattern

# Refused wherever they are: version control, caches, logs, locks, databases and half-written files.
_NEVER = lazy_pattern(
    rb"\.(?:git|jj|hg|svn)[ .]*|git~\d|__pycache__|node_modules|\.?venv|site-packages|\.ds_store"
    rb"|\.(?:\w+_)?cache|.*\.(?:pyc|log|log\.\d+|pid|tmp|sw[po])|.*\.(?:md|json)\.lock|\..*\.lock"
    rb"|.*\.(?:db|sqlite3?)(?:-wal|-shm|-journal)?",
    re.DOTALL,
)
_DEEPEST = 64


class Profile(NamedTuple):
    agent: str
    # Its usual homes, in a hidden folder of the user's, and the variable that names another.
    homes: tuple[str, ...]
    variable: str
    saved: tuple[str, ...]
    # With no `variable`: one that names the folder in which its home lies.
    variable_above: str = ""
    # A file in the first home. It holds the name that stands for `*` in the home now in use.
    active: str = ""
    # These hold secrets by design, so they go encrypted.
    sealed: tuple[str, ...] = ()
    # Settings, hook registrations, plugin lists and keybindings. They can hold keys, so they go
    # encrypted, and stay out of the local history.
    settings: tuple[str, ...] = ()
    # A JSON file that mixes settings with the agent's state, and the keys that are settings. It
    # lies beside the usual home, and in any other.
    mixed: str = ""
    mixed_keys: tuple[str, ...] = ()
    # The list of its plugins, whose files are not carried, and the command that fetches them.
    plugins: tuple[str, str] = ("", "")
    # It holds a folder for each project, named after its path. A longer name than this is cut.
    projects: str = ""
    longest_project: int = 0
    # Or a folder has any name, in lower case, and this file in it holds the project's path.
    project_marker: str = ""
    # What it also reads, from the user's home. That is not carried, so a backup names it.
    outside: tuple[str, ...] = ()
    # The folder of skills. Its hidden entries are the agent's bookkeeping, apart from `archive`.
    skills: str = "skills"
    archive: str = ""
    # Lists of notes, which two machines can each start on their own, and the line between notes.
    memories: tuple[str, ...] = ("memories",)
    separator: str = ""
    # JSON files with fields that change at every run, which alone is not worth a commit.
    restless: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # Its conversations: one SQLite database, or files that are only added to.
    database: str = ""
    transcripts: tuple[str, ...] = ()
    # Signs that it is running: files that it holds open, locks, or names for its process id.
    held: tuple[str, ...] = ()
    locks: tuple[str, ...] = ()
    pid_files: tuple[str, ...] = ()

    @property
    def has_conversations(self) -> bool:
        """In a form that a backup can carry."""
        return bool(self.database or self.transcripts)

    def allows(self, path: bytes, *, is_dir: bool = False) -> bool:
        """Whether a path is part of the brain, by its name alone. Of a folder: any path in it."""
        names = paths.parts(path)
        if len(names) > _DEEPEST or _is_refused(path):
            return False
        hidden = len(names) > 1 and names[0] == self.skills.encode() and names[1].startswith(b".")
        if hidden and names[1] != self.archive.encode():
            return False
        return _matches((*self.saved, *self.sealed), path, is_dir=is_dir)

    def is_transcript(self, path: bytes, *, is_dir: bool = False) -> bool:
        return not _is_refused(path) and _matches(self.transcripts, path, is_dir=is_dir)

    def is_sealed(self, path: bytes) -> bool:
        return _matches(self.sealed, path)

    def is_setting(self, path: bytes, *, is_dir: bool = False) -> bool:
        patterns = filter(None, (*self.settings, self.mixed))
        return not _is_refused(path) and _matches(patterns, path, is_dir=is_dir)

    def is_encrypted(self, path: bytes) -> bool:
        return self.is_sealed(path) or self.is_setting(path)

    def is_memory(self, path: bytes) -> bool:
        return _matches(self.memories, path)


def _is_refused(path: bytes) -> bool:
    return any(_NEVER.fullmatch(name.lower()) for name in paths.parts(path))


def _matches(patterns: Iterable[str], path: bytes, *, is_dir: bool = False) -> bool:
    names = paths.parts(path)
    for pattern in patterns:
        wanted = pattern.encode().split(b"/")
        if (is_dir or len(names) >= len(wanted)) and all(map(fnmatchcase, names, wanted)):
            return True
    return False
