"""The recent changes, ranked by how well each explains a failure."""

import contextlib
import os
from collections.abc import Sequence
from typing import Literal, NamedTuple

from agent_time_machine.store.finding.candidates import MOST_EDITS, Candidate, candidates
from agent_time_machine.store.finding.code.behaviour import EditKind
from agent_time_machine.store.finding.code.files import Files
from agent_time_machine.store.finding.commands import Window
from agent_time_machine.store.finding.dependencies import (
    Dependencies,
    DependencyChange,
    with_their_locks,
)
from agent_time_machine.store.finding.evidence import EditScorer, Evidence
from agent_time_machine.store.finding.failure_context import FailureContext, LocatedCase
from agent_time_machine.store.finding.taking_out import TakingOut
from agent_time_machine.store.history.edits import Edit
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.paths import decode_path, parents, within
from agent_time_machine.store.model.timeline import Run, Snapshot
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.syntax.source import NAME, Source
from agent_time_machine.store.workspace import Workspace

Confidence = Literal["high", "medium", "low", "none"]

_GOING_BACK = 0.1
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
    scene: FailureContext
    # Since the last pass, and the likeliest first. Some are among the suspects too.
    dependencies: Sequence[DependencyChange] = ()


def rank(
    workspace: Workspace,
    files: Files,
    today: bytes,
    failing: list[LocatedCase],
    window: Window,
    session: str | None = None,
) -> Ranking:
    in_output = {place.path for each in failing for place in each.places}
    recent = candidates(files.privacy, in_output, session)
    scene = FailureContext(files, failing, dict.fromkeys(each.path for each in recent))
    judge = EditScorer(scene, [(each.edit, each.path) for each in recent])
    passed, failed = (_seq_at(workspace, run) for run in (window.passed, window.failed))
    dependencies = Dependencies(scene, recent, passed, failed)
    best: dict[Outline, tuple[Evidence, Candidate]] = {}
    for candidate in recent:
        outline, edit, path, verb, *_ = candidate
        as_a_file = judge.path(path, verb) if verb else judge.edit(edit, path)
        if (evidence := dependencies.evidence(candidate, as_a_file)) is None:
            continue
        age = len(best) - (outline in best)
        if candidate.goes_back:
            evidence = evidence._replace(score=evidence.score * _GOING_BACK)
        factor, reason = _timing(candidate, passed, failed, window)
        evidence = evidence._replace(
            score=evidence.score * factor / (1 + age / _HALF_AGE),
            reasons=(*evidence.reasons, *filter(None, [reason])) or ("it is a recent change",),
        )
        if outline not in best or evidence.score > best[outline][0].score:
            best[outline] = evidence, candidate
    standing: list[Suspect] = []
    for evidence, (outline, edit, path, *_) in sorted(
        best.values(), key=lambda each: -each[0].score
    ):
        if snapshot := workspace.snapshots.get(outline.id):
            suspect = Suspect(snapshot, edit, path, evidence, 0)
            if len(standing) >= 8 or _stands(workspace, today, suspect):
                standing.append(suspect)
    changed = dependencies.since_the_pass(window, session)
    # An install that changed no file is no suspect, but takes its share from those that are.
    total = sum(each.evidence.score for each in standing) + sum(c.score for c in changed if c.run)
    total = total or 1
    suspects = [each._replace(share=each.evidence.score / total) for each in standing]
    confidence = _confidence(suspects, passed, failed, window)
    if any(c.could_explain_it and c.snapshot != s.snapshot for s in suspects[:1] for c in changed):
        confidence = "medium" if confidence == "high" else "low"
    return Ranking(suspects, confidence, scene, changed)


def paths_to_take_back(workspace: Workspace, files: Files, suspect: Suspect) -> list[bytes]:
    """Its file, and those others of the snapshot that changed the same definitions."""
    with Index(workspace) as index:
        own = SnapshotQuery(before_seq=suspect.snapshot.seq + 1)
        ((_, parts),) = index.read(workspace.snapshots.outlines(own, 1))
        edits = [edit for part in parts for edit in part.edits()]
    chosen = [suspect.edit]
    if 1 < len(edits) <= MOST_EDITS:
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
    locked = with_their_locks(edit.path for edit in edits)
    chosen += [edit for edit in edits if {edit.path, suspect.edit.path} <= locked]
    return sorted({path for edit in chosen for path in (edit.path, edit.old_path)})


def _names_changed(files: Files, edit: Edit) -> tuple[set[str], set[str]]:
    """The names whose definitions it made, removed or gave other parameters, and all it changed."""
    defined, used = set(), set()
    old = files.version(decode_path(edit.old_path), edit.before)
    new = files.version(decode_path(edit.path), edit.after)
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


def _seq_at(workspace: Workspace, run: Run | None) -> int | None:
    """The number of the newest snapshot when the command ended."""
    if run is None:
        return None
    snapshots = workspace.snapshots
    newest = snapshots.get(run.snapshot) or snapshots.newest(SnapshotQuery(until=run.ended))
    return newest.seq if newest else 0


def _timing(
    candidate: Candidate, passed: int | None, failed: int | None, window: Window
) -> tuple[float, str]:
    seq = candidate.outline.seq
    subject = "the same command" if window.same_command else "a test command"
    if passed is not None and max(seq, candidate.back_since) <= passed:
        factor = _BEFORE_IT_PASSED if window.same_command else _BEFORE_TESTS_PASSED
        return factor, f"but {subject} passed after it"
    if failed is not None and seq > failed:
        return _AFTER_IT_FAILED, "but the command was failing before it"
    return 1.0, "" if passed is None or seq <= passed else f"it came after {subject} last passed"


def _stands(workspace: Workspace, today: bytes, suspect: Suspect) -> bool:
    """Whether anything of it is left in today's files."""
    with contextlib.suppress(Damaged):
        edit = suspect.edit
        taking = TakingOut(workspace, today, suspect.snapshot, {edit.path, edit.old_path})
        return any(taking.without(taking.pieces))
    return False


def _confidence(
    suspects: list[Suspect], passed: int | None, failed: int | None, window: Window
) -> Confidence:
    if not suspects:
        return "none"
    first = suspects[0]
    evidence = first.evidence
    since_pass = window.same_command and passed is not None and first.snapshot.seq > passed
    acts = evidence.edit_kind in (EditKind.CHANGE, EditKind.ADDITION)
    grounded = evidence.direct or (acts and (evidence.connected or since_pass))
    too_late = failed is not None and first.snapshot.seq > failed
    if not grounded or too_late or first.share < 0.5:
        return "low"
    return "high" if first.share >= 0.85 else "medium"
