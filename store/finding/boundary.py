"""Where a history goes from passing to failing.

Each trial splits the suspicion that is left, not the number of changes, so a good guess costs two
trials and a bad one little more than a binary search.
"""

import itertools
from collections.abc import Callable, Sequence

from agent_time_machine.store.finding.trials import Outcome

_MOST_OTHER_IN_A_ROW = 6


class Boundary:
    """Place n is the state just before change n. The place after the last change fails."""

    def __init__(
        self,
        weights: Sequence[float],
        run: Callable[[int], Outcome],
        may_run: Callable[[], bool],
        *,
        passing: int | None = None,
    ) -> None:
        """Nothing before the place that is known to be `passing` is tried."""
        self._weights, self._run, self._may_run = weights, run, may_run
        self._outcomes: dict[int, Outcome] = {} if passing is None else {passing: "pass"}
        self._outcomes[len(weights)] = "fail"

    def outcome(self, place: int) -> Outcome:
        if place not in self._outcomes:
            self._outcomes[place] = self._run(place)
        return self._outcomes[place]

    def close_in(self, *, any_failure: bool = False) -> range | None:
        """The changes from the last place that passes to the next that fails. None if none passes.

        A place that fails in another way is passed over, unless `any_failure` will do.
        """
        others = 0
        failing = ("fail", "other") if any_failure else ("fail",)
        while True:
            known = self._outcomes.items()
            low = max((place for place, outcome in known if outcome == "pass"), default=0)
            high = min(place for place, outcome in known if outcome in failing and place >= low)
            untried = [place for place in range(low, high) if place not in self._outcomes]
            if not untried or others >= _MOST_OTHER_IN_A_ROW or not self._may_run():
                return range(low, high) if self._outcomes.get(low) == "pass" else None
            outcome = self.outcome(self._best_split(low, high, untried))
            others = 0 if outcome in ("pass", *failing) else others + 1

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
