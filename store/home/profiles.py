"""What an agent keeps in its home. Whatever its profile omits is neither recorded nor sent.

A pattern is a path from the agent's home, with `*` for part of one name. It covers all under it.
"""

from typing import NamedTuple


class Profile(NamedTuple):
    agent: str
    # Its usual homes, in a hidden folder of the user's, and the variable that names another.
    homes: tuple[str, ...]
    variable: str
    saved: tuple[str, ...]
    # A file in the first home. It holds the name that stands for `*` in the home now in use.
    active: str = ""
    # These hold secrets by design, so they go encrypted.
    sealed: tuple[str, ...] = ()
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
