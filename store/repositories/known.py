"""The last git state that a workspace recorded, and what a look at git hands back.

It is a fact in the ledger, with the stamps of the files that it was read from. So a look that
finds git unchanged costs a few `stat` calls, in any process.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from agent_time_machine.store.model.git_changes import GitChange
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.platform.stamps import settled_stamp
from agent_time_machine.store.workspace import Workspace

_FACT, _GAPS = "git", "git_gaps"


class Stamps(NamedTuple):
    """Of the files that something was read from. With no digest, it must be read again."""

    sources: Sequence[str] = ()
    digest: int | None = None
    # The one source stands for its 256 folders of loose objects.
    fans_out: bool = False

    @classmethod
    def of(cls, sources: Iterable[bytes], read_at_ns: int) -> Stamps:
        listed = [*map(decode_path, sources)]
        return cls(listed, settled_stamp(listed, read_at_ns))

    @classmethod
    def of_loose(cls, objects: bytes, read_at_ns: int) -> Stamps:
        folder = decode_path(objects)
        return cls([folder], settled_stamp(_fan_out(folder), read_at_ns), fans_out=True)

    def hold(self, thorough: bool) -> bool:
        """Only a `thorough` look pays for those that fan out."""
        if self.fans_out and not thorough:
            return True
        sources = _fan_out(self.sources[0]) if self.fans_out else self.sources
        return self.digest is not None and self.digest == settled_stamp(sources)


def _fan_out(objects: str) -> list[str]:
    return [f"{objects}/{number:02x}" for number in range(256)]


class Known(NamedTuple):
    """The fact."""

    state: bytes
    # Each `.git` of the workspace, whatever it is and whether or not git could use it.
    markers: frozenset[bytes]
    # By what they vouch for: the markers, a git directory, its index, its packs or its loose
    # objects.
    stamps: dict[str, Stamps]
    # The folders in which a commit or a change of branch leaves a trace.
    folders: Sequence[str] = ()
    # What could not be saved, by its path. It is a fact of its own too: see `gaps_of`.
    gaps: Mapping[str, str] = {}

    @classmethod
    def load(cls, workspace: Workspace) -> Known | None:
        if (fact := workspace.facts.get(_FACT)) is None:
            return None
        stamps = {name: Stamps(*one) for name, one in fact["stamps"].items()}
        markers = frozenset(map(encode_path, fact["markers"]))
        return cls(bytes.fromhex(fact["state"]), markers, stamps, fact["folders"], fact["gaps"])

    @staticmethod
    def gaps_of(workspace: Workspace) -> Mapping[str, str]:
        """Each snapshot's result has them, and need not load all the stamps again."""
        return workspace.facts.get(_GAPS) or {}

    @staticmethod
    def forget(workspace: Workspace) -> None:
        """The next look reads git as if for the first time."""
        workspace.facts.put(_FACT, None)
        workspace.facts.put(_GAPS, None)

    def save(self, workspace: Workspace) -> None:
        markers = sorted(map(decode_path, self.markers))
        fact = self._asdict() | {"state": self.state.hex(), "markers": markers}
        workspace.facts.put(_FACT, fact)
        if self.gaps != self.gaps_of(workspace):
            workspace.facts.put(_GAPS, self.gaps or None)


class GitLook(NamedTuple):
    # The recorded state, brought up to date in all that is no news here, such as the commits
    # of another worktree.
    before: bytes = b""
    after: bytes = b""
    changes: Sequence[GitChange] = ()
    # To save once `after` is recorded. None if the fact still holds.
    known: Known | None = None
    # Saving it takes objects that are not in the store yet.
    has_objects: bool = False
    folders: Sequence[str] = ()


class Markers(NamedTuple):
    """The `.git` paths that a scan came upon."""

    # They were made since the last look.
    made: set[bytes]
    # They may have been there all along.
    found: set[bytes]
