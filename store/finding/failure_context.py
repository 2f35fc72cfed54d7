"""A failure placed in today's files: where its frames are, and what each failing test leads to."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from agent_time_machine.store.finding.code.files import Files, is_test_file
from agent_time_machine.store.finding.code.proximity import Graph, Proximity
from agent_time_machine.store.finding.failures import Case, Failure
from agent_time_machine.store.syntax import nodes
from agent_time_machine.store.syntax.source import NAME, Definition, references

_Item = TypeVar("_Item")

_MOST_CASES, _MOST_PASSING = 12, 10
_MOST_FRAMES = 30
_MOST_NAMES_SAID = 200
_ASSERTION = re.compile(r"^(?:Assertion(?:Failed)?Error|assert|expect\()")
# How likely a line is to matter, by where it stands from the one that failed.
_AT_FRAME, _BEFORE_FRAME, _AFTER_FRAME = 1.0, 0.7, 0.2
_OUTER_FRAME = 0.75
_ONLY_SAID = 0.3


class Place(NamedTuple):
    path: str
    # An index, from 0; -1 where the tool gave none.
    line: int


class LocatedCase(NamedTuple):
    """A failed test, with its frames and its definition located in today's files."""

    case: Case
    # Innermost first.
    places: list[Place]
    file: str | None
    test: Definition | None
    # The tests above it in its file are known to have run, and all failures are at hand.
    among_passes: bool = False


def place_cases(files: Files, failure: Failure, folder: str = "") -> list[LocatedCase]:
    """Locate an even sample of the cases. `folder` is where the command ran."""
    distinct: dict[object, Case] = {}
    for case in failure.cases:
        key = case.name.partition("[")[0], tuple(case.frames[:3])
        distinct.setdefault(key, case)
    among_passes = failure.some_passed and len(distinct) <= _MOST_CASES
    placed = (_placed(files, case, folder) for case in _spread([*distinct.values()], _MOST_CASES))
    return [each._replace(among_passes=among_passes) for each in placed]


class FailureContext:
    """What edits are scored against: the failed tests, their output and the code they reach."""

    def __init__(self, files: Files, failing: list[LocatedCase], changed: Iterable[str]) -> None:
        self.files = files
        self.failing = failing
        starts = [each.file for each in failing if each.file]
        starts += [place.path for each in failing for place in each.places]
        self.graph = Graph(files, starts, changed)
        self.said = "\n".join(line for each in failing for line in each.case.said)
        self.errors = "\n".join(each.case.error for each in failing)
        # The output of crashes and compilers. It names the faulty code; an assertion does not.
        crashes = (each.case for each in failing if not _ASSERTION.search(each.case.error))
        self.crash_text = "\n".join(line for case in crashes for line in case.said)
        self.reaches = [self._reach(each) for each in failing]
        self.passing = [
            self._reach(LocatedCase(Case(), [], test.source.path, test))
            for test in _spread(_passed_before(failing), _MOST_PASSING)
        ]

    def _reach(self, failing: LocatedCase) -> Proximity:
        entered: dict[Definition, float] = {}
        mentions: list[tuple[Definition, str, float]] = []
        weight = 1.0
        for place in failing.places:
            source = self.files.source(place.path)
            if not 0 <= place.line < len(source.code):
                continue
            around = source.around(place.line)
            entered[around] = max(entered.get(around, 0), weight)
            mentions += _mentions(around, place.line, weight)
            weight = max(weight * _OUTER_FRAME, 0.5)
        if failing.test is not None and failing.test not in entered:
            entered[failing.test] = weight
            mentions += _mentions(failing.test, None, weight)
        if not entered and failing.file:
            for definition in self.files.source(failing.file).definitions:
                entered[definition] = 0.5
                mentions += _mentions(definition, None, 0.5)
        for definition in [*entered]:
            mentions += _set_up(definition)
        origin = next(iter(entered), None) or self.files.source("").module
        said = dict.fromkeys(NAME.findall("\n".join([failing.case.name, *failing.case.said])))
        weight = _ONLY_SAID if entered else 1.0
        mentions += [(origin, name, weight) for name in list(said)[:_MOST_NAMES_SAID]]
        return self.graph.reach(entered, mentions)


def _passed_before(failing: list[LocatedCase]) -> list[Definition]:
    """A run may stop at a failure, so nothing is known of the tests below the last."""
    failed = [each.test for each in failing if each.test and each.among_passes]
    names = {each.case.function for each in failing}
    last = {test.source: test.start for test in sorted(failed, key=lambda test: test.start)}
    return [
        each
        for source, end in last.items()
        for each in source.definitions
        if each.end <= end and each not in failed and each.name not in names and is_test(each)
    ]


def is_test(definition: Definition) -> bool:
    kind = definition.kind
    return kind == "test" or (kind == "function" and definition.name[:4].lower() == "test")


def _spread(items: list[_Item], most: int) -> list[_Item]:
    step = max(len(items) / most, 1)
    return [items[int(n * step)] for n in range(min(len(items), most))]


def statement_at(definition: Definition, line: int) -> range:
    """The lines of the statement that a frame points into."""
    statement = next(iter(definition.source.statements(line)), None)
    if statement is None:
        return range(line, line + 1)
    block = statement.child_by_field_name("body") or statement.child_by_field_name("consequence")
    end = block.start_point[0] if block else nodes.lines_of(statement).stop
    return range(line, max(min(end, definition.end, line + 30), line + 1))


def _mentions(
    definition: Definition, frame: int | None, weight: float
) -> Iterator[tuple[Definition, str, float]]:
    code = definition.source.code
    failed = range(0) if frame is None else statement_at(definition, frame)
    for line in definition.own_lines:
        if frame is None or line in failed:
            share = _AT_FRAME
        elif definition.kind == "module" and re.match(r"\s*(?:import|from|use)\b", code[line]):
            continue
        else:
            share = _BEFORE_FRAME if line < frame else _AFTER_FRAME
        for name in sorted(references(definition, [line])):
            yield definition, name, weight * share


def _set_up(definition: Definition) -> Iterator[tuple[Definition, str, float]]:
    """What runs before a test without its asking: its class's set-up, and the blocks around it."""
    outer = definition.parent
    while outer is not None and outer.kind != "module":
        hooks = [c for c in outer.children if re.match(r"(?i)set_?up|before", c.name)]
        for each in (outer, *hooks):
            yield from (
                (each, name, 0.5)
                for name in sorted(references(each, each.own_lines) - {outer.name})
            )
        outer = outer.parent


def _placed(files: Files, case: Case, folder: str) -> LocatedCase:
    near = folder or (case.where if "/" in case.where else "")
    places = []
    for frame in dict.fromkeys(case.frames):
        if path := files.locate(frame.path, near):
            places.append(Place(path, frame.line - 1))
    places = places[: _MOST_FRAMES - 5] + places[_MOST_FRAMES - 5 :][-5:]
    outermost = [place.path for place in reversed(places)]
    file = _file_of(files, case, folder) or next(filter(is_test_file, outermost), None)
    tests = (_test_in(files, path, case) for path in [file, *outermost] if path)
    test = next(filter(None, tests), None) if case.name else None
    return LocatedCase(case, places, file or (test.source.path if test else None), test)


def _file_of(files: Files, case: Case, folder: str) -> str | None:
    if not case.where:
        return None
    if re.search(r"\.(?:py|[cm]?[jt]sx?)$", case.where):
        return files.locate(case.where, folder)
    if "/" in case.where:  # A package of Go's.
        parts = case.where.split("/")
        packages = ("/".join(parts[start:]) for start in range(len(parts) + 1))
        tests = (p for each in packages for p in files.beside(each) if p.endswith("_test.go"))
        return next((p for p in tests if f"func {case.function}(" in files.source(p).text), None)
    parts = case.where.partition("$")[0].split(".")[:20]
    for length in range(len(parts), 0, -1):
        for extension in (".py", ".java", ".kt"):
            if found := files.locate(posixpath.join(*parts[:length]) + extension, folder):
                return found
    return None


def _test_in(files: Files, path: str, case: Case) -> Definition | None:
    definitions = files.source(path).definitions
    named = [d for d in definitions if d.kind == "function" and d.name == case.function]
    titled = [d for d in definitions if d.kind == "test" and case.name.endswith(d.name)]
    spelt = f"{case.where} {case.name}"
    return max(
        named or titled,
        key=lambda d: (len(d.name), bool(d.parent and d.parent.name and d.parent.name in spelt)),
        default=None,
    )


def conditions(definition: Definition, line: int) -> list[str]:
    """The lines that open the blocks around this one, inside its definition."""
    chain = definition.source.statements(line)
    openers = [*chain[:1], *(node.parent.parent for node in chain if node.parent)]
    starts = dict.fromkeys(node.start_point[0] for node in openers if node)
    inside = [at for at in starts if definition.start <= at < line]
    return [definition.source.code[at] for at in inside if not definition.source.heading(at)]
