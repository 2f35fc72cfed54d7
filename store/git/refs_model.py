"""Refs and their logs as values, git's rules for their names, and what a backend must do."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from agent_time_machine.store.git.locks import Locks
from agent_time_machine.store.model.patterns import lazy_pattern

HEAD = b"HEAD"
STASH = b"refs/stash"
SYMBOLIC = b"ref: "
# FETCH_HEAD and MERGE_HEAD hold more than one id, and are plain files under every backend.
ROOT_REFS = (
    HEAD,
    b"ORIG_HEAD",
    b"CHERRY_PICK_HEAD",
    b"REVERT_HEAD",
    b"REBASE_HEAD",
    b"AUTO_MERGE",
    b"BISECT_EXPECTED_REV",
)
WORKTREE_FOLDERS = (b"refs/bisect/", b"refs/worktree/", b"refs/rewritten/")
# git-check-ref-format(1)
_BAD_NAME = lazy_pattern(rb"[\x00-\x20\x7f~^:?*\[\\]|\.(?:\.|lock/|lock\Z|\Z)|/(?:[./]|\Z)|@\{")


class LogEntry(NamedTuple):
    old: bytes
    new: bytes
    # b"Name <mail>"
    who: bytes
    time: int
    # b"+0100"
    zone: bytes
    message: bytes


class RefUpdate(NamedTuple):
    """A value is an id, or b"ref: refs/heads/main", or None for a ref that is absent."""

    name: bytes
    old: bytes | None
    new: bytes | None


class Transaction(NamedTuple):
    """What a backend is to write. A name is in `appended` or in `logs`, never in both."""

    # None deletes.
    values: Mapping[bytes, bytes | None]
    appended: Mapping[bytes, LogEntry]
    # Whole logs. An empty one deletes.
    logs: Mapping[bytes, Sequence[LogEntry]]


class Backend(Protocol):
    """One way to store refs. `RefStore` says what `read`, `log` and `sources` give."""

    def read(self) -> dict[bytes, bytes]: ...

    def value(self, name: bytes) -> bytes | None: ...

    def values(self, names: Iterable[bytes]) -> dict[bytes, bytes | None]: ...

    def names(self) -> Collection[bytes]:
        """Every name under refs/ that is taken, even by a damaged ref."""

    def log(self, name: bytes) -> list[LogEntry]: ...

    def has_log(self, name: bytes) -> bool: ...

    def head_log_end(self) -> int: ...

    def head_log_between(self, start: int, end: int) -> list[LogEntry]: ...

    def sources(self) -> list[bytes]: ...

    def lock(self, locks: Locks, names: Collection[bytes], *, deleting: bool) -> None: ...

    def write(self, locks: Locks, transaction: Transaction) -> None: ...

    def tidy(self, names: Collection[bytes]) -> None:
        """Called once the locks on these names are gone, whether or not anything was written."""


def is_ref_name(name: bytes) -> bool:
    return not _BAD_NAME.search(name) if name.startswith(b"refs/") else name in ROOT_REFS


def is_per_worktree(name: bytes) -> bool:
    return name.startswith(WORKTREE_FOLDERS) or not name.startswith(b"refs/")


def parents_of(name: bytes) -> list[bytes]:
    """refs/heads/a/b gives refs/heads/a, refs/heads and refs."""
    parts = name.split(b"/")
    return [b"/".join(parts[:count]) for count in range(len(parts) - 1, 0, -1)]
