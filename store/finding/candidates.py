"""The recent edits that could be behind a failure, before any is judged."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.finding.code.source import NAME
from agent_time_machine.store.history.edits import Edit, is_cache
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.search.index import Index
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
    standing: dict[str, tuple[int, ...]] = {}
    versions: dict[tuple[str, bytes], tuple[int, ...]] = {}
    found = candidates[::-1]
    for number, each in enumerate(candidates[::-1]):
        edit, edits = each.edit, standing.get(each.path, ())
        if edit.before != edit.after:
            versions.setdefault((each.path, edit.before), edits)
            if (earlier := versions.get((each.path, edit.after))) is not None:
                found[number] = each._replace(goes_back=True)
                for back in set(earlier) - set(edits):
                    found[back] = found[back]._replace(back_since=each.outline.seq)
                edits = earlier
        standing[each.path] = (*edits, number)
    return [found[n] for n in sorted(itertools.chain(*standing.values()), reverse=True)]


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
