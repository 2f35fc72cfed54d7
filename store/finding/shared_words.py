"""Whether a failing test and an edit are about the same thing, going by their rarer words."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from agent_time_machine.store.finding.code.behaviour import Region
from agent_time_machine.store.finding.code.files import is_test_file
from agent_time_machine.store.finding.failure_context import (
    FailureContext,
    LocatedCase,
    conditions,
    is_test,
    statement_at,
)
from agent_time_machine.store.finding.placing import PlacedHunk
from agent_time_machine.store.syntax.source import Definition, Source

# What a shared word adds to the logarithm of a score: between the test's body and the edit, its
# title and that of the edited function, and its title and that function's body.
_IN_THE_EDIT, _IN_THE_TITLE, _IN_THE_FUNCTION = 0.7, 1.8, 1.0
# And a word that other tests do not have: in the title and the edited lines, in the title and the
# function's name, and in the test and what the edit took away, which is what the test once saw.
_OWN_IN_THE_EDIT, _OWN_IN_THE_TITLE, _OWN_TAKEN_AWAY = 0.55, 0.35, 0.6
# What it takes off for each name that the edit removed and that only other tests use.
_OF_OTHER_TESTS = 0.4
_MOST_WORDS, _MOST_NAMES, _MANY_WORDS = 2.5, 2, 15
_IN_FULL = 2.5
_SHORTEST_NAME = 6
_LINES_READ, _MOST_LINES = 20, 200
_OF_ANY_FAILURE = re.compile(r"Assertion(?:Failed)?Error|^Error:|\bassert\b")
_WORD = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Z]?[a-z]{2,}+")


def _stems(words: Iterable[str]) -> set[str]:
    """Cut short, so that their endings do not matter."""
    return {word.lower().rstrip("s")[:6] for word in words} - {"test", "self", ""}


def _words(text: str) -> set[str]:
    return _stems(_WORD.findall(text))


_words_of_name = functools.lru_cache(maxsize=20_000)(_words)


def _vocabulary(definition: Definition) -> set[str]:
    return set().union(*map(_words_of_name, definition.names))


def _words_in(source: Source, start: int, end: int) -> set[str]:
    """With those of comments."""
    return _words(b"\n".join(source.lines[start:end][:_MOST_LINES]).decode(errors="replace"))


def _rarities(spread: Counter[str], total: int) -> dict[str, float]:
    return {word: 1 - math.log(1 + n) / math.log(total + 4) for word, n in spread.items()}


class _CaseWords(NamedTuple):
    title: set[str]
    # With those of the error and the test's code.
    body: set[str]
    # The title, the output and the lines at which the test failed.
    failure: set[str]
    # Those, and the whole test with its comments.
    every: set[str]


def _case_words(context: FailureContext, failing: LocatedCase) -> _CaseWords:
    case, test = failing.case, failing.test
    spelt = _WORD.findall(f"{case.name} {Source(failing.file or '', []).stem}")
    # `test_code_spans` is about `codespan`.
    title = _stems([*spelt, *(a + b for a, b in itertools.pairwise(spelt) if len(a) < 5)])
    error, *said = (
        _OF_ANY_FAILURE.sub("", line) for line in [case.error, *case.said[:_LINES_READ]]
    )
    failure = _words(" ".join([error, *said]))
    for path, line in failing.places:
        source = context.files.source(path)
        if is_test_file(path) and 0 <= line < len(source.lines):
            around = source.around(line)
            title |= _words(around.name) if around.kind == "test" else set()
            lines = statement_at(around, line)
            failure |= _words_in(source, max(around.start, line - 2), lines.stop)
    body = title | _words(error) | (_vocabulary(test) if test else set())
    whole = _words_in(test.source, test.start, test.end) if test else set()
    return _CaseWords(title, body, title | failure, title | failure | whole)


class SharedWords:
    def __init__(self, context: FailureContext) -> None:
        self._cases = [_case_words(context, each) for each in context.failing]
        failed = [each.test for each in context.failing if each.test]
        spread, among_tests, tests = Counter[str](), Counter[str](), 0
        self._of_other_tests: set[str] = set()
        for source in context.graph.sources.values():
            for each in source.definitions[1:] if source.path in context.graph.distance else ():
                spread.update(vocabulary := _vocabulary(each))
                if is_test(each) and is_test_file(source.path) and each not in failed:
                    among_tests.update(vocabulary)
                    self._of_other_tests |= each.names
                    tests += 1
        self._of_other_tests = self._of_other_tests.difference(*(each.names for each in failed))
        if not failed:
            self._of_other_tests.clear()
        self._rarity = _rarities(spread, max(spread.values(), default=0))
        self._rarity_in_tests = _rarities(among_tests, tests)

    def likeness(self, changed: PlacedHunk, region: Region) -> float:
        """A factor for the edit's score."""
        owner, hunk = changed.owners[0], changed.hunk
        lines = [*changed.was[:_LINES_READ], *changed.became[:_LINES_READ]]
        edited = _words(" ".join([*lines, *conditions(owner, changed.lines.start)]))
        named = _words(
            f"{owner.name} {owner.parent.name if owner.parent else ''} {owner.source.stem}"
        )
        named |= _words(" ".join(changed.undefined[:_MOST_NAMES]))
        around = set() if owner.kind == "module" else _vocabulary(owner)
        gone = _words_in(changed.old, *hunk[:2]) - _words_in(changed.new, *hunk[2:])
        gone |= _words(" ".join(region.removed[:_MOST_LINES]))
        # Of many words, some are bound to be shared.
        taken_away = _OWN_TAKEN_AWAY / math.sqrt(max(len(gone) / _MANY_WORDS, 1))
        logs = [
            _IN_THE_EDIT * self._shared(case.body, edited)
            + _IN_THE_TITLE * self._shared(case.title, named)
            + _IN_THE_FUNCTION * self._shared(case.title, around)
            + _OWN_IN_THE_EDIT * self._own(case.title, edited)
            + _OWN_IN_THE_TITLE * self._own(case.title, named)
            + taken_away * (self._own(case.failure, gone) + self._own(case.every, gone))
            for case in self._cases
        ]
        names = {token.strip("\"'") for token in region.removed} & self._of_other_tests
        others = min(sum(len(name) >= _SHORTEST_NAME for name in names), _MOST_NAMES)
        mean = sum(logs) / (len(logs) or 1)
        # The same few words count in each term, and imports have the words of the whole file.
        mean -= mean / 2 if owner.kind == "module" else max(mean - _IN_FULL, 0) / 2
        return math.exp(mean - _OF_OTHER_TESTS * others)

    def _shared(self, one: set[str], other: set[str]) -> float:
        return min(sum(self._rarity.get(word, 1.0) for word in one & other), _MOST_WORDS)

    def _own(self, one: set[str], other: set[str]) -> float:
        in_code, in_tests = self._rarity, self._rarity_in_tests
        return min(sum(in_code.get(w, 1.0) * in_tests.get(w, 1.0) for w in one & other), 2.0)
