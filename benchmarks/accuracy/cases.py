"""One hunk that the tests notice among others that they do not. Made once, and kept."""

import hashlib
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import warnings
from typing import NamedTuple

from benchmarks.accuracy.edits import Edit, applied, hunks
from benchmarks.accuracy.projects import FOLDER
from benchmarks.harness.measure import check

FAULTS, HARMLESS = 16, 30
_MOST_TRIED = 120
_CPU_SECONDS = 20
_STATUS_ONLY = ["-x", "--tb=no"]
_PYTEST_STYLES = [["-x"], ["--maxfail=10"], ["--tb=short", "--maxfail=30"]]


class Case(NamedTuple):
    # In the order in which they are made.
    edits: list
    fault: int
    output: str


def cases(project):
    if not _kept(project).exists():
        print(f"Making the cases of {project.name}", file=sys.stderr, flush=True)
        with project.copy() as root:
            _keep(_kept(project), [*_Maker(project, root).cases()])
    found = json.loads(_kept(project).read_text())
    return [Case([Edit(*edit) for edit in edits], *rest) for edits, *rest in found]


def coverage_reports(project):
    """For each case, the file that `coverage run` leaves when it runs the failing command."""
    found = cases(project)
    kept = [_kept(project).with_suffix(f".{number}.coverage") for number in range(len(found))]
    if not all(path.exists() for path in kept):
        print(f"Measuring the coverage of {project.name}", file=sys.stderr, flush=True)
        with project.copy() as root:
            maker = _Maker(project, root)
            for case, path in zip(found, kept, strict=True):
                maker.apply(case.edits)
                _, options = _drawn(case.edits[case.fault], len(case.edits))
                project.test(root, *options, seconds=3 * _CPU_SECONDS, coverage=True)
                shutil.move(root / ".coverage", path)
    return [path.read_bytes() for path in kept]


def _drawn(fault, edits):
    """The order of a case's edits, and the options of its run."""
    chance = random.Random(str(fault))
    return chance.sample(range(edits), edits), chance.choice(_PYTEST_STYLES)


def _kept(project):
    return FOLDER / "cases" / f"{project.name}-{project.old}-{project.new}.json"


def _keep(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".part").write_text(json.dumps(value))
    path.with_suffix(".part").rename(path)


class _Maker:
    def __init__(self, project, root):
        self._project, self._root = project, root
        self._edited = set()
        self._clock = itertools.count(1_000_000_000, 10)

    def cases(self):
        """The tests pass with all the other edits, and fail with the fault, alone or among them."""
        status, said = self._test([])
        check(status == 0, f"{self._project.name} fails its own tests:\n{said[-2000:]}")
        faults, harmless = self._classified()
        harmless = self._passing_together([], harmless)[:HARMLESS]
        harmless = self._passing_together([], harmless)
        for fault in faults:
            order, options = _drawn(fault, len(harmless) + 1)
            edits = [[fault, *harmless][at] for at in order]
            status, said = self._test(edits, *options)
            if status:
                yield Case(edits, edits.index(fault), said)

    def apply(self, edits):
        paths = {edit.path for edit in edits}
        for path in paths | self._edited:
            (self._root / path).write_bytes(applied(self._project.original, path, edits))
            # Python trusts its bytecode while a file keeps its size and its second.
            os.utime(self._root / path, (next(self._clock),) * 2)
        self._edited = paths

    def _classified(self):
        """Hunks are drawn by lot. One that leaves a syntax error or a hang is neither kind."""
        drawn = hunks(self._project)
        random.Random(self._project.name).shuffle(drawn)
        faults, harmless = [], []
        for edit in itertools.islice(filter(self._parses, drawn), _MOST_TRIED):
            status = self._test([edit], *_STATUS_ONLY)[0]
            if status is not None:
                (faults if status else harmless).append(edit)
            if len(faults) >= FAULTS and len(harmless) >= HARMLESS:
                break
        return faults[:FAULTS], harmless[: HARMLESS + 5]

    def _passing_together(self, kept, more):
        if self._test([*kept, *more], *_STATUS_ONLY)[0] == 0:
            return [*kept, *more]
        if not (half := len(more) // 2):
            return kept
        return self._passing_together(self._passing_together(kept, more[:half]), more[half:])

    def _parses(self, edit):
        data = applied(self._project.original, edit.path, [edit])
        if not self._project.is_python:
            return not subprocess.run(["node", "-c"], input=data, capture_output=True).returncode
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(data, edit.path, "exec")
        except SyntaxError:
            return False
        return True

    def _test(self, edits, *options):
        project = self._project
        key = json.dumps([project, sorted(edits), options])
        kept = FOLDER / "runs" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        if not kept.exists():
            self.apply(edits)
            status, said = project.test(self._root, *options, seconds=_CPU_SECONDS)
            _keep(kept, [status, "" if edits and not status else said])
        return json.loads(kept.read_text())
