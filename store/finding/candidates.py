"""The recent edits that could be behind a failure, before any is judged."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.changes import Blobs, Lineage, Step
from agent_time_machine.store.history.edits import Edit, is_cache
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.syntax.source import NAME
from agent_time_machine.store.workspace import Workspace

# The newest snapshots, and older ones that touched a file in which it fails.
_RECENT, _OLDER = 150, 30
MOST_EDITS = 400
_MOST_EDITS_OF_A_SNAPSHOT = 40


class Candidate(NamedTuple):
    outline: Outline
    edit: Edit
    path: str
    # What it did to a file whose content is not looked at.
    verb: str = ""
    # It brought back what the file had held before.
    goes_back: bool = False
    # It was gone for a while, until the snapshot with this number.
    back_since: int = 0


def candidates(privacy: Privacy, in_output: set[str], session: str | None) -> list[Candidate]:
    """Newest first."""
    with Index(privacy.workspace) as index:
        found = _recent(privacy.workspace, index, in_output, session)
        recent = _without_detours(list(itertools.islice(found, MOST_EDITS)))
    return [_without_private_lines(privacy, candidate) for candidate in recent]


def _without_private_lines(privacy: Privacy, candidate: Candidate) -> Candidate:
    """A private file can be a suspect, but only its name is evidence: the reasons quote lines."""
    edit = candidate.edit
    versions = {
        (path, oid)
        for path in (edit.old_path, edit.path, encode_path(candidate.path))
        for oid in (edit.before, edit.after)
    }
    if not any(privacy.of_version(*version) for version in versions):
        return candidate
    verb = "changes" if edit.after else "deletes"
    return candidate._replace(edit=Edit(edit.path, edit.old_path, b"", b""), verb=verb)


def _recent(
    workspace: Workspace, index: Index, in_output: set[str], session: str | None
) -> Iterator[Candidate]:
    chosen = SnapshotQuery(ignored_only=False, session=session)
    wanted = workspace.snapshots.outlines(chosen, _RECENT)
    if len(wanted) == _RECENT and in_output:
        touched = Changed(exactly=[*map(encode_path, in_output)])
        older = chosen._replace(before_seq=wanted[-1].seq, changed=touched)
        wanted += workspace.snapshots.outlines(older, _OLDER)
    names_today: dict[bytes, bytes] = {}
    for outline, parts in index.read(wanted):
        edits = [edit for part in parts for edit in part.edits()]
        own = [Candidate(outline, e, decode_path(names_today.get(e.path, e.path))) for e in edits]
        names_today |= {e.old_path: names_today.get(e.path, e.path) for e in edits}
        if not workspace.snapshots.undone(outline.id):
            own += _by_name_only(workspace, outline, edits)
            if workspace.snapshots.undoes_any(outline.seq):
                own = [each._replace(goes_back=True) for each in own]
            yield from _likeliest([c for c in own if not is_cache(c.edit.path)], in_output)


def _without_detours(candidates: list[Candidate]) -> list[Candidate]:
    """A file that comes back to an earlier version has the edits that made that version.

    So nothing is left of those in between, and `git stash pop` brings back what the stash took.
    """
    # Newest first, so each step leads from a version to the one before it.
    edits = [each for each in candidates if each.edit.before != each.edit.after]
    steps = [Step(None, {encode_path(c.path): (c.edit.after, c.edit.before)}) for c in edits]
    back = Lineage(steps, Blobs(lambda _: b""))

    def standing(path: bytes, start: int) -> dict[int, bool]:
        """The edits that the file has from `start` back, and whether each ended a round trip."""
        found: dict[int, bool] = {}
        for at in back.touching(path):
            if at >= start:
                end = back.back_at(path, edits[at].edit.after) or 0
                found[at], start = end > at, max(at, end) + 1
        return found

    kept: dict[Candidate, Candidate] = {}
    for path in dict.fromkeys(encode_path(each.path) for each in edits):
        own = standing(path, 0)
        returns = [(at, standing(path, at + 1)) for at, goes_back in own.items() if goes_back]
        for at, goes_back in own.items():
            each = edits[at]
            since = (edits[n].outline.seq for n, had in returns if n < at and at not in had)
            kept[each] = each._replace(
                goes_back=each.goes_back or goes_back, back_since=max(since, default=0)
            )
    return [kept.get(c, c) for c in candidates if c in kept or c.edit.before == c.edit.after]


def _likeliest(own: list[Candidate], in_output: set[str]) -> list[Candidate]:
    """Of a sweeping change: the files in the output, then those with names like theirs."""
    if len(own) <= _MOST_EDITS_OF_A_SNAPSHOT:
        return own
    known = {word for path in in_output for word in NAME.findall(path.replace("_", " "))}

    def likeness(each: Candidate) -> tuple[bool, int]:
        return each.path in in_output, len(known & set(NAME.findall(each.path.replace("_", " "))))

    return sorted(own, key=likeness, reverse=True)[:_MOST_EDITS_OF_A_SNAPSHOT]


def _by_name_only(workspace: Workspace, outline: Outline, edits: Sequence[Edit]) -> list[Candidate]:
    """Ignored files, links and changes of mode."""
    rows = workspace.changes.without_lines(outline.seq, MOST_EDITS)
    read = {path for edit in edits for path in (edit.path, edit.old_path)}
    verbs = {"modified": "changes", "deleted": "deletes"}
    return [
        Candidate(outline, Edit(path, path, b"", b""), decode_path(path), verbs[change])
        for _, path, change in rows
        if path not in read
    ]
