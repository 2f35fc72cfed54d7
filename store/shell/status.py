"""What a command line's exit status is evidence of, followed from one command to the next."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from agent_time_machine.store.shell import reading

_SEARCHERS = ("grep", "egrep", "fgrep", "rg")
_UNCUT = ("tee", "cat")
_MOST_CHECKS = 50


class Cut(IntEnum):
    """What a pipe may have taken out of a program's output."""

    NOTHING = 0
    # `| tail`
    START = 1
    # `| head`, `| grep`, or any other filter
    ANYTHING = 2


class Check(NamedTuple):
    """One run of tests, a linter or a build."""

    program: str
    is_test: bool
    # The line's exit status can be 0 though this failed.
    hidden: bool = False
    cut: Cut = Cut.NOTHING


class Status:
    def __init__(self) -> None:
        self.checks: list[Check] = []
        self._piped = False
        # It runs tests, a linter or a build.
        self.has_check = False
        # It runs those, or any other program that does more than read.
        self.does_work = False
        # It can be 0 though those failed, or with none of those though its last real program did.
        self.hidden = False
        # It is that of a search through their output: `pytest | grep FAILED` gives 1 if all pass.
        self.from_search = False
        self._pipefail = False

    def takes_options(self, words: Sequence[str]) -> None:
        """The arguments of `set`, or of a shell."""
        if "pipefail" in words:
            self._pipefail = "+o" not in words

    def runs(self, name: str, words: Sequence[str]) -> None:
        if name == "set":
            self.takes_options(words)
        is_check = reading.is_check(name, words)
        does_work = is_check or not (
            reading.only_reads(name, words) or reading.only_asks(name, words)
        )
        if does_work and not self.has_check:
            self.does_work, self.hidden = True, False
        self.from_search = self.has_check and name in _SEARCHERS
        self.has_check |= is_check
        if self._piped and name not in _UNCUT:
            # A group may feed the pipe, as in `(a && b) | tail`, so every earlier check counts.
            cut = Cut.START if name == "tail" else Cut.ANYTHING
            self.checks = [one._replace(cut=max(one.cut, cut)) for one in self.checks]
        if is_check and len(self.checks) < _MOST_CHECKS:
            self.checks.append(Check(name, reading.runs_tests(name, words)))

    def follows(self, separator: str) -> None:
        """Another command comes after this separator, and may put its own status in place."""
        self._piped = separator in ("|", "|&")
        if separator != "&&" and not (self._pipefail and self._piped):
            self.is_lost()

    def is_lost(self) -> None:
        self.hidden |= self.does_work
        self.checks = [one._replace(hidden=True) for one in self.checks]
