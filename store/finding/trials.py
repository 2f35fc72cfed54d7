"""Running one command on states of the scratch copy, and telling its outcomes apart."""

import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from agent_time_machine.store.finding import failures
from agent_time_machine.store.finding.failures import Failure, TestId
from agent_time_machine.store.finding.scratch import Scratch
from agent_time_machine.store.finding.taking_out import Reverted

Outcome = Literal["pass", "fail", "other"]
# Runs the command in the copy for at most so many seconds. Gives its exit status, or None if it
# ran out of time, and its output.
Runner = Callable[[float], tuple[int | None, str]]

# As for `git bisect run`: this state cannot be tested.
_SKIP = 125
_SLOWER = 10
_SPARE_SECONDS = 60
_VARYING = re.compile(r"0x[0-9a-f]+|[0-9]+|(['\"]).*\1")


class Trial(NamedTuple):
    state: str
    outcome: Outcome
    exit_status: int | None
    seconds: float
    failure: Failure


class Flaky(Exception):
    """One state gave two outcomes."""


class Trials:
    def __init__(
        self,
        scratch: Scratch,
        runner: Runner,
        seconds: float,
        tell: Callable[[Trial], None] = lambda _: None,
    ) -> None:
        self.scratch = scratch
        self.done: list[Trial] = []
        self._runner = runner
        self._seconds = seconds
        self._tell = tell
        # Tests whose failing does not count.
        self.aside: set[TestId] = set()
        # For each state, the number of its first trial.
        self._seen: dict[object, int] = {}

    def run(
        self,
        name: str,
        state: bytes | None = None,
        changed: Mapping[bytes, Reverted] | None = None,
        *,
        again: bool = False,
    ) -> Trial:
        """The first must be of today's files. A state is run once, unless `again`."""
        key = state, frozenset((changed or {}).items())
        if key in self._seen and not again:
            return self.done[self._seen[key]]
        self.scratch.become(state, changed or {})
        seconds = self._seconds
        if self.done:
            seconds = min(seconds, self.done[0].seconds * _SLOWER + _SPARE_SECONDS)
        started = time.monotonic()
        status, output = self._runner(seconds)
        took = time.monotonic() - started
        failure = failures.parse(
            output.replace(f"{self.scratch.root}{os.sep}", "") if status != 0 else ""
        )
        self._seen.setdefault(key, len(self.done))
        trial = self._add(Trial(name, "fail", status, took, failure))
        self._tell(trial)
        if (self.done[self._seen[key]].outcome == "pass") != (trial.outcome == "pass"):
            raise Flaky(name)
        return trial

    def always_failed(self) -> set[TestId]:
        """The tests that failed wherever today's did, if they are not all that fail today."""
        failed = (each.failure.cases for each in self.done if each.outcome == "fail")
        today, *others = ({one for case in cases for one in case.ids} for cases in failed)
        old = today.intersection(*others)
        return set() if self.aside or old == today else old

    def leave_aside(self, tests: set[TestId]) -> None:
        """Decide every trial, past and to come, by the other tests."""
        self.aside = tests
        done, self.done = self.done, []
        for trial in done:
            self._add(trial)

    def _add(self, trial: Trial) -> Trial:
        status, failure = trial.exit_status, trial.failure
        counted = [case for case in failure.cases if not case.ids or case.ids - self.aside]
        # Another status means that the run was cut short, perhaps before the tests that count.
        if failure.cases and not counted and status == self.done[0].exit_status:
            status = 0
        trial = trial._replace(
            outcome="pass" if status == 0 else "fail", failure=failure._replace(cases=counted)
        )
        self.done.append(trial._replace(outcome=compared(trial, (self.done or [trial])[0])))
        return self.done[-1]


def compared(trial: Trial, first: Trial) -> Outcome:
    """Whether it passes, fails as `first` does, or fails in another way."""
    status, failure = trial.exit_status, trial.failure
    if trial.outcome == "pass":
        return "pass"
    if status != first.exit_status and (None in (status, first.exit_status) or status == _SKIP):
        return "other"
    if first.failure.tests:
        same = not set(first.failure.tests).isdisjoint(failure.tests)
    else:
        same = status == first.exit_status and not failure.tests
        same = same and not _kinds(first.failure).isdisjoint(_kinds(failure))
    return "fail" if same else "other"


def _kinds(failure: Failure) -> set[str]:
    """Its errors, without the places and values that differ from one state to the next."""
    said = [line for case in failure.cases for line in case.said if re.search(r"\berror\b", line)]
    errors = [failure.error, *said] if failure.error else [""]
    return {_VARYING.sub("", error) for error in errors}
