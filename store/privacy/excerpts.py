"""The lines that a plan refers to, for as long as the privacy rule allows them to be shown."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from agent_time_machine.store.model.entries import Change
from agent_time_machine.store.model.plans import Excerpt, Plan
from agent_time_machine.store.privacy.rule import Privacy


class Passage(NamedTuple):
    """Whole lines, and some of those around them."""

    above: bytes
    lines: bytes
    below: bytes


class Excerpts:
    def __init__(self, privacy: Privacy, plan: Plan) -> None:
        self._privacy = privacy
        self._changes = {s.path: Change(s.path, s.expected, s.wanted) for s in plan.steps}
        # Hunks come in file order, and each has a few versions of its file.
        self._find = lru_cache(maxsize=4)(privacy.workspace.objects.find)

    def are_private(self, path: bytes, excerpts: Iterable[Excerpt | None]) -> bool:
        """Versions of one place have lines in common, so one that is private hides them all."""
        privacy, change = self._privacy, self._changes.get(path)
        return bool(
            privacy.of_any_version(path)
            or (change and privacy.withholds(change))
            or any(
                # A version that was put together for the plan has no history to be judged by.
                privacy.of_any_version(one.path) or privacy.of_version(one.path, one.oid)
                for one in excerpts
                if one
            )
        )

    def read(self, path: bytes, *excerpts: Excerpt | None, around: int = 0) -> list[Passage | None]:
        """None for each that is private, is not text, or has been erased."""
        hidden = self.are_private(path, excerpts)
        return [None if hidden or not one else self._passage(one, around) for one in excerpts]

    def _passage(self, excerpt: Excerpt, around: int) -> Passage | None:
        found = self._find(excerpt.oid)
        if found is None or b"\0" in (data := found[1])[:8000]:
            return None
        start, end = _line_start(data, excerpt.start), excerpt.end
        if end > start:
            end = _line_end(data, end - 1)
        top, bottom = start, end
        for _ in range(around):
            top, bottom = _line_start(data, max(top - 1, 0)), _line_end(data, bottom)
        return Passage(data[top:start], data[start:end], data[end:bottom])


def _line_start(data: bytes, offset: int) -> int:
    return data.rfind(b"\n", 0, offset) + 1


def _line_end(data: bytes, offset: int) -> int:
    return data.find(b"\n", offset) + 1 or len(data)
