"""What a path holds in a state, and how that changes.

Paths are bytes, relative to the workspace and joined by "/"; the root is b"". Object ids are
the 20 raw bytes. An absent path is None wherever an entry could stand.

A large file is a tree of chunks. Its id is that tree's id followed by the file's size, so that
nothing can take it for a blob and load it whole. `objects.chunks.stream` reads either kind.
"""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    FILE = "file"
    LINK = "link"
    FOLDER = "folder"
    GAP = "gap"


class Area(StrEnum):
    """Which tree of a commit holds an entry."""

    FILES = "files"
    IGNORED = "ignored"
    SEALED = "sealed"


class Reason(StrEnum):
    """Why a path was not saved. The values are stored, so they never change."""

    PENDING = "not-scanned"
    UNWALKED = "never-scanned"
    UNREAD = "not-read-yet"
    TOO_LARGE = "too-large"
    IGNORED_LIMIT = "ignored-limit"
    UNREADABLE = "unreadable"
    CHANGING = "changing"
    SPECIAL = "special"
    TOO_DEEP = "too-deep"
    TOO_MANY = "too-many"
    CREDENTIAL = "credential"
    REGENERABLE = "regenerable"
    OVER_BUDGET = "over-budget"
    EXCLUDED = "excluded"
    VERSION_CONTROL = "version-control"
    GIT_DAMAGED = "git-damaged"
    GIT_OBJECTS_NOT_KEPT = "git-objects-not-kept"
    WORKTREE = "worktree"
    STORE = "store"
    SHARED_MEMORY = "shared-memory"
    QUOTA = "quota"
    EVICTED = "evicted"
    FORGOTTEN = "forgotten"
    DAMAGED = "damaged"
    NOT_BRAIN = "not-brain"
    NOT_PUSHED = "not-pushed"


# Gaps that every project has and nobody needs to hear about while they stay in place.
ROUTINE_GAPS = frozenset(
    {
        Reason.REGENERABLE,
        Reason.VERSION_CONTROL,
        Reason.STORE,
        Reason.SHARED_MEMORY,
        Reason.NOT_BRAIN,
    }
)


SIZE_LIMITS = frozenset({Reason.TOO_LARGE, Reason.IGNORED_LIMIT, Reason.QUOTA})


class Entry(NamedTuple):
    """What one path holds."""

    kind: Kind
    mode: int = 0
    # The content of a file or link. For a folder, a handle that only `Trees` can open.
    oid: bytes = b""
    area: Area = Area.FILES
    # Why a gap was not saved. On a folder: the names that it does not list are gaps too.
    reason: Reason | None = None
    # Tells two versions apart where the id cannot: of a gap, or of a sealed file.
    mark: str = ""

    @property
    def is_content(self) -> bool:
        return self.kind is Kind.FILE or self.kind is Kind.LINK


def chunked_id(tree: bytes, size: int) -> bytes:
    return tree + size.to_bytes(8)


def split_chunked(oid: bytes) -> tuple[bytes, int]:
    """The tree of chunks, and the size of the file."""
    return oid[:20], int.from_bytes(oid[20:])


def is_chunked(oid: bytes) -> bool:
    return len(oid) == 28


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.FOLDER


def is_gap(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.GAP


def gap_size(gap: Entry) -> int | None:
    """The size of a file that was over a limit. It ends the mark, as in "5e1c09af:2048"."""
    size = gap.mark.partition(":")[2]
    return int(size) if size.isdecimal() and len(size) < 20 else None


def without_size(entry: Entry) -> Entry:
    """A gap as format 1 has it, and as it is pushed."""
    return entry._replace(mark=entry.mark.partition(":")[0]) if entry.kind is Kind.GAP else entry


def is_ignored(entry: Entry | None) -> bool:
    """A sealed credential counts: it too stays out of whatever does not name it."""
    return entry is not None and entry.area is not Area.FILES


def is_sealed(entry: Entry | None) -> bool:
    return entry is not None and entry.area is Area.SEALED


def alike(one: Entry | None, other: Entry | None) -> bool:
    """Whether the disk looks the same in both, leaving aside what a folder contains."""
    if one is None or other is None:
        return one is other
    if one.kind is not other.kind or one.mode != other.mode or one.mark != other.mark:
        return False
    return not one.is_content or one.oid == other.oid or one.area is Area.SEALED


class Change(NamedTuple):
    path: bytes
    before: Entry | None
    after: Entry | None

    @property
    def name(self) -> str:
        """added, deleted or modified; or saved and unsaved, where only our knowledge changed."""
        before, after = self.before, self.after
        if before is None:
            return "added"
        if after is None:
            # Looking for the first time and finding nothing is no deletion.
            return "saved" if before.reason in (Reason.PENDING, Reason.UNWALKED) else "deleted"
        if before.kind is Kind.GAP and after.kind is not Kind.GAP:
            return "saved"
        if before.kind is not Kind.GAP and after.kind is Kind.GAP:
            return "unsaved"
        return "modified"

    @property
    def ignored(self) -> bool:
        return is_ignored(self.before) or is_ignored(self.after)
