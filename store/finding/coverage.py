"""Whether an edit's lines ran, by a coverage report that the failing run left in the project."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cache

from agent_time_machine.store.finding import commands, coverage_reports, failures
from agent_time_machine.store.finding.coverage_reports import Hits
from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.finding.placing import PlacedHunk
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.paths import encode_path
from agent_time_machine.store.platform import fs, reading
from agent_time_machine.store.platform.stamps import changed_ns
from agent_time_machine.store.privacy.rule import Private
from agent_time_machine.store.syntax.guessing import depth
from agent_time_machine.store.syntax.nodes import lines_of
from agent_time_machine.store.syntax.source import Source

# Factors for a score. A report does not see into a child process, and a result that one test
# works out may be kept for another, so neither of the first two is nought.
_NEVER_RAN, _RAN_FOR_OTHERS = 0.03, 0.15
_RAN_ONLY_FOR_FAILURES = 3.0
_LARGEST_REPORT = 32 * 2**20
_MOST_FOLDERS = 8
# Seconds by which a file's date and the clock may differ.
_SLACK = 0.05


class Coverage:
    def __init__(self, context: FailureContext, changed: Collection[str]) -> None:
        """`changed` are the files of all edits that may be judged."""
        self._context, self._root = context, bytes(context.files.privacy.workspace.root)
        self._code = {path for path in changed if Source(path, []).is_code}
        self._tests = {each.case.function for each in context.failing if each.case.function}
        self._is_failing = cache(self._names_a_failing_test)
        self._hits = next(self._reports(), {})

    def of(self, changed: PlacedHunk) -> tuple[float, str]:
        """A factor for the edit's score, and the reason for it."""
        hits = self._hits.get(changed.now.path)
        lines = _deciding_lines(changed) if hits and any(hits.ran.values()) else set()
        if not hits or not lines or (hits.measured is not None and lines.isdisjoint(hits.measured)):
            return 1.0, ""
        by = [test for test, ran in hits.ran.items() if not ran.isdisjoint(lines)]
        if not by:
            return _NEVER_RAN, "but by the coverage report its lines never ran"
        known = {test for each in self._hits.values() for test in each.ran}
        if not any(map(self._is_failing, known)):
            return 1.0, ""
        if any(map(self._is_failing, by)):
            others = [test for test in known if test and not self._is_failing(test)]
            spared = sum(test not in by for test in others) / (len(others) or 1)
            return _RAN_ONLY_FOR_FAILURES**spared, "by the coverage report a failing test ran it"
        # What ran on import or in a fixture may have run for every test.
        if any(not test or test.endswith("|setup") for test in by):
            return 1.0, ""
        return _RAN_FOR_OTHERS, "but by the coverage report only other tests ran it"

    def _names_a_failing_test(self, context: str) -> bool:
        """As `tests/test_a.py::TestA::test_b[1]|run`, or `test_a.TestA.test_b`."""
        return re.split(r"::|\.", re.split(r"[\[|]", context)[0])[-1] in self._tests

    def _reports(self) -> Iterator[dict[str, Hits]]:
        """Those that are of the failing run, and of today's code. By the path of each source."""
        files, failing = self._context.files, self._context.failing
        framed = {place.path for each in failing for place in each.places}
        wanted = self._code | framed
        names = {posixpath.basename(path) for path in wanted}
        above = {up for e in failing if e.file for up in paths.parents(encode_path(e.file))}
        for folder in sorted({b"", *above}, key=len)[:_MOST_FOLDERS]:
            for name in coverage_reports.USUAL_NAMES:
                path = paths.join(folder, name.encode())
                data, written = self._read(path)
                if not data or any(self._last_changed(each) > written for each in wanted):
                    continue
                found: dict[str, Hits] = {}
                read = coverage_reports.read(data, lambda one: re.split(r"[/\\]", one)[-1] in names)
                for spelt, hits in read.items():
                    source = files.locate(spelt.replace("\\", "/"), paths.decode_path(folder))
                    if source in wanted:
                        # Of two that may be this file, neither can be trusted.
                        found[source] = Hits({}, None) if source in found else hits
                if found and self._is_of_the_failure(found, written):
                    yield found

    def _read(self, path: bytes) -> tuple[bytes, float]:
        """A report is usually ignored by git. Only numbers are taken from it."""
        with contextlib.suppress(OSError, reading.Changing):
            place = paths.join(self._root, path)
            fs.lstat(place)
            if self._context.files.privacy.of_path(path) in (None, Private.IGNORED):
                contents = reading.read_once(None, place, _LARGEST_REPORT)
                return contents.data, contents.status.st_mtime_ns / 1e9
        return b"", 0

    def _last_changed(self, source: str) -> float:
        """For a file that is gone, when its folder last changed."""
        path = encode_path(source)
        for each in (path, *sorted(paths.parents(path), key=len, reverse=True), b""):
            with contextlib.suppress(OSError):
                return changed_ns(paths.join(self._root, each)) / 1e9
        return float("inf")

    def _is_of_the_failure(self, found: dict[str, Hits], written: float) -> bool:
        """Every frame ran, and something shows that it is no report of other tests."""
        failing, framed = self._context.failing, []
        for path, line in {place for each in failing for place in each.places if place.line >= 0}:
            if hits := found.get(path):
                around = self._context.files.source(path).statements(line)[:1]
                lines = {at + 1 for node in around for at in lines_of(node)} | {line + 1}
                if hits.measured is None or not lines.isdisjoint(hits.measured):
                    framed.append(any(not ran.isdisjoint(lines) for ran in hits.ran.values()))
        if not all(framed):
            return False
        for run in commands.recent_commands(self._context.files.privacy.workspace):
            if run.ended and run.started - _SLACK <= written <= run.ended + _SLACK and run.output:
                own = {(case.name, case.error) for case in failures.parse(run.output).cases}
                if any((each.case.name, each.case.error) in own for each in failing):
                    return True
        return bool(framed) or any(self._is_failing(t) for h in found.values() for t in h.ran)


def _deciding_lines(changed: PlacedHunk) -> set[int]:
    """Lines, from 1, of which one ran if the edit made a difference. Empty if there are none.

    An edit may be why its own lines did not run: a new name or parameter keeps a function from
    being entered, and a lost `except` or a deeper indent leaves a block out.
    """
    now, lines = changed.now, changed.lines
    if changed.undefined or any(each.kind != "function" for each in changed.owners):
        return set()
    bodies: set[int] = set()
    for owner in changed.owners:
        own = range(owner.start, owner.end)
        heading = next((each.line for each in now.headings_in(own)), owner.end)
        starts = (node.start_point[0] for at in own for node in now.statements(at)[:1])
        first = next((at for at in starts if at > heading), None)
        if first is None or lines.start < first:
            return set()
        bodies.update(range(first + 1, owner.end + 1))
    was, became = (
        [depth(line) for line in side if line.strip()] for side in (changed.was, changed.became)
    )
    if not became or (was and min(was) != min(became)):
        return bodies
    statements = (node for at in lines for node in now.statements(at)[:1] if now.code[at].strip())
    return {at + 1 for node in statements for at in lines_of(node)} & bodies
