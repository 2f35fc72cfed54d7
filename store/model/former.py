"""What a state does not say of a file: its date, and its other names.

Neither is content, so a `touch` makes no snapshot and two checkouts have the same trees. They are
noted only when a file is deleted, or when one with several names changes.
"""

from typing import NamedTuple

from agent_time_machine.store.model.entries import Entry, Kind, Reason


class Former(NamedTuple):
    """A file or folder as it was just before a change."""

    # From `version_of`.
    version: bytes
    # Its mtime in nanoseconds; 0 if that is not known.
    date: int
    # Its hard links in the workspace, and how many more it had.
    other_names: tuple[bytes, ...] = ()
    names_outside: int = 0

    @property
    def is_linked(self) -> bool:
        return bool(self.other_names or self.names_outside)


class Link(NamedTuple):
    """Once a plan's files are written, `path` is made another name of the file at `target`."""

    path: bytes
    target: bytes
    # The file gets a new date, since to `make` the content at `path` is new.
    is_touched: bool = False


def version_of(entry: Entry) -> bytes:
    """Equal for equal content. Empty for a folder. An unread file goes by its gap's mark."""
    return entry.mark.encode() or entry.oid if is_file(entry) else b""


def is_file(entry: Entry) -> bool:
    """Whether it is content, or a large file whose content is still to come."""
    return entry.is_content or (entry.reason is Reason.UNREAD and entry.kind is Kind.GAP)
