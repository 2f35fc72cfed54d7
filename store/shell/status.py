"""What a command line's exit status is evidence of, followed from one command to the next."""

from collections.abc import Sequence

from agent_time_machine.store.shell import reading

_SEARCHERS = ("grep", "egrep", "fgrep", "rg")


class Status:
    def __init__(self) -> None:
        # It runs tests, a linter or a build.
        self.judges = False
        # It runs those, or any other program that does more than read.
        self.works = False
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
        judges = reading.judges(name, words)
        works = judges or not (reading.only_reads(name, words) or reading.only_asks(name, words))
        if works and not self.judges:
            self.works, self.hidden = True, False
        self.from_search = self.judges and name in _SEARCHERS
        self.judges |= judges

    def follows(self, separator: str) -> None:
        """Another command comes after this separator, and may put its own status in place."""
        if separator != "&&" and not (self._pipefail and separator in ("|", "|&")):
            self.is_lost()

    def is_lost(self) -> None:
        self.hidden |= self.works
