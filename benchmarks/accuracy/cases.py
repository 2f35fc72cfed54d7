"""One fault among harmless edits, with what the project's tests said of it. Made once, and kept."""

import json
import random
import sys
import time
from collections import defaultdict
from typing import NamedTuple

from benchmarks.accuracy import javascript_edits, python_edits
from benchmarks.accuracy.edits import Edit, applied
from benchmarks.accuracy.projects import FOLDER
from benchmarks.harness.measure import check

FAULTS = 24
_SURVIVORS = 10
_MOST_MUTATIONS_TRIED = 80
_MOST_TIDYINGS = 500
# Of the harmless edits: tidyings of the fault's own function, others in its file, and mutations
# that no test notices, which look just like the fault. The rest are tidyings anywhere.
_SAME_FUNCTION, _SAME_FILE, _UNNOTICED = 0.1, 0.2, 0.2
_STATUS_ONLY = ["-x", "--assert=plain", "--tb=no"]
_PYTEST_STYLES = [["-x"], ["--maxfail=10"], ["--tb=short", "--maxfail=30"]]


class Case(NamedTuple):
    # In the order in which they are made.
    edits: list
    fault: int
    output: str


def cases(project, harmless):
    def make():
        maker = _Maker(project)
        pools = _cached(project, "pools", maker.pools)
        faults, unnoticed, tidyings = ([Edit(*edit) for edit in pool] for pool in pools)
        chosen = faults[: FAULTS if harmless <= 30 else FAULTS // 2]
        made = (maker.case(fault, unnoticed, tidyings, harmless) for fault in chosen)
        return [case for case in made if case]

    found = _cached(project, f"among-{harmless}", make)
    return [Case([Edit(*edit) for edit in edits], *rest) for edits, *rest in found]


def _cached(project, name, make):
    path = FOLDER / "cases" / f"{project.name}-{project.version}-{name}.json"
    if not path.exists():
        print(f"Making {path.name}", file=sys.stderr, flush=True)
        made = json.dumps(make())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(made)
        path.with_suffix(".part").rename(path)
    return json.loads(path.read_text())


class _Maker:
    def __init__(self, project):
        self._project = project
        self._language = python_edits if project.is_python else javascript_edits
        self._chance = random.Random(project.name)
        self._seconds = 120
        started = time.monotonic()
        status, said = self._test([])
        check(status == 0, f"{project.name} fails its own tests:\n{said[-2000:]}")
        self._seconds = 5 + 6 * (time.monotonic() - started)

    def pools(self):
        """Faults, mutations that no test notices, and tidyings."""
        project, chance = self._project, self._chance
        found = [self._language.edits(project.original, path) for path in project.source_files()]
        mutations, tidyings = ([edit for each in found for edit in each[n]] for n in (0, 1))
        faults, unnoticed = [], []
        for _ in range(_MOST_MUTATIONS_TRIED):
            if len(faults) >= FAULTS and len(unnoticed) >= _SURVIVORS:
                break
            (edit,) = self._draw(mutations, 1, [*faults, *unnoticed])
            status = self._test([edit], *_STATUS_ONLY)[0] if self._is_valid(edit) else None
            if status is not None:
                (faults if status else unnoticed).append(edit)
        faults = faults[:FAULTS]
        near = {(fault.path, fault.function) for fault in faults}
        chance.shuffle(tidyings)
        places = defaultdict(list)
        for edit in tidyings:
            places[edit.path, edit.function, edit.kind].append(edit)
        # A few of each kind for every function, those with a fault first.
        ordered = sorted(places, key=lambda place: place[:2] not in near)
        chosen = [edit for place in ordered for edit in places[place][:2]][:_MOST_TIDYINGS]
        return faults, unnoticed, self._harmless([e for e in chosen if self._is_valid(e)])

    def case(self, fault, unnoticed, tidyings, harmless):
        """The tests pass with all the other edits, and fail once the fault is added."""
        chance = random.Random(f"{fault} {harmless}")
        self._chance = chance
        in_file = [edit for edit in tidyings if edit.path == fault.path]
        in_function = [edit for edit in in_file if edit.function == fault.function]
        shares = (in_function, _SAME_FUNCTION), (unnoticed, _UNNOTICED), (in_file, _SAME_FILE)
        for _ in range(4):
            others = []
            for pool, share in shares:
                others += self._draw(pool, round(harmless * share), [fault, *others])
            others += self._draw(tidyings, harmless - len(others), [fault, *others])
            if len(others) == harmless and self._test(others, *_STATUS_ONLY)[0] == 0:
                chance.shuffle(others)
                at = chance.randrange(harmless + 1)
                edits = [*others[:at], fault, *others[at:]]
                status, said = self._test(edits, *chance.choice(_PYTEST_STYLES))
                return Case(edits, at, said) if status else None
        return None

    def _draw(self, pool, number, taken):
        """Edits that touch no other. Each kind is as likely as the next."""
        kinds = defaultdict(list)
        for edit in self._chance.sample(pool, len(pool)):
            kinds[edit.kind].append(edit)
        drawn = []
        while len(drawn) < number and (left := sorted(kind for kind in kinds if kinds[kind])):
            edit = kinds[self._chance.choice(left)].pop()
            if not any(map(edit.touches, [*taken, *drawn])):
                drawn.append(edit)
        return drawn

    def _harmless(self, edits):
        """Those that break no test, found by trying many at once."""
        kept = []
        while edits:
            batch = self._draw(edits, len(edits), [])
            edits = [edit for edit in edits if edit not in batch]
            kept += self._passing(batch)
        return kept

    def _passing(self, edits):
        if self._test(edits, *_STATUS_ONLY)[0] == 0:
            return edits
        half = len(edits) // 2
        return self._passing(edits[:half]) + self._passing(edits[half:]) if half else []

    def _is_valid(self, edit):
        before, after = (applied(self._project.original, edit.path, e) for e in ([], [edit]))
        return before != after and self._language.is_valid(after)

    def _test(self, edits, *options):
        project = self._project
        with project.copy() as root:
            for path in {edit.path for edit in edits}:
                (root / path).write_bytes(applied(project.original, path, edits))
            return project.test(root, *options, seconds=self._seconds)
