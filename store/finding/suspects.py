"""The recent changes, ranked by how well each explains a failure."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from agent_time_machine.store.errors import Damaged
from agent_time_machine.store.finding.code.behaviour import Nature
from agent_time_machine.store.finding.code.files import Files
from agent_time_machine.store.finding.code.source import NAME, Source
from agent_time_machine.store.finding.commands import Window
from agent_time_machine.store.finding.edits import Edit, is_cache
from agent_time_machine.store.finding.evidence import Evidence, Judge
from agent_time_machine.store.finding.index import Index, Stamp, stamps
from agent_time_machine.store.finding.reverting import Piece, reversal
from agent_time_machine.store.finding.scene import Failing, Scene
from agent_time_machine.store.model import Run, Snapshot
from agent_time_machine.store.paths import parents, stored, unstored, within
from agent_time_machine.store.workspace import Workspace

Confidence = Literal["high", "medium", "low", "none"]

# The newest snapshots, and older ones that touched a file in which it fails.
_RECENT, _OLDER = 150, 30
_MOST_EDITS = 400
_GOING_BACK = 0.1
_MOST_EDITS_OF_A_SNAPSHOT = 40
_BEFORE_IT_PASSED, _BEFORE_TESTS_PASSED, _AFTER_IT_FAILED = 0.01, 0.15, 0.05
# A change this many snapshots back is half as likely as the newest.
_HALF_AGE = 150


class Suspect(NamedTuple):
    snapshot: Snapshot
    # As the snapshot knew it, and as it is called today.
    edit: Edit
    path: str
    evidence: Evidence
    # Of all the suspicion.
    share: float


class Ranking(NamedTuple):
    # One for each snapshot, best first.
    suspects: list[Suspect]
    confidence: Confidence
    scene: Scene


class _Candidate(NamedTuple):
    stamp: Stamp
    edit: Edit
    path: str
    # What it did to a file whose content is not looked at.
    verb: str = ""
    # It brought back what the file had held before.
    goes_back: bool = False
    # It was gone for a while, until the snapshot with this number.
    back_since: int = 0


def rank(
    workspace: Workspace,
    files: Files,
    today: bytes,
    failing: list[Failing],
    window: Window,
    session: str | None = None,
) -> Ranking:
    in_output = {place.path for each in failing for place in each.places}
    with Index(workspace) as index:
        found = _candidates(workspace, index, in_output, session)
        candidates = _without_detours(list(itertools.islice(found, _MOST_EDITS)))
    scene = Scene(files, failing, dict.fromkeys(each.path for each in candidates))
    judge = Judge(scene)
    passed, failed = (_seq_at(workspace, run) for run in (window.passed, window.failed))
    best: dict[Stamp, tuple[Evidence, _Candidate]] = {}
    for candidate in candidates:
        stamp, edit, path, verb, *_ = candidate
        evidence = judge.path(path, verb) if verb else judge.edit(edit, path)
        age = len(best) - (stamp in best)
        if candidate.goes_back:
            evidence = evidence._replace(score=evidence.score * _GOING_BACK)
        factor, reason = _timing(candidate, passed, failed, window)
        evidence = evidence._replace(
            score=evidence.score * factor / (1 + age / _HALF_AGE),
            reasons=(*evidence.reasons, *filter(None, [reason])) or ("it is a recent change",),
        )
        if stamp not in best or evidence.score > best[stamp][0].score:
            best[stamp] = evidence, candidate
    standing: list[Suspect] = []
    for evidence, (stamp, edit, path, *_) in sorted(best.values(), key=lambda each: -each[0].score):
        if snapshot := workspace.snapshots.get(stamp.id):
            suspect = Suspect(snapshot, edit, path, evidence, 0)
            if len(standing) >= 8 or _stands(workspace, today, suspect):
                standing.append(suspect)
    total = sum(each.evidence.score for each in standing) or 1
    suspects = [each._replace(share=each.evidence.score / total) for each in standing]
    return Ranking(suspects, _confidence(suspects, passed, failed, window), scene)


def pieces_to_take_back(workspace: Workspace, files: Files, suspect: Suspect) -> list[Piece]:
    """Its file, and those others of the snapshot that changed the same definitions."""
    with Index(workspace) as index:
        ((_, parts),) = index.read(stamps(workspace, "id = ?", suspect.snapshot.id))
        edits = [edit for part in parts for edit in part.edits()]
    chosen = [suspect.edit]
    if 1 < len(edits) <= _MOST_EDITS:
        names = {edit: _names_changed(files, edit) for edit in {*edits, suspect.edit}}
        for edit in chosen:
            defined, used = names[edit]
            chosen += [
                other
                for other in edits
                if other not in chosen and (defined & names[other][1] or used & names[other][0])
            ]
    # A folder that was deleted or moved comes back whole: an empty __init__.py defines nothing.
    after = workspace.trees.root(suspect.snapshot.after)
    folders = {up for edit in chosen for up in parents(edit.old_path)}
    gone = {up for up in folders if workspace.trees.lookup(after, up) is None}
    chosen += [edit for edit in edits if gone and within(edit.old_path, gone)]
    # Nothing says which of many deleted data files is the one that is missed.
    if not (suspect.edit.after or suspect.evidence.direct or Source(suspect.path, []).is_code):
        kind = os.path.splitext(suspect.edit.path)[1]
        chosen += [e for e in edits if not e.after and os.path.splitext(e.path)[1] == kind]
    paths = dict.fromkeys(path for edit in chosen for path in (edit.path, edit.old_path))
    return [Piece(path) for path in paths]


def _names_changed(files: Files, edit: Edit) -> tuple[set[str], set[str]]:
    """The names whose definitions it made, removed or gave other parameters, and all it changed."""
    defined, used = set(), set()
    old = files.version(stored(edit.old_path), edit.before)
    new = files.version(stored(edit.path), edit.after)
    if edit.old_path != edit.path or not edit.before or not edit.after:
        defined |= {old.stem, new.stem}
    for hunk in edit.hunks:
        for source, lines in ((old, range(*hunk[:2])), (new, range(*hunk[2:]))):
            for at in lines if source.is_code and source.code else ():
                used.update(NAME.findall(source.code[at]))
                heading = source.heading(at)
                if heading and (heading[1] != "value" or not source.code[at][0].isspace()):
                    defined.add(heading[0])
    return defined, used


def _candidates(
    workspace: Workspace, index: Index, in_output: set[str], session: str | None
) -> Iterator[_Candidate]:
    """Newest first."""
    chosen, values = "NOT churn", []
    if session is not None:
        chosen, values = "NOT churn AND session = ?", [session]
    newest = f"seq IN (SELECT seq FROM snapshots WHERE {chosen} ORDER BY seq DESC LIMIT {_RECENT})"
    wanted = stamps(workspace, newest, *values)
    if len(wanted) == _RECENT and in_output:
        named = [unstored(path) for path in sorted(in_output)]
        touched = f"SELECT seq FROM changes WHERE path IN ({','.join('?' * len(named))})"
        older = f"{chosen} AND seq < ? AND seq IN ({touched})"
        wanted += stamps(workspace, older, *values, wanted[-1].seq, *named)[:_OLDER]
    names_today: dict[bytes, bytes] = {}
    for stamp, parts in index.read(wanted):
        edits = [edit for part in parts for edit in part.edits()]
        own = [_Candidate(stamp, e, stored(names_today.get(e.path, e.path))) for e in edits]
        names_today |= {e.old_path: names_today.get(e.path, e.path) for e in edits}
        if not workspace.snapshots.undone(stamp.id):
            own += _by_name_only(workspace, stamp, edits)
            if workspace.sql.value("SELECT 1 FROM undoings WHERE seq = ?", stamp.seq):
                own = [each._replace(goes_back=True) for each in own]
            yield from _likeliest([c for c in own if not is_cache(c.edit.path)], in_output)


def _without_detours(candidates: list[_Candidate]) -> list[_Candidate]:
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
                    found[back] = found[back]._replace(back_since=each.stamp.seq)
                edits = earlier
        standing[each.path] = (*edits, number)
    return [found[n] for n in sorted(itertools.chain(*standing.values()), reverse=True)]


def _likeliest(own: list[_Candidate], in_output: set[str]) -> list[_Candidate]:
    """Of a sweeping change: the files in the output, then those with names like theirs."""
    if len(own) <= _MOST_EDITS_OF_A_SNAPSHOT:
        return own
    known = {word for path in in_output for word in NAME.findall(path.replace("_", " "))}

    def likeness(each: _Candidate) -> tuple[bool, int]:
        return each.path in in_output, len(known & set(NAME.findall(each.path.replace("_", " "))))

    return sorted(own, key=likeness, reverse=True)[:_MOST_EDITS_OF_A_SNAPSHOT]


def _by_name_only(workspace: Workspace, stamp: Stamp, edits: Sequence[Edit]) -> list[_Candidate]:
    """Ignored files, links and changes of mode."""
    rows = workspace.sql.query(
        "SELECT path, change FROM changes WHERE seq = ? AND kind IN ('file', 'link') "
        "AND change IN ('modified', 'deleted') AND (ignored OR kind = 'link' OR added = 0) LIMIT ?",
        *(stamp.seq, _MOST_EDITS),
    )
    read = {path for edit in edits for path in (edit.path, edit.old_path)}
    verbs = {"modified": "changes", "deleted": "deletes"}
    return [
        _Candidate(stamp, Edit(path, path, b"", b""), stored(path), verbs[change])
        for path, change in rows
        if path not in read
    ]


def _seq_at(workspace: Workspace, run: Run | None) -> int | None:
    """The number of the newest snapshot when the command ended."""
    if run is None:
        return None
    snapshots = workspace.snapshots
    newest = snapshots.get(run.snapshot) or snapshots.newest("time <= ?", run.ended)
    return newest.seq if newest else 0


def _timing(
    candidate: _Candidate, passed: int | None, failed: int | None, window: Window
) -> tuple[float, str]:
    seq = candidate.stamp.seq
    subject = "the same command" if window.same_command else "a test command"
    if passed is not None and max(seq, candidate.back_since) <= passed:
        factor = _BEFORE_IT_PASSED if window.same_command else _BEFORE_TESTS_PASSED
        return factor, f"but {subject} passed after it"
    if failed is not None and seq > failed:
        return _AFTER_IT_FAILED, "but the command was failing before it"
    return 1.0, "" if passed is None or seq <= passed else f"it came after {subject} last passed"


def _stands(workspace: Workspace, today: bytes, suspect: Suspect) -> bool:
    """Whether anything of it is left in today's files."""
    pieces = [Piece(suspect.edit.path), Piece(suspect.edit.old_path)]
    with contextlib.suppress(Damaged):
        found = reversal(workspace, today, suspect.snapshot, pieces)
        return bool(found.files or found.conflicts)
    return False


def _confidence(
    suspects: list[Suspect], passed: int | None, failed: int | None, window: Window
) -> Confidence:
    if not suspects:
        return "none"
    first = suspects[0]
    evidence = first.evidence
    since_pass = window.same_command and passed is not None and first.snapshot.seq > passed
    acts = evidence.nature in (Nature.CHANGE, Nature.ADDITION)
    grounded = evidence.direct or (acts and (evidence.connected or since_pass))
    too_late = failed is not None and first.snapshot.seq > failed
    if not grounded or too_late or first.share < 0.5:
        return "low"
    return "high" if first.share >= 0.85 else "medium"
