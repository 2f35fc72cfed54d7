"""Proving which change broke a command.

A change is named only when today's files fail, and pass with it taken out. Past states are how it
is found: each trial splits the suspicion that is left, not the number of snapshots, so a good guess
costs two trials and a bad one little more than a binary search.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from agent_time_machine.store.changes import Lineage
from agent_time_machine.store.finding.code.behaviour import EditKind
from agent_time_machine.store.finding.code.files import is_test_file
from agent_time_machine.store.finding.code.proximity import Proximity
from agent_time_machine.store.finding.failures import TestId
from agent_time_machine.store.finding.shrinking import fewest
from agent_time_machine.store.finding.suspects import Ranking
from agent_time_machine.store.finding.taking_out import Piece, Reverted, TakingOut, paths_of
from agent_time_machine.store.finding.trials import Flaky, Outcome, Trials
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

Verdict = Literal["found", "passes", "flaky", "not-testing-the-copy", "never-passed", "unproven"]

_MOST_RUNS = 45
_MOST_TAKEN_OUT_BLINDLY = 8
_MOST_OTHER_IN_A_ROW = 6
_LONGEST_DETOUR, _MOST_COMPARED = 50, 200
# The suspicion that is spread over every snapshot, whatever the ranking says.
_DOUBT = 0.08
# Repeats that must all agree: where the test depends on chance or the clock, where nothing but the
# trials points at the change, and where the change looks harmless.
_REPEATS_BY_CHANCE, _REPEATS_UNSUPPORTED, _REPEATS_HARMLESS = 8, 10, 16
# Which repeats should pass, in an order that no short rhythm of a flaky command fits.
_ORDER = "+---+-+++-++--+-"
_CHANCE = re.compile(
    r"(?:\b|_)(?:u?random|rand|randint|shuffle|uuid4|secrets|getpid|sleep|Thread|ThreadPool\w++"
    r"|setTimeout|time_ns|monotonic|perf_counter|[nN]ow|utcnow|time\.time|urlopen|socket)[(.:]"
)
_NEAR_THE_TEST = 0.55
_INSTALLED = re.compile(r"(?:^|/)(?:site-packages|node_modules|\.?venv)/")
_WRECKED = b"\0 } ) ] this file is spoilt on purpose\n"


class Finding(NamedTuple):
    verdict: Verdict
    # With any verdict but "found": where the failure was first seen, if that is known.
    snapshot: Snapshot | None = None
    pieces: Sequence[Piece] = ()
    override: bool = False


class OldFailures(Exception):
    """Some of today's failing tests failed in every state. The others have a culprit to find."""

    def __init__(self, tests: set[TestId]) -> None:
        self.tests = tests


class Bisection:
    def __init__(self, workspace: Workspace, today: Snapshot, trials: Trials, ranking: Ranking):
        """`trials` has seen today's files fail."""
        self._workspace = workspace
        self._today = today
        self._trials = trials
        self._scene = ranking.scene
        self._suspects = {each.snapshot.seq: each for each in ranking.suspects}
        changed = Changed(how=How.COMPARABLE)
        query = SnapshotQuery(before_seq=today.seq + 1, ignored_only=False, changed=changed)
        self._changes = workspace.snapshots.outlines(query)[::-1]
        self._weights = self._weighed(self._changes)
        # Place n is the state just before change n, and the last place is today.
        self._outcomes: dict[int, Outcome] = {len(self._changes): "fail"}
        self._cleared: set[int] = set()
        self._taking_out = lru_cache(4)(partial(TakingOut, workspace, today.after))

    def run(self) -> Finding:
        try:
            return self._search()
        except Flaky:
            return Finding("flaky")

    def _search(self) -> Finding:
        if self._runs_the_original():
            return Finding("not-testing-the-copy")
        floor, first_seen = 0, None
        while floor < len(self._changes) and len(self._trials.done) < _MOST_RUNS:
            low, high = self._close_in(floor)
            passed = self._outcomes.get(low) == "pass"
            if not passed and not floor and (old := self._trials.always_failed()):
                raise OldFailures(old)
            if not passed and not floor and not self._depends_on(self._sources()):
                self._repeat(None, 2)
                return Finding("not-testing-the-copy")
            if not passed:
                break
            if found := self._take_out(range(low, high), _MOST_RUNS):
                return found
            if high == low + 1:
                first_seen = low
                if found := self._take_out_rewritten(low):
                    return found
            # That failure was mended later, or it takes more than one change to mend it.
            floor = self._next_to_touch(low) + 1 if high == low + 1 else high
            if floor < len(self._changes):
                self._try(floor)
        if found := self._take_out(range(len(self._changes)), _MOST_TAKEN_OUT_BLINDLY):
            return found
        if any(trial.outcome == "pass" for trial in self._trials.done):
            self._repeat(None, 4)
            return Finding("unproven", None if first_seen is None else self._snapshot(first_seen))
        return Finding("never-passed")

    def _close_in(self, floor: int) -> tuple[int, int]:
        """The last place that passes, or `floor`, and the first after it that fails."""
        others = 0
        while True:
            known = sorted((place, o) for place, o in self._outcomes.items() if place >= floor)
            low = max((place for place, outcome in known if outcome == "pass"), default=floor)
            high = min(place for place, outcome in known if outcome == "fail" and place >= low)
            untried = [place for place in range(low, high) if place not in self._outcomes]
            spent = others >= _MOST_OTHER_IN_A_ROW or len(self._trials.done) >= _MOST_RUNS
            if not untried or spent:
                return low, high
            place = self._best_split(low, high, untried)
            others = others + 1 if self._try(place) == "other" else 0

    def _best_split(self, low: int, high: int, untried: list[int]) -> int:
        below = [0.0, *itertools.accumulate(self._weights[low:high])]
        likeliest = max(range(low, high), key=self._weights.__getitem__)
        if self._weights[likeliest] > below[-1] / 2:
            for place in (likeliest + 1, likeliest):
                if place not in self._outcomes:
                    return place
        broken = [place for place in range(low, high) if self._outcomes.get(place) == "other"]
        if broken:  # Its neighbours are likely to be broken too, so halve the longest stretch.
            edges = itertools.pairwise([low - (low in untried), *broken, high])
            start, end = max(
                ((start, end) for start, end in edges if end - start > 1),
                key=lambda pair: below[pair[1] - low] - below[max(pair[0] - low, 0)],
            )
            return (start + end + 1) // 2
        return min(untried, key=lambda place: abs(below[place - low] - below[-1] / 2))

    def _try(self, place: int) -> Outcome:
        if place not in self._outcomes:
            snapshot = self._snapshot(place)
            state = None if snapshot.before == self._today.after else snapshot.before
            self._outcomes[place] = self._trials.outcome(f"before {snapshot.id}", state)
        return self._outcomes[place]

    def _take_out(self, numbers: Iterable[int], most: int) -> Finding | None:
        """Try today's files without each of these changes, the likeliest first."""
        limit = min(len(self._trials.done) + most, _MOST_RUNS)
        for number in sorted(numbers, key=self._weights.__getitem__, reverse=True)[: 4 * most]:
            if len(self._trials.done) >= limit:
                break
            if number not in self._cleared and (found := self._without(number)):
                deeper = self._before_a_detour(number, found)
                return deeper or self._behind_a_new_test(number, found) or self._proved(found)
        return None

    def _take_out_rewritten(self, number: int) -> Finding | None:
        """The lines that it broke were edited again, so it goes only together with that work."""
        snapshot = self._snapshot(number)
        taking = self._taking_out(snapshot)
        if not taking.without(taking.pieces).conflicts:
            return None
        found = Finding("found", snapshot, taking.pieces, override=True)
        if not self._passes(found):
            return None
        # It is to blame only if no later edit of those files mended it for a while.
        for _ in range(_MOST_TAKEN_OUT_BLINDLY):
            number = self._next_to_touch(number, snapshot)
            if number >= len(self._changes):
                return self._proved(found)
            if self._try(number + 1) == "pass":
                break
        return None

    def _without(self, number: int) -> Finding | None:
        self._cleared.add(number)
        snapshot = self._snapshot(number)
        found = Finding("found", snapshot, self._taking_out(snapshot).pieces)
        return found if self._passes(found) else None

    def _passes(self, found: Finding, *, again: bool = False, part: str = "") -> bool:
        assert found.snapshot is not None
        taken = self._taking_out(found.snapshot).without(found.pieces, override=found.override)
        if not taken.files:
            return False
        name = f"today without {part}{found.snapshot.id}"
        return self._trials.outcome(name, None, taken.files, again=again) == "pass"

    def _before_a_detour(self, number: int, found: Finding) -> Finding | None:
        """It may only have brought the files back as they were, as `git stash pop` does."""
        changes, files = self._changes, paths_of(found.pieces)[:_MOST_COMPARED]
        floor = max(number - _LONGEST_DETOUR, 0)
        if (left := self._start_of_round_trip(floor, number, files)) is None:
            return None
        leaving = self._snapshot(left)
        # Otherwise it mended something, and the fault is to have lost that.
        stashed = leaving.call is not None and "git stash" in leaving.call.command
        goes_back = self._start_of_round_trip(floor, left, files) is not None
        set_aside = leaving.git_move or stashed or goes_back
        if not (left and set_aside) or self._try(left) != "fail":
            return None
        later, self._changes = self._outcomes, changes[:left]
        self._outcomes = {place: outcome for place, outcome in later.items() if place <= left}
        try:
            low, high = self._close_in(0)
            passed = self._outcomes.get(low) == "pass"
            return self._take_out(range(low, high), _MOST_RUNS) if passed else None
        finally:
            self._outcomes, self._changes = later, changes

    def _start_of_round_trip(self, floor: int, number: int, files: list[bytes]) -> int | None:
        """The change, from `floor` on, that took away the versions which this one brings back."""
        timeline = Timeline(self._workspace)
        snapshots = [*map(self._snapshot, range(floor, number + 1))]
        steps = [timeline.step(one.id, one.before, one.after) for one in snapshots]
        back = Lineage(steps, timeline.blobs).reversed()
        brought = [path for path in files if path in steps[-1].changes]
        ends = [back.back_at(path, steps[-1].changes[path][1]) for path in brought]
        return None if not ends or None in ends else number - min(filter(None, ends))

    def _behind_a_new_test(self, number: int, found: Finding) -> Finding | None:
        """Taking a test out mends anything. It may only have brought an older fault to light."""
        if not all(is_test_file(decode_path(piece.path)) for piece in found.pieces):
            return None
        if not self._depends_on([path for path in self._sources() if self._is_imported(path)]):
            return Finding("not-testing-the-copy")
        earlier = [
            other
            for other, outline in enumerate(self._changes)
            if other != number and (suspect := self._suspects.get(outline.seq))
            if suspect.evidence.connected and not is_test_file(suspect.path)
        ]
        for other in sorted(earlier, key=self._weights.__getitem__, reverse=True)[:3]:
            if other not in self._cleared and (deeper := self._without(other)):
                return self._proved(deeper)
        return None

    def _proved(self, found: Finding) -> Finding:
        narrowed = self._narrowed(found)
        repeats = self._repeats(found)
        self._repeat(narrowed, repeats)
        outcomes = [trial.outcome == "pass" for trial in self._trials.done]
        if outcomes.count(False) < 2:
            self._repeat(None, 1)
        elif all(one != other for one, other in itertools.pairwise(outcomes)):
            # A command that fails every second time would have looked just the same.
            self._repeat(narrowed if outcomes[-1] else None, 1)
        if outcomes.count(True) < 2:
            self._passes(narrowed, again=True)
        return narrowed

    def _repeats(self, found: Finding) -> int:
        assert found.snapshot is not None
        suspect = self._suspects.get(found.snapshot.seq)
        if suspect is None:
            return _REPEATS_UNSUPPORTED
        evidence = suspect.evidence
        if evidence.edit_kind not in (EditKind.CHANGE, EditKind.ADDITION) and not evidence.direct:
            return _REPEATS_HARMLESS
        if not evidence.connected and not self._is_imported(suspect.path):
            return _REPEATS_UNSUPPORTED
        if all(map(_involves_chance, self._scene.reaches)):
            return _REPEATS_BY_CHANCE
        return 0 if evidence.connected else 2

    def _repeat(self, found: Finding | None, times: int) -> None:
        """Raises `Flaky` if a state does not do as it did."""
        for number in range(times):
            if found is not None and _ORDER[number] == "+":
                self._passes(found, again=True)
            else:
                self._trials.outcome("today", again=True)

    def _narrowed(self, found: Finding) -> Finding:
        """The fewest pieces that have to go, as far as a few runs can tell."""
        assert found.snapshot is not None
        pieces = [*found.pieces]
        suspect = self._suspects.get(found.snapshot.seq)
        if suspect is not None:
            path, hunk = suspect.edit.path, suspect.evidence.hunk
            line = hunk and hunk.new_start + 1
            pieces.sort(key=lambda piece: (piece.path != path, piece.line != line))

        def enough(some: list[Piece]) -> bool:
            return self._passes(found._replace(pieces=some), part="part of ")

        return found._replace(pieces=fewest(pieces, enough))

    def _sources(self) -> list[str]:
        """Recently changed files and those that the failure imports, apart from tests."""
        known = {*(each.path for each in self._suspects.values()), *self._scene.graph.distance}
        starts = {each.file for each in self._scene.failing}
        return sorted(p for p in known - starts if self._scene.files.has(p) and not _sets_up(p))

    def _is_imported(self, path: str) -> bool:
        return path in self._scene.graph.distance

    def _depends_on(self, sources: list[str]) -> bool:
        """Whether spoiling these files in the copy makes any difference."""
        if not sources:
            return True
        entries = {encode_path(path): self._scene.files.entry(path) for path in sources}
        spoilt = {path: Reverted(entry, _WRECKED) for path, entry in entries.items()}
        if self._trials.outcome("today with its sources spoilt", None, spoilt) != "fail":
            return True
        first, last = self._trials.done[0].failure, self._trials.done[-1].failure
        # A command that says nothing fails in the same way whatever the reason.
        return not first.cases or (first.error, first.tests) != (last.error, last.tests)

    def _runs_the_original(self) -> bool:
        """Whether the failure's frames are in the workspace's own sources."""
        inside = f"{self._workspace.root.as_posix()}/"
        frames = (frame for case in self._trials.done[0].failure.cases for frame in case.frames)
        own = (frame.path.removeprefix(inside) for frame in frames if frame.path.startswith(inside))
        return any(self._scene.files.has(path) and not _INSTALLED.search(path) for path in own)

    def _next_to_touch(self, number: int, like: Snapshot | None = None) -> int:
        """The next change to one of the same files, or the number past the last."""
        seq = self._changes[number].seq
        later = self._workspace.changes.next_to_the_files_of(like.seq if like else seq, seq)
        found = (n for n, outline in enumerate(self._changes) if later and outline.seq >= later)
        return next(found, len(self._changes))

    def _snapshot(self, number: int) -> Snapshot:
        return resolve(self._workspace, self._changes[number].id).snapshot

    def _weighed(self, changes: list[Outline]) -> list[float]:
        ages = [1 / (30 + age) for age in range(len(changes), 0, -1)]
        spread = _DOUBT / (sum(ages) or 1)
        shares = {seq: suspect.share for seq, suspect in self._suspects.items()}
        return [shares.get(c.seq, 0) + age * spread for c, age in zip(changes, ages, strict=True)]


def _involves_chance(reach: Proximity) -> bool:
    near = (each for each, weight in reach.definitions.items() if weight > _NEAR_THE_TEST)
    return any(_CHANCE.search(each.source.code[line]) for each in near for line in each.own_lines)


def _sets_up(path: str) -> bool:
    """Whether the runner itself reads it, so that spoiling it would show nothing."""
    settings = path.endswith((".toml", ".cfg", ".ini", "package.json")) or ".config." in path
    return settings or is_test_file(path)
