"""How well one edit explains a failure.

Each signal multiplies a score, and those that count for much give a reason in words.
"""

import itertools
import math
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.finding.code.behaviour import EditKind, Region, regions
from agent_time_machine.store.finding.code.files import is_test_file
from agent_time_machine.store.finding.code.proximity import Proximity
from agent_time_machine.store.finding.code.renames import Renames
from agent_time_machine.store.finding.coverage import Coverage
from agent_time_machine.store.finding.failure_context import (
    FailureContext,
    LocatedCase,
    conditions,
    statement_at,
)
from agent_time_machine.store.finding.impact import impact
from agent_time_machine.store.finding.lost_names import lost_names, reach_of_name
from agent_time_machine.store.finding.name_matches import NAMED_IN_ERROR, NameMatches
from agent_time_machine.store.finding.placing import PlacedHunk, Places, place_hunk
from agent_time_machine.store.finding.shared_words import SharedWords
from agent_time_machine.store.finding.whole_files import PROSE, WholeFiles
from agent_time_machine.store.history.edits import Edit
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.syntax.source import NAME, Definition, Source
from agent_time_machine.store.text.lines import Hunk

_LIKELIHOOD = {
    EditKind.COSMETIC: 0.0004,
    EditKind.EQUIVALENT: 0.003,
    EditKind.UNUSED: 0.003,
    EditKind.GUARD: 0.008,
    EditKind.ADDITION: 0.7,
    EditKind.CHANGE: 1.0,
}
# The least likelihood if the output points right at an edit: for any kind, and for a GUARD.
_LIKELIHOOD_IF_POINTED_AT = 0.02, 0.7

# Base scores for code that the failure does not lead to by name.
# Code is left unread only when much else has changed.
_MODULE_LEVEL, _IMPORTED, _UNCONNECTED, _UNREAD = 0.08, 0.02, 0.005, 0.002
# What is left of a name's reach in a file that the failing code does not import.
_NOT_IMPORTED = 0.1

# Factors, by where an edit lies from the frames, and by what it is.
_ON_INNERMOST_FRAME, _ON_OUTER_FRAME = 14.0, 5.0
_NEAR_THE_FRAME, _IN_FRAME_FUNCTION, _PAST_THE_FRAME = 4.0, 2.0, 0.5
_IN_A_TEST, _NEW_DEFINITION, _NEW_FILE = 0.5, 0.3, 0.1
_PER_CONDITION, _IN_AN_ERROR_ONLY, _IN_SOME_ERROR = 0.88, 0.2, 0.5
_IN_EXAMPLES = 0.2
# For a definition that is gone and still used, again if the failure leads to a use, and again if
# the error names it.
_LOST_NAME = 2.2
_WROTE_THE_MESSAGE, _MOST_LIKE_ITSELF = 4.0, 6.0
# Reach goes by names alone, so its ratio between failing and passing tests is damped.
_FAINT, _TRUST_IN_PASSING = 0.1, 0.75

_MOST_HUNKS = 60
_MOST_TOKENS = 200
_SHORTEST_ERROR = 10
_RAISES = re.compile(r"\s*+(?:raise|throw|warnings\.warn)\b")
_BETWEEN_STATEMENTS = re.compile(r"(?:[\s{}:]|else)*+")
_FAILED_EXAMPLE = re.compile(r"(?im)doctest|^(?:Failed example|Expected|Got):$|UNEXPECTED EXC")
_EXPECTS_AN_ERROR = re.compile(r"(?i)raises|throws?|except|catch|error|rejects")


class Evidence(NamedTuple):
    score: float
    reasons: tuple[str, ...] = ()
    # In today's file, from 1.
    line: int | None = None
    edit_kind: EditKind = EditKind.CHANGE
    # The output itself points at the edit.
    direct: bool = False
    # The failing code leads to it.
    connected: bool = False
    # Its place among the edit's hunks.
    hunk: Hunk | None = None


class EditScorer:
    def __init__(self, context: FailureContext, edits: Sequence[tuple[Edit, str]]) -> None:
        """`edits` are all that may be judged, each with the name that its file has now."""
        self._context = context
        self._name_matches = NameMatches(context)
        self._renames = Renames(context.files, context.graph, edits, self._name_matches.subjects)
        tests = " ".join(" ".join(each.test.names) for each in context.failing if each.test)
        self._about_errors = not tests or _EXPECTS_AN_ERROR.search(tests) is not None
        self._about_examples = _FAILED_EXAMPLE.search(context.said) is not None
        self._shared_words = SharedWords(context)
        self._whole_files = WholeFiles(context)
        self._coverage = Coverage(context, [path for _, path in edits])

    def edit(self, edit: Edit, today: str) -> Evidence:
        """`today` is the name that the file has now."""
        best = self._edit(edit, today)
        return best if edit.before else best._replace(score=best.score * _NEW_FILE)

    def _edit(self, edit: Edit, today: str) -> Evidence:
        files, graph = self._context.files, self._context.graph
        modifies = edit.before and edit.after and edit.old_path == edit.path
        if modifies and today not in graph.sources and Source(today, []).is_code:
            return Evidence(_UNREAD)
        old, new = files.version(today, edit.before), files.version(today, edit.after)
        if edit.old_path != edit.path or not edit.after:
            gone = self.path(decode_path(edit.old_path), "renames" if edit.after else "deletes")
            if not edit.after or not edit.hunks:
                return gone
        else:
            gone = Evidence(0)
        now = files.source(today)
        error = self._context.errors.partition("\n")[0]
        if not now.language and len(error) > _SHORTEST_ERROR and error in now.text:
            return Evidence(PROSE)  # The failure's own log, saved in the project.
        if not now.is_code or not edit.hunks:
            whole = self.path(today, "changes")
            return max(gone, self._data(whole, old, new, edit.hunks), key=_score)
        since = Places(new, now)
        found = [gone]
        for region in self._regions(old, new, edit.hunks):
            for hunk in region.hunks[:_MOST_HUNKS]:
                lines = since.place(hunk.new_start, hunk.new_end)
                found.append(self._hunk(place_hunk(old, new, hunk, now, lines), region))
        return max(found, key=_score)

    def path(self, path: str, verb: str) -> Evidence:
        """Score a change by the file's name alone."""
        score, reason, direct = self._whole_files.link(path, verb)
        return Evidence(score, (reason,) * bool(reason), direct=direct, connected=bool(reason))

    def _regions(self, old: Source, new: Source, hunks: Sequence[Hunk]) -> Iterator[Region]:
        found = regions(old, new, hunks, self._is_used, self._renames.is_complete)
        return itertools.islice(found, _MOST_HUNKS)

    def _data(self, whole: Evidence, old: Source, new: Source, own: Sequence[Hunk]) -> Evidence:
        found = [whole] * (not own)
        for region in self._regions(old, new, own):
            factor, reason = self._name_matches.of(region)
            found.append(
                whole._replace(
                    score=whole.score * factor * _LIKELIHOOD[region.edit_kind],
                    reasons=(*whole.reasons, *filter(None, [reason])),
                    line=region.hunks[0].new_start + 1,
                    edit_kind=region.edit_kind,
                    hunk=region.hunks[0],
                )
            )
        return max(found, key=_score)

    def _hunk(self, changed: PlacedHunk, region: Region) -> Evidence:
        now, lines = changed.now, changed.lines
        score, reasons, direct = self._by_place(changed, region)
        alike, said_reason = self._by_subject(changed, region)
        score *= alike * impact(changed, region, self._context.said)
        reasons = reasons or [*filter(None, [said_reason])]
        named, named_reason = self._name_matches.of(region)
        # Matching names prove nothing in a new file, which adds every name in it. Nor do they in
        # a new check whose message is not in the output, since that check did not fire.
        is_new = len(lines) == len(now.lines) and not changed.was
        is_silent = region.edit_kind is EditKind.GUARD and not self._name_matches.message_in(
            changed.became
        )
        if is_new or is_silent:
            named, named_reason = 1.0, ""
        connected = bool(reasons) or named > 1
        direct |= named >= NAMED_IN_ERROR and region.edit_kind is not EditKind.COSMETIC
        likelihood = _LIKELIHOOD[region.edit_kind]
        if direct and region.edit_kind is not EditKind.COSMETIC:
            likelihood = max(
                likelihood, _LIKELIHOOD_IF_POINTED_AT[region.edit_kind is EditKind.GUARD]
            )
        elif named == 1:
            score *= self._chance_of_running(changed)
        if region.edit_kind is EditKind.CHANGE:
            lost, lost_reason = self._by_lost_names(changed, region)
            score, named_reason = score * lost, lost_reason or named_reason
        if not reasons and (steps := self._context.graph.distance.get(now.path)) is not None:
            how = "is in" if steps == 0 else "imports" if steps == 1 else "indirectly imports"
            reasons.append(f"the failing code {how} {now.path}")
        if likelihood < _LIKELIHOOD[EditKind.ADDITION]:
            reasons.append(f"but {region.edit_kind.value}")
        ran, ran_reason = self._coverage.of(changed)
        return Evidence(
            score * named * likelihood * ran,
            tuple(filter(None, [named_reason, *reasons, ran_reason])),
            min(lines.start, max(len(now.lines) - 1, 0)) + 1,
            region.edit_kind,
            direct,
            connected,
            changed.hunk,
        )

    def _by_place(self, changed: PlacedHunk, region: Region) -> tuple[float, list[str], bool]:
        """Score by location. Also gives the reasons, and whether a frame is on the hunk's lines."""
        context, now, owners = self._context, changed.now, changed.owners
        at_top = owners[0].kind == "module"
        floor = _UNCONNECTED
        if is_imported := now.path in context.graph.distance:
            floor = _MODULE_LEVEL if at_top else _IMPORTED
        # Names that it imported, or took away, and that other code may want.
        tokens = [*region.removed, *region.added] if at_top else []
        names = [*filter(NAME.fullmatch, tokens)][:_MOST_TOKENS]
        if not at_top and owners[0].kind in ("type", "value"):
            names = [name for name in region.removed[:_MOST_TOKENS] if name not in now.text]
        names += changed.undefined
        reasons: list[str] = []
        logs, direct = [], False
        for failing, reach in zip(context.failing, context.reaches, strict=True):
            owner = max(owners, key=lambda each: _reached(reach, each))
            wanted = max((reach_of_name(reach, now, name) for name in names), default=0)
            near = max(_reached(reach, owner), wanted * (1 if is_imported else _NOT_IMPORTED))
            framed, frame_reason = _frame_factor(failing, changed)
            logs.append(math.log((near + floor) * framed))
            direct |= framed > _NEAR_THE_FRAME
            reasons += [frame_reason] if frame_reason else _route(reach, owner)
        # One fault has to explain every case, so a case that cannot reach it counts against it.
        score = math.exp(sum(logs) / len(logs)) if logs else floor
        return score, reasons[:1], direct

    def _by_subject(self, changed: PlacedHunk, region: Region) -> tuple[float, str]:
        """A factor for the words that the hunk shares with the failure, and a reason if any."""
        owner, alike = changed.owners[0], self._shared_words.likeness(changed, region)
        in_test = is_test_file(owner.source.path) or owner in [
            f.test for f in self._context.failing
        ]
        # Taking away a whole definition that the failing code needs would mend nothing.
        is_new = not changed.was and changed.defines
        if in_test or is_new:  # Either is bound to share words with the test.
            alike = min(alike, _MOST_LIKE_ITSELF)
            return alike * (_IN_A_TEST if in_test else 1) * (_NEW_DEFINITION if is_new else 1), ""
        alike *= self._passing_tests_factor(changed.owners)
        if message := self._name_matches.message_from(owner):
            return alike * _WROTE_THE_MESSAGE, f'it changes {owner.name}, which says "{message}"'
        return alike, ""

    def _by_lost_names(self, changed: PlacedHunk, region: Region) -> tuple[float, str]:
        lost, subjects = lost_names(self._context, changed, region), self._name_matches.subjects
        weights = {name: 0.7 + 1.5 * reach + (name in subjects) for name, reach in lost.items()}
        if not weights:
            return 1.0, ""
        name = max(weights, key=weights.__getitem__)
        why = "is in the output" if name in subjects else "is still used"
        return math.pow(_LOST_NAME, weights[name]), f"it removes {name}, which {why}"

    def _passing_tests_factor(self, owners: list[Definition]) -> float:
        """Code that the passing tests lead to as well is less likely to be broken."""
        if not self._context.passing:
            return 1.0
        failing, passing = (
            statistics.fmean(max(_reached(reach, each) for each in owners) for reach in reaches)
            for reaches in (self._context.reaches, self._context.passing)
        )
        return math.pow((failing + _FAINT) / (passing + _FAINT), _TRUST_IN_PASSING)

    def _chance_of_running(self, changed: PlacedHunk) -> float:
        """The chance that these lines ran, given that their function did."""
        start = changed.lines.start
        opened = conditions(changed.owners[0], start)
        chance = _PER_CONDITION ** len(opened)
        was, became = (_filled(lines) for lines in (changed.was, changed.became))
        # A test sees an error's new wording, or misses the error, only if it expects one.
        if was and any(map(_RAISES.match, [*opened[:1], was[0]])) and len(became) <= len(was) + 2:
            chance *= _IN_SOME_ERROR if self._about_errors else _IN_AN_ERROR_ONLY
        examples = sum(line.lstrip().startswith(">>> ") for line in [*was, *became])
        if 3 * examples > len(was) + len(became) and not self._about_examples:
            chance *= _IN_EXAMPLES
        return chance

    def _is_used(self, name: str) -> bool:
        fails = any(each.test and each.test.name == name for each in self._context.failing)
        return (
            fails or name in self._name_matches.subjects or self._context.graph.is_written(name, 2)
        )


def _filled(lines: list[str]) -> list[str]:
    return [line for line in lines if not _BETWEEN_STATEMENTS.fullmatch(line)]


def _score(evidence: Evidence) -> float:
    return evidence.score


def _reached(reach: Proximity, definition: Definition) -> float:
    """A method counts for less if nothing leads to its class."""
    own, parent = reach.definitions.get(definition, 0.0), definition.parent
    if own and parent and parent.kind == "type" and definition in reach.came_from:
        return own * min(1, 0.3 + reach.definitions.get(parent, 0) / own)
    return own


def _frame_factor(failing: LocatedCase, changed: PlacedHunk) -> tuple[float, str]:
    source, lines = changed.now, changed.lines
    found: list[tuple[float, str]] = []
    for number, place in enumerate(failing.places):
        if place.path != source.path or place.line < 0:
            continue
        at = f"{place.path}:{place.line + 1}"
        around = source.around(place.line)
        failed = statement_at(around, place.line) if place.line < len(source.code) else lines[:0]
        wrote = changed.became and (place.line in lines or (lines and lines.start in failed))
        if wrote or (not changed.became and lines.start in failed[1:]):
            factor = _ON_INNERMOST_FRAME if number == 0 else _ON_OUTER_FRAME
            # Of a long stretch, one line says less. A test only notices what went wrong.
            factor = max(factor / math.sqrt(len(lines) or 1), _IN_FRAME_FUNCTION)
            factor = min(factor, _IN_FRAME_FUNCTION) if is_test_file(place.path) else factor
            found.append((factor, f"it wrote {at}, where it fails"))
        elif around in changed.owners and around.kind != "module":
            factor = _NEAR_THE_FRAME if place.line - lines.stop < 6 else _IN_FRAME_FUNCTION
            reason = f"it changes {around.name}, which is in the traceback at {at}"
            found.append((factor if lines.start <= place.line else _PAST_THE_FRAME, reason))
        elif abs(place.line - lines.start) <= 2:
            found.append((_IN_FRAME_FUNCTION, f"it is next to {at}, where it fails"))
    return max(found, default=(1.0, ""))


def _route(reach: Proximity, owner: Definition) -> Iterator[str]:
    if owner.kind == "module" or reach.definitions.get(owner, 0) < 0.1:
        return
    steps = [owner]
    while steps[-1] in reach.came_from and len(steps) < 10:
        steps.append(reach.came_from[steps[-1]])
    names = [step.name or step.source.path or "the output" for step in reversed(steps)]
    if len(names) == 1:
        yield f"it changes the failing test, {owner.name}"
    else:
        yield f"it changes {owner.name}, which the failure leads to: {' → '.join(names)}"
