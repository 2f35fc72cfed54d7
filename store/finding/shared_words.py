"""Whether a failing test and an edit are about the same thing, going by their rarer words."""

import functools
import math
import re
from collections import Counter

from agent_time_machine.store.finding.failure_context import FailureContext, conditions
from agent_time_machine.store.finding.placing import PlacedHunk
from agent_time_machine.store.syntax.source import Definition, Source

# What a shared word adds to the logarithm of a score: between the test's body and the edit, its
# title and that of the edited function, and its title and that function's body.
_IN_THE_EDIT, _IN_THE_TITLE, _IN_THE_FUNCTION = 0.7, 1.8, 1.0
_MOST_WORDS = 2.5
_LINES_READ = 20
_WORD = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Z]?[a-z]{2,}+")


def _words(text: str) -> set[str]:
    """The words in names and prose, cut short so that their endings do not matter."""
    return {word.lower().rstrip("s")[:6] for word in _WORD.findall(text)} - {"test", "self", ""}


_words_of_name = functools.lru_cache(maxsize=20_000)(_words)


def _vocabulary(definition: Definition) -> set[str]:
    return set().union(*map(_words_of_name, definition.names))


class SharedWords:
    def __init__(self, context: FailureContext) -> None:
        # For each failing case: the words of its title, and all of its words.
        self._cases: list[tuple[set[str], set[str]]] = []
        for case, _, file, test, _ in context.failing:
            title = _words(f"{case.name} {Source(file or '', []).stem}")
            body = title | _words(case.error) | (_vocabulary(test) if test else set())
            self._cases.append((title, body))
        imported = (s for s in context.graph.sources.values() if s.path in context.graph.distance)
        spread = Counter(
            word
            for source in imported
            for each in source.definitions[1:]
            for word in _vocabulary(each)
        )
        total = max(spread.values(), default=0) + 4
        self._rarity = {w: 1 - math.log(1 + n) / math.log(total) for w, n in spread.items()}

    def likeness(self, changed: PlacedHunk) -> float:
        """A factor for the edit's score."""
        owner = changed.owners[0]
        lines = [*changed.was[:_LINES_READ], *changed.became[:_LINES_READ]]
        edited = _words(" ".join([*lines, *conditions(owner, changed.lines.start)]))
        named = _words(
            f"{owner.name} {owner.parent.name if owner.parent else ''} {owner.source.stem}"
        )
        around = set() if owner.kind == "module" else _vocabulary(owner)
        logs = [
            _IN_THE_EDIT * self._shared(body, edited)
            + _IN_THE_TITLE * self._shared(title, named)
            + _IN_THE_FUNCTION * self._shared(title, around)
            for title, body in self._cases
        ]
        return math.exp(sum(logs) / (len(logs) or 1))

    def _shared(self, one: set[str], other: set[str]) -> float:
        return min(sum(self._rarity.get(word, 1.0) for word in one & other), _MOST_WORDS)
