"""Which hunks of some work a commit still lacks.

Nothing records what was committed: people commit with git, in part, and amend and rebase. It is
read from content instead. A hunk is committed if the commit has its lines, or what later work made
of them. It is reverted if today's files no longer have it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.changes import (
    Action,
    Delta,
    Hunk,
    Lineage,
    Oid,
    Rebase,
    carry,
    has_edit,
)


class Sorted(NamedTuple):
    pending: list[Hunk]
    committed: list[Hunk]
    # Each with the step that reverted it.
    reverted: dict[Hunk, str | None]


def sort_hunks(hunks: Sequence[Hunk], commit: Rebase, lineage: Lineage, first: str) -> Sorted:
    """`lineage` starts no later than the work, whose `first` step it has, and leads to today."""
    found, edits = Sorted([], [], {}), []
    for hunk in hunks:
        if _is_committed(hunk, commit, lineage):
            found.committed.append(hunk)
        elif hunk.action is Action.EDIT:
            edits.append(hunk)
        else:
            found.reverted.update((hunk, step) for step in _reverting(hunk, lineage))
    # A file may have had the same version before the work, and what followed then says nothing.
    start = next((at for at, step in enumerate(lineage.steps) if step.id == first), 0)
    since = Lineage(lineage.steps[start:], lineage.blobs)
    gone = carry(Delta(tuple(edits)).inverse(), since).gone
    causes = {id: one.patch.caused_by for one in gone for id in one.patch.ids}
    found.reverted.update((hunk, causes[hunk.id]) for hunk in edits if hunk.id in causes)
    settled = {*found.committed, *found.reverted}
    found.pending.extend(hunk for hunk in hunks if hunk not in settled)
    return found


def has_hunk(version: Oid, hunk: Hunk, lineage: Lineage) -> bool:
    """Whether this version of the hunk's file has it. One version cannot tell of a rename."""
    files = {hunk.file.old_path: version}
    commit = Rebase(files.get, files.get, lineage.blobs)
    return hunk.action is not Action.RENAME and _is_committed(hunk, commit, lineage)


def _is_committed(hunk: Hunk, commit: Rebase, lineage: Lineage) -> bool:
    old_path, path, before, after = hunk.file
    in_commit = commit.now(commit.name_of(old_path, before))
    if hunk.action is Action.DELETE:
        return in_commit is None
    if hunk.action is Action.EDIT and in_commit == before:
        return False
    versions = [(path, after), *(leg.change[1::2] for leg in lineage.history(path, after))]
    # Later work may have renamed the file, and that may be committed too.
    renamed = next(filter(None, (commit.now(name) for name, _ in versions)), None)
    if hunk.action is Action.RENAME:
        return not commit.now(old_path) and bool(renamed or versions[-1][1] is None)
    now, later = in_commit or renamed, [oid for _, oid in versions]
    if hunk.action is Action.CREATE:
        # The commit may have an earlier file of that name, which someone deleted.
        return now is not None and (now in later or (now, None) not in _sides(lineage, path))
    if hunk.action is Action.REPLACE or now is None:
        return now in later
    return has_edit(now, hunk, later, lineage.blobs)


def _reverting(hunk: Hunk, lineage: Lineage) -> Iterator[str | None]:
    """The step that took back a hunk about a whole file, if one did."""
    old_path, path, before, after = hunk.file
    legs = [*lineage.history(path, after)]
    undoes: dict[Action, Callable[[bytes, Oid], bool]] = {
        Action.CREATE: lambda _, oid: oid is None,
        Action.DELETE: lambda _, oid: oid is not None,
        Action.RENAME: lambda name, _: name == old_path == legs[-1].change.path,
        Action.REPLACE: lambda _, oid: oid == before == legs[-1].change.after,
    }
    found = [leg for leg in legs if undoes[hunk.action](leg.change.path, leg.change.after)]
    yield from (lineage.steps[leg.at].id for leg in found[:1])


def _sides(lineage: Lineage, path: bytes) -> list[tuple[Oid, Oid]]:
    return [lineage.steps[at].changes[path] for at in lineage.touching(path)]
