"""Proving which changes broke a command.

Changes are named only when today's files pass with them taken out, and fail if any one of them is
left in. This is delta debugging in the order of time, since a past state once ran, and an arbitrary
mixture of changes may never have. Each round finds the change at which the history stops passing,
and the next looks at the rest of the history with that one held out:

    history       1  2  A  4  5  B  7  today
    round 1       +  +  -  -  -  -  -  -       A, but today's files fail without it
    without A           +  +  +  -  -  -       B, and today's files pass without both

One fault is the case in which the first round is the last.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_time_machine.store.changes import Lineage
from agent_time_machine.store.dependencies.ecosystems import managers_of
from agent_time_machine.store.finding.boundary import Boundary
from agent_time_machine.store.finding.code.behaviour import EditKind
from agent_time_machine.store.finding.code.files import is_test_file
from agent_time_machine.store.finding.code.proximity import Proximity
from agent_time_machine.store.finding.dependencies import with_their_locks
from agent_time_machine.store.finding.failures import TestId
from agent_time_machine.store.finding.shrinking import fewest
from agent_time_machine.store.finding.suspects import Ranking
from agent_time_machine.store.finding.taking_out import Piece, Removal, Remover, Reverted, paths_of
from agent_time_machine.store.finding.trials import Flaky, Outcome, Trial, Trials, compared
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.bisect_verdicts import BisectVerdict
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.syntax.source import Source
from agent_time_machine.store.workspace import Workspace

_MOST_RUNS = 60
# Single changes that are tried: of a stretch that cannot be tested, and of the whole history.
_MOST_GUESSED, _MOST_TAKEN_OUT_BLINDLY = 3, 8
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
    verdict: BisectVerdict
    # Oldest first.
    culprits: Sequence[Removal] = ()
    # With no culprit: where the failure was first seen, if that is known.
    first_seen: Snapshot | None = None


class RecordedPass(NamedTuple):
    """The files passed when this was the newest snapshot."""

    snapshot: Snapshot
    # It was the very command, and not just one that seems to run the same tests.
    same_command: bool


class _NotTheCopy(Exception):
    pass


class OldFailures(Exception):
    """Some of today's failing tests failed in every state. The others have a culprit to find."""

    def __init__(self, tests: set[TestId]) -> None:
        self.tests = tests


class Bisection:
    def __init__(
        self,
        workspace: Workspace,
        today: Snapshot,
        trials: Trials,
        ranking: Ranking,
        passed: RecordedPass | None = None,
    ) -> None:
        """`trials` has seen today's files fail."""
        self._passed = passed
        self._installed_at = [one.time for one in ranking.dependencies if one.could_explain_it]
        self._suspects_an_install = any(one.is_suspect for one in ranking.dependencies)
        self._fails_in_an_install = any(
            one.could_explain_it and one.use and one.use.is_direct for one in ranking.dependencies
        )
        self._workspace = workspace
        self._today = today
        self._trials = trials
        self._scene = ranking.scene
        self._suspects = {each.snapshot.seq: each for each in ranking.suspects}
        changed = Changed(how=How.COMPARABLE)
        query = SnapshotQuery(before_seq=today.seq + 1, ignored_only=False, changed=changed)
        self._changes = workspace.snapshots.outlines(query)[::-1]
        self._weights = self._weighed(self._changes)
        self._numbers = {outline.seq: number for number, outline in enumerate(self._changes)}
        self._remover = Remover(workspace, today.after)
        self._first_seen: Snapshot | None = None

    def run(self) -> Finding:
        try:
            return self._search()
        except Flaky:
            return Finding("flaky")
        except _NotTheCopy:
            return Finding("not-testing-the-copy")

    def _search(self) -> Finding:
        if self._runs_the_original():
            raise _NotTheCopy
        end, trusted = len(self._changes), self._trusted_pass()
        if trusted and self._suspects_an_install and self._as_at_the_pass() == "fail":
            self._rule_out_other_reasons()
            return Finding("not-in-the-files")
        history = self._history([], end)
        # Where a later fault hides an earlier one, most states fail in another way.
        if end and not (history.close_in() or history.close_in(any_failure=True)):
            self._rule_out_other_reasons()
        found = self._follow(history, [], end)
        found = found or self._take_out([], range(end), _MOST_TAKEN_OUT_BLINDLY)
        # The files passed with a change that is older than the pass. If they no longer do, taking
        # it out only steps around the cause, as taking out the call to a broken library does.
        if found and not (trusted and min(map(_seq, found)) <= trusted and self._fails_now()):
            culprits = self._smallest(found)
            if any(map(self._may_only_show_an_install, culprits)):
                return Finding("unproven")
            return Finding("found", self._proved(culprits))
        if self._passed and (trusted or not self._has_passed()) and self._fails_now():
            self._repeat([], 2)
            return Finding("not-in-the-files")
        if self._has_passed():
            self._repeat([], 4)
            return Finding("unproven", first_seen=self._first_seen)
        return Finding("never-passed")

    def _rule_out_other_reasons(self) -> None:
        """For which a past state fails as today's does."""
        if old := self._trials.always_failed():
            raise OldFailures(old)
        # A package that cannot be imported stops the run before it reads any source.
        if not (self._fails_in_an_install or self._depends_on(self._sources())):
            self._repeat([], 2)
            raise _NotTheCopy

    def _trusted_pass(self) -> int | None:
        """The number of the snapshot at which the failing tests passed, if that is certain."""
        if self._passed is None:
            return None
        is_likely = self._suspects_an_install and bool(self._trials.done[0].failure.tests)
        return self._passed.snapshot.seq if self._passed.same_command or is_likely else None

    def _as_at_the_pass(self) -> Outcome:
        assert self._passed is not None
        seq = self._passed.snapshot.seq
        return self._run([], sum(outline.seq <= seq for outline in self._changes)).outcome

    def _fails_now(self) -> bool:
        return self._as_at_the_pass() != "pass"

    def _may_only_show_an_install(self, one: Removal) -> bool:
        """It added a test, which may well have passed with the packages of its time."""
        return _is_in_tests(one) and any(one.snapshot.time < then for then in self._installed_at)

    def _has_passed(self) -> bool:
        return any(trial.outcome == "pass" for trial in self._trials.done)

    def _history(self, held: list[Removal], end: int, passing: int | None = None) -> Boundary:
        """The states up to place `end`, with these held out. Today's files fail without them."""
        today = self._run(held)
        return Boundary(
            self._weights[:end],
            lambda place: compared(self._run(held, place), today),
            lambda: len(self._trials.done) < _MOST_RUNS,
            passing=passing,
        )

    def _follow(self, history: Boundary, held: list[Removal], end: int) -> list[Removal] | None:
        """Those that are `held` out, and as many more as it takes for today's files to pass."""
        while stretch := history.close_in():
            if found := self._take_out(held, stretch, _MOST_GUESSED):
                return found
            # What fails in another way may be a second fault, or may hide the first.
            stretch = history.close_in(any_failure=True)
            if stretch is None or len(stretch) > 1:
                return None
            number = stretch.start
            whole = self._whole(number)
            self._first_seen = self._first_seen or whole.snapshot
            found = self._take_out(held, [number], 1)
            if found := found or self._take_out_rewritten(history, held, number, end):
                return found
            # Later work may need the rest of it. One that was mended since is not worth the runs.
            stands = self._remover.without([whole])
            held = _joined(held, self._narrowed(held, whole, number + 1) if stands else whole)
            if self._passes(held):
                return held
            if number + 1 == end:
                break
            history = self._history(held, end, passing=number + 1)
        return None

    def _run(
        self, removals: Sequence[Removal], place: int | None = None, *, again: bool = False
    ) -> Trial:
        """The command on today's files, or on those before change `place`, without these."""
        name, state, until = "today", None, None
        if place is not None and place < len(self._changes):
            snapshot = self._snapshot(place)
            removals = [one for one in removals if one.snapshot.seq < snapshot.seq]
            name = f"before {snapshot.id}"
            if snapshot.before != self._today.after:
                state, until = snapshot.before, self._snapshot(place - 1) if removals else None
        files = self._remover.without(removals, state, until)
        named = ", ".join(map(self._name, sorted(removals, key=_seq)))
        name += f" without {named}" if named else ""
        return self._trials.run(name, state, files, again=again)

    def _name(self, removal: Removal) -> str:
        return "part of " * (not self._remover.is_whole(removal)) + removal.snapshot.id

    def _passes(self, removals: Sequence[Removal], place: int | None = None) -> bool:
        return self._run(removals, place).outcome == "pass"

    def _take_out(
        self, held: list[Removal], numbers: Iterable[int], most: int
    ) -> list[Removal] | None:
        """Try today's files without each of these changes too, the likeliest first."""
        limit = len(self._trials.done) + most
        for number in sorted(numbers, key=self._weights.__getitem__, reverse=True)[: 4 * most]:
            if len(self._trials.done) >= limit:
                break
            if self._passes(found := _joined(held, self._whole(number))):
                return found
        return None

    def _take_out_rewritten(
        self, history: Boundary, held: list[Removal], number: int, end: int
    ) -> list[Removal] | None:
        """The lines that it broke were edited again, so it goes only together with that work."""
        snapshot, pieces, _ = whole = self._whole(number)
        if not self._remover.taking_out(snapshot).without(pieces).conflicts:
            return None
        if not self._passes(found := _joined(held, whole._replace(override=True))):
            return None
        # It is to blame only if no later edit of those files mended it for a while.
        for _ in range(_MOST_TAKEN_OUT_BLINDLY):
            number = self._next_to_touch(number, snapshot)
            if number >= end:
                return found
            if history.outcome(number + 1) == "pass":
                break
        return None

    def _smallest(self, found: list[Removal]) -> list[Removal]:
        """The fewest changes that have to go, each cut down to its fewest pieces."""
        narrowed: list[Removal] = []
        replaced: set[int] = set()
        waiting = self._fewest_changes(found)
        while waiting:
            one, *waiting = waiting
            others, deeper = narrowed + waiting, None
            if may_give_way := _seq(one) not in replaced:
                deeper = self._before_a_detour(others, one) or self._behind_a_new_test(others, one)
            if not deeper and (part := self._narrowed(others, one)) != one:
                one, deeper = part, self._behind_a_new_test(others, part) if may_give_way else None
            if deeper:
                replaced.add(_seq(one))
                deeper = self._fewest_changes(deeper)
                waiting = [each for each in deeper if each not in narrowed]
                narrowed = [each for each in deeper if each in narrowed]
            else:
                narrowed.append(one)
        # One may have been needed only while more of another went.
        while fewer := next(filter(self._passes, _all_but_one(narrowed)), None):
            narrowed = fewer
        return sorted(narrowed, key=_seq)

    def _fewest_changes(self, found: list[Removal]) -> list[Removal]:
        likeliest = sorted(found, key=lambda one: -self._weights[self._numbers[_seq(one)]])
        return fewest(likeliest, self._passes)

    def _narrowed(self, others: list[Removal], one: Removal, place: int | None = None) -> Removal:
        """The fewest pieces that have to go, as far as a few runs can tell."""
        pieces = [*one.pieces]
        suspect = self._suspects.get(one.snapshot.seq)
        if suspect is not None:
            path, hunk = suspect.edit.path, suspect.evidence.hunk
            line = hunk and hunk.new_start + 1
            pieces.sort(key=lambda piece: (piece.path != path, piece.line != line))

        # A lock file means nothing in parts, or without its manifest.
        locked = with_their_locks(paths_of(pieces))
        listing = [piece for piece in pieces if piece.path in locked]
        units = [[piece] for piece in pieces if piece.path not in locked]
        if listing:
            units.insert(0 if pieces[0].path in locked else len(units), listing)

        def enough(some: list[list[Piece]]) -> bool:
            part = one._replace(pieces=[*itertools.chain(*some)])
            return self._passes(_joined(others, part), place)

        needed = {*itertools.chain(*fewest(units, enough))}
        return one._replace(pieces=[piece for piece in one.pieces if piece in needed])

    def _before_a_detour(self, others: list[Removal], one: Removal) -> list[Removal] | None:
        """It may only have brought the files back as they were, as `git stash pop` does."""
        number, files = self._numbers[_seq(one)], paths_of(one.pieces)[:_MOST_COMPARED]
        floor = max(number - _LONGEST_DETOUR, 0)
        if (left := self._start_of_round_trip(floor, number, files)) is None:
            return None
        leaving = self._snapshot(left)
        # Otherwise it mended something, and the fault is to have lost that.
        stashed = leaving.call is not None and "git stash" in leaving.call.command
        goes_back = self._start_of_round_trip(floor, left, files) is not None
        set_aside = leaving.git_move or stashed or goes_back
        if not (left and set_aside):
            return None
        if compared(self._run(others, left), self._run(others)) != "fail":
            return None
        return self._follow(self._history(others, left), others, left)

    def _start_of_round_trip(self, floor: int, number: int, files: list[bytes]) -> int | None:
        """The change, from `floor` on, that took away the versions which this one brings back."""
        timeline = Timeline(self._workspace)
        snapshots = [*map(self._snapshot, range(floor, number + 1))]
        steps = [timeline.step(one.id, one.before, one.after) for one in snapshots]
        back = Lineage(steps, timeline.blobs).reversed()
        brought = [path for path in files if path in steps[-1].changes]
        ends = [back.back_at(path, steps[-1].changes[path][1]) for path in brought]
        return None if not ends or None in ends else number - min(filter(None, ends))

    def _behind_a_new_test(self, others: list[Removal], one: Removal) -> list[Removal] | None:
        """Taking a test out mends anything. It may only have brought older faults to light."""
        if not _is_in_tests(one):
            return None
        if not self._depends_on([path for path in self._sources() if self._is_imported(path)]):
            raise _NotTheCopy
        known = {_seq(each) for each in (*others, one)}
        earlier = [
            number
            for number, outline in enumerate(self._changes)
            if outline.seq not in known and (suspect := self._suspects.get(outline.seq))
            if suspect.evidence.connected and not is_test_file(suspect.path)
        ]
        likeliest = sorted(earlier, key=self._weights.__getitem__, reverse=True)[:_MOST_GUESSED]
        sources = [*map(self._without_tests, likeliest)]
        tried = [*([each] for each in sources), sources]
        return next(filter(self._passes, ([*others, *some] for some in tried)), None)

    def _without_tests(self, number: int) -> Removal:
        whole = self._whole(number)
        pieces = [piece for piece in whole.pieces if not is_test_file(decode_path(piece.path))]
        return whole._replace(pieces=pieces)

    def _proved(self, found: list[Removal]) -> list[Removal]:
        self._repeat(found, max(map(self._repeats, found)))
        outcomes = [trial.outcome == "pass" for trial in self._trials.done]
        if outcomes.count(False) < 2:
            self._repeat([], 1)
        elif all(one != other for one, other in itertools.pairwise(outcomes)):
            # A command that fails every second time would have looked just the same.
            self._repeat(found if outcomes[-1] else [], 1)
        if outcomes.count(True) < 2:
            self._repeat(found, 1)
        return found

    def _repeats(self, one: Removal) -> int:
        suspect = self._suspects.get(one.snapshot.seq)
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

    def _repeat(self, found: list[Removal], times: int) -> None:
        """Raises `Flaky` if a state does not do as it did."""
        failing = itertools.cycle(_all_but_one(found) or [[]])
        for sign in _ORDER[:times]:
            self._run(found if sign == "+" else next(failing), again=True)

    def _sources(self) -> list[str]:
        """Files that the command should read, apart from tests. A README is none of them."""
        changed = (
            each.path
            for each in self._suspects.values()
            if each.evidence.direct or each.evidence.connected or Source(each.path, []).is_code
        )
        known = {*changed, *self._scene.graph.distance}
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
        if (
            trial := self._trials.run("today with its sources spoilt", None, spoilt)
        ).outcome != "fail":
            return True
        first, last = self._trials.done[0].failure, trial.failure
        # A command that says nothing fails in the same way whatever the reason.
        return not first.cases or (first.error, first.tests) != (last.error, last.tests)

    def _runs_the_original(self) -> bool:
        """Whether the failure's frames are in the workspace's own sources."""
        inside = f"{self._workspace.root.as_posix()}/"
        frames = (frame for case in self._trials.done[0].failure.cases for frame in case.frames)
        own = (frame.path.removeprefix(inside) for frame in frames if frame.path.startswith(inside))
        return any(self._scene.files.has(path) and not _INSTALLED.search(path) for path in own)

    def _next_to_touch(self, number: int, like: Snapshot) -> int:
        """The next change to one of the files of `like`, or the number past the last."""
        later = self._workspace.changes.next_to_the_files_of(like.seq, self._changes[number].seq)
        found = (n for n, outline in enumerate(self._changes) if later and outline.seq >= later)
        return next(found, len(self._changes))

    def _whole(self, number: int) -> Removal:
        return self._remover.whole(self._snapshot(number))

    def _snapshot(self, number: int) -> Snapshot:
        return resolve(self._workspace, self._changes[number].id).snapshot

    def _weighed(self, changes: list[Outline]) -> list[float]:
        ages = [1 / (30 + age) for age in range(len(changes), 0, -1)]
        spread = _DOUBT / (sum(ages) or 1)
        shares = {seq: suspect.share for seq, suspect in self._suspects.items()}
        return [shares.get(c.seq, 0) + age * spread for c, age in zip(changes, ages, strict=True)]


def _seq(removal: Removal) -> int:
    return removal.snapshot.seq


def _is_in_tests(removal: Removal) -> bool:
    return all(is_test_file(decode_path(piece.path)) for piece in removal.pieces)


def _joined(removals: list[Removal], one: Removal) -> list[Removal]:
    return [*(each for each in removals if _seq(each) != _seq(one)), one]


def _all_but_one(removals: list[Removal]) -> list[list[Removal]]:
    return [[each for each in removals if each is not one] for one in removals]


def _involves_chance(reach: Proximity) -> bool:
    near = (each for each, weight in reach.definitions.items() if weight > _NEAR_THE_TEST)
    return any(_CHANCE.search(each.source.code[line]) for each in near for line in each.own_lines)


def _sets_up(path: str) -> bool:
    """Whether the runner or an installer reads it, so that spoiling it would show nothing."""
    settings = path.endswith((".toml", ".cfg", ".ini", "package.json")) or ".config." in path
    return settings or is_test_file(path) or bool(managers_of(path))
