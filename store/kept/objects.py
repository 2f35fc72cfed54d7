"""The objects in some folders, parsed."""

import functools
from collections.abc import Collection, Iterable

from agent_time_machine.store.kept import graph, parsing, withheld
from agent_time_machine.store.kept.folders import ObjectFolders
from agent_time_machine.store.kept.loose import BLOB, COMMIT, TAG, TREE
from agent_time_machine.store.kept.parsing import Commit
from agent_time_machine.store.kept.withheld import Note


class Objects(ObjectFolders):
    def __init__(
        self, folders: Iterable[bytes], hash_size: int, shallow: Collection[bytes] = ()
    ) -> None:
        """The commits in `shallow` read as having no parents."""
        super().__init__(folders, hash_size)
        self._shallow = frozenset(shallow)
        self._commits: dict[bytes, Commit] = {}

    def commit(self, oid: bytes) -> Commit | None:
        found = self._commits.get(oid) or self._remember(oid, self._content(oid, COMMIT))
        return found or self._withheld_commit(oid)

    @functools.cached_property
    def withheld(self) -> dict[bytes, Note]:
        """The credentials that a pool among the folders knows of, but does not hold."""
        return {key: note for one in self.folders for key, note in withheld.read(one).items()}

    def kind(self, oid: bytes) -> int | None:
        if found := self.kind_and_size(oid):
            return found[0]
        return COMMIT if self._withheld_commit(oid) else BLOB if oid in self.withheld else None

    def subject(self, oid: bytes) -> str:
        return parsing.subject_of(self._content(oid, COMMIT) or b"")

    def tree(self, oid: bytes) -> dict[bytes, tuple[int, bytes]] | None:
        data = self._content(oid, TREE)
        return None if data is None else parsing.tree_entries(data, self.hash_size)

    def blob(self, oid: bytes) -> bytes | None:
        return self._content(oid, BLOB)

    def tag_target(self, oid: bytes) -> bytes:
        return parsing.tag_target(self._content(oid, TAG) or b"")

    def peel(self, oid: bytes) -> bytes:
        """What a tag leads to in the end. Any other id is itself."""
        while oid not in self._commits and (found := self.read(oid)):
            if found[0] == COMMIT:
                self._remember(oid, found[1])
            if found[0] != TAG:
                break
            oid = parsing.tag_target(found[1])
        return oid

    def is_ancestor(self, old: bytes, new: bytes) -> bool:
        old, new = self.peel(old), self.peel(new)
        return self.commit(old) is not None and graph.is_ancestor(self.commit, old, new)

    def only_in(
        self, tips: Collection[bytes], others: Collection[bytes], limit: int, budget: int
    ) -> list[bytes]:
        same = set(others)
        if not (tips := [self.peel(oid) for oid in tips if oid not in same]):
            return []
        return graph.only_in(self.commit, tips, [self.peel(oid) for oid in others], limit, budget)

    def _withheld_commit(self, oid: bytes) -> Commit | None:
        if len(note := self.withheld.get(oid, ())) < 2:
            return None
        return Commit(note[1], note[2:], int(note[0]))

    def _content(self, oid: bytes, kind: int) -> bytes | None:
        found = self.read(oid)
        return found[1] if found and found[0] == kind else None

    def _remember(self, oid: bytes, data: bytes | None) -> Commit | None:
        if data is None or (commit := parsing.parse_commit(data)) is None:
            return None
        self._commits[oid] = commit._replace(parents=()) if oid in self._shallow else commit
        return self._commits[oid]
