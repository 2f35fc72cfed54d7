"""The recent changes, ranked by how well each explains a failure."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from agent_time_machine.store.finding.candidates import Candidate, candidates
from agent_time_machine.store.finding.code.behaviour import EditKind
from agent_time_machine.store.finding.code.files import Files
from agent_time_machine.store.finding.commands import Window
from agent_time_machine.store.finding.dependencies import Dependencies, DependencyChange
from agent_time_machine.store.finding.evidence import EditScorer, Evidence
from agent_time_machine.store.finding.failure_context import FailureContext, LocatedCase
from agent_time_machine.store.finding.hindsight import Hindsight, Scored
from agent_time_machine.store.finding.taking_out import TakingOut
from agent_time_machine.store.history.edits import Edit
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Run, Snapshot
from agent_time_machine.store.workspace import Workspace

Confidence = Literal["high", "medium", "low", "none"]

_GOING_BACK = 0.1
_BEFORE_IT_PASSED, _BEFORE_TESTS_PASSED, _AFTER_IT_FAILED = 0.01, 0.15, 0.05
# A change this many snapshots back is half as likely as the newest.
_HALF_AGE = 150
# A line of this many characters is seldom written twice by chance.
_TELLING_LINE = 16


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
    judge: EditScorer
    # Since the last pass, and the likeliest first. Some are among the suspects too.
    dependencies: Sequence[DependencyChange] = ()
    # The output seems to be from before a mend. That snapshot's id, if one can be named.
    is_mended: bool = False
    mend: str | None = None
    # Where that cannot be told: the id of a snapshot that may be a mend.
    possible_mend: str | None = None


class Told(NamedTuple):
    """What may show the age of a failure that no recorded command gave."""

    output: Sequence[str]
    # The number of the newest snapshot when recover was first given it.
    asked: int | None


class _History(NamedTuple):
    # The numbers of the snapshots between which the failure came in.
    passed: int | None
    failed: int | None
    mend: Scored | None = None
    is_mended: bool = False
    last_failed: int | None = None


def rank(
    workspace: Workspace,
    files: Files,
    today: bytes,
    failing: list[LocatedCase],
    window: Window,
    session: str | None = None,
    told: Told | None = None,
) -> Ranking:
    """Without `told`, today's files are known to fail, so that nothing can have mended them."""
    in_output = {place.path for each in failing for place in each.places}
    recent = candidates(files.privacy, in_output, session)
    scene = FailureContext(files, failing, dict.fromkeys(each.path for each in recent))
    judge = EditScorer(scene, [(each.edit, each.path) for each in recent])
    passed, failed = (_seq_at(workspace, run) for run in (window.passed, window.failed))
    dependencies = Dependencies(scene, recent, passed, failed)
    scored = [*_scored(judge, dependencies, recent)]
    hindsight = Hindsight(scene, judge, scored, told.output if told else ())
    history = _History(passed, failed)
    if told is not None:
        history = _revised(workspace, history, hindsight, window, told.asked)
    passed, failed, mend, is_mended, last_failed = history
    best: dict[Outline, tuple[Evidence, Candidate]] = {}
    for each in scored:
        candidate, evidence = each
        outline = candidate.outline
        if mend and hindsight.is_settled_by(each, mend):
            continue
        age = len(best) - (outline in best)
        if candidate.goes_back:
            evidence = evidence._replace(score=evidence.score * _GOING_BACK)
        factor, reason = _timing(candidate, passed, failed, window)
        doubt, objection = hindsight.doubt(each)
        reasons = (*evidence.reasons, *filter(None, [objection, reason]))
        evidence = evidence._replace(
            score=evidence.score * factor * doubt / (1 + age / _HALF_AGE),
            reasons=reasons or ("it is a recent change",),
        )
        if outline not in best or evidence.score > best[outline][0].score:
            best[outline] = evidence, candidate
    standing: list[Suspect] = []
    for evidence, (outline, edit, path, *_) in sorted(
        best.values(), key=lambda each: -each[0].score
    ):
        if snapshot := workspace.snapshots.get(outline.id):
            suspect = Suspect(snapshot, edit, path, evidence, 0)
            if (
                len(standing) >= 8
                or _is_intact(files, suspect)
                or _stands(workspace, today, suspect)
            ):
                standing.append(suspect)
    changed = dependencies.since_the_pass(window, session)
    # An install that changed no file is no suspect, but takes its share from those that are.
    total = sum(each.evidence.score for each in standing) + sum(c.score for c in changed if c.run)
    total = total or 1
    suspects = [each._replace(share=each.evidence.score / total) for each in standing]
    confidence = _confidence(suspects, passed, failed, window)
    if any(c.could_explain_it and c.snapshot != s.snapshot for s in suspects[:1] for c in changed):
        confidence = "medium" if confidence == "high" else "low"
    possible = None
    if told is not None and suspects and not (mend or is_mended):
        id, edit = suspects[0].snapshot.id, suspects[0].edit
        first = next(s for s in scored if (s.candidate.outline.id, s.candidate.edit) == (id, edit))
        possible = hindsight.possible_mend(first, passed, last_failed)
    if (is_mended or possible) and suspects:
        confidence = "low"
    ids = (
        one.candidate.outline.id if one else None for one in (mend if is_mended else None, possible)
    )
    return Ranking(suspects, confidence, scene, judge, changed, is_mended, *ids)


def _scored(
    judge: EditScorer, dependencies: Dependencies, recent: Sequence[Candidate]
) -> Iterator[Scored]:
    for candidate in recent:
        _, edit, path, verb, *_ = candidate
        as_a_file = judge.path(path, verb) if verb else judge.edit(edit, path)
        if (evidence := dependencies.evidence(candidate, as_a_file)) is not None:
            yield Scored(candidate, evidence)


def _revised(
    workspace: Workspace, history: _History, hindsight: Hindsight, window: Window, asked: int | None
) -> _History:
    passed, failed, *_ = history
    last_failed = _seq_at(workspace, window.last_failed)
    if last_failed is None and (gone := hindsight.output_older_than()) is not None:
        failed = last_failed = gone - 1
    elif last_failed is None and asked is not None:
        # The same words may tell of a new failure, if nothing of that time is left to explain them.
        failed, last_failed = asked if hindsight.is_explained_by(asked) else None, asked
    mend = hindsight.mend(last_failed)
    passed_since = _seq_at(workspace, window.passed_since)
    if mend and passed_since is not None and mend.seq > passed_since:
        mend = None
    good = mend.seq if mend else passed_since
    if good is not None and hindsight.is_broken_again(good):
        return _History(passed if passed_since is None else passed_since, None, mend)
    return _History(passed, failed, mend, good is not None, last_failed)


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


def _is_intact(files: Files, suspect: Suspect) -> bool:
    """Some of it is plainly there today, which saves carrying it through later work."""
    edit, hunk, line = suspect.edit, suspect.evidence.hunk, suspect.evidence.line
    if hunk is None or line is None:
        return False
    old, new = (files.version(suspect.path, oid).lines for oid in (edit.before, edit.after))
    now, wrote = files.source(suspect.path).lines, new[hunk.new_start : hunk.new_end]
    if any(map(bytes.strip, wrote)) and now[line - 1 : line - 1 + len(wrote)] == wrote:
        return True
    return any(len(one.strip()) >= _TELLING_LINE for one in ({*new} - {*old}).intersection(now))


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
    # To be the only edit since a pass proves little: an install may have gone unrecorded.
    return "high" if first.share >= 0.85 and (evidence.direct or evidence.connected) else "medium"
