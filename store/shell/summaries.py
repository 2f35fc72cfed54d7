"""What the output of tests, a linter or a build says of how it went."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agent_time_machine.store.model.timeline import Verdict
from agent_time_machine.store.shell.status import Check, Cut
from agent_time_machine.store.text.logs import lines_by_job, plain_lines

# A runner's summary is at the end.
_LONGEST = 200_000
# These mean a failure wherever they stand, as when a second runner passes after the first failed.
_FAILED = r"""(?mx)
    ^FAIL\b | ^not\ ok\ (?!.*\#\ TODO) | ^FAILED\ \( | ^test\ result:\ FAILED
  | ^[=\ ]*+(?:\d++\ \w++,\ )*[1-9]\d*+\ (?:failed|errors?)\b.{0,200}\ in\ \d
  | ^\ *+Test(?:s|\ Suites|\ Files):?\ ++[1-9]\d*+\ failed
  | ^Found\ [1-9]\d*+\ errors?(?:\.$|\ in\ )
  | ^\d++\ (?:examples?|tests?|runs),.{0,40}\ [1-9]\d*+\ failure
  | ^!++\ (?:KeyboardInterrupt|Interrupted:|_pytest\.outcomes\.Exit)
  | ^\(to\ show\ a\ full\ traceback\ on
"""
# These do unless a passing summary follows: a run that passed may well print a traceback.
_TROUBLE = r"""(?mx)
    ^(?:FAILED|ERROR)\b | ^\ FAIL\  | \b[1-9]\d*+\ (?:failed|failing)\b | ^[\#ℹ]\ fail\ ++[1-9]
  | ^(?:not\ ok|panic:|Traceback\ \(|FAILURES!!!|Node\.js\ v|error(?:\[\w++\])?:) | BUILD\ FAIL
  | \b[1-9]\d*+\ errors?\ in\ \d | error\ TS\d | \d:\ (?:fatal\ )?error:\  | ^make.{0,9}:\ \*\*\*
  | ^\S+\.go:\d+:\d+:\  | ^E\ \ \ \w | ^npm\ (?:ERR!|error) | \([1-9]\d*+\ errors?,
  | ^\S*python[\d.]*:\ No\ module\ named | ^[=\ ]*+no\ tests\ ran\ in
"""
# A bare "OK" or "PASS" is not enough, since `pytest; echo OK` prints it too.
_PASSED = r"""(?mx)
    \b[1-9]\d*+\ (?:passed|passing)\b | ^Ran\ [1-9].{0,60}\n\n?OK\b | ^OK\ \([1-9]\d*+\ test
  | ^ok\ *+\t\S | ^ok\ ++\S++\ ++(?:\d|\(cached) | ^[\#ℹ]\ (?:ok$|fail\ 0) | BUILD\ SUCCESS
  | ^[1-9]\d*+\ (?:examples?|tests?),\ 0\ failures | ^Success:\ no\ issues | ^All\ checks\ passed
"""


class _Summary(NamedTuple):
    """The line with which one kind of tool ends a run that passed."""

    programs: str
    pattern: str
    # The worst cut after which it still proves a pass.
    survives: Cut
    is_test: bool = True


_SUMMARIES = (
    _Summary(
        "pytest py.test",
        r"^[= ]*+[1-9]\d*+ passed(?:, \d++ [a-z ]{1,20}){0,8} in \d",
        Cut.ANYTHING,
    ),
    _Summary("unittest nose2", r"^Ran [1-9].{0,60}\n\n?OK\b", Cut.ANYTHING),
    # "Tests: 3 passed" is also printed when a whole file failed to load.
    _Summary("jest", r"^Test Suites: ++(?:\d++ skipped, )?[1-9]\d*+ passed", Cut.START),
    _Summary("vitest", r"^ *+Test Files ++[1-9]\d*+ passed", Cut.START),
    # "1 failing" would come next.
    _Summary("mocha", r"^ *+[1-9]\d*+ passing\b", Cut.START),
    _Summary("playwright ava", r"^ ++[1-9]\d*+ (?:passed \(|tests? passed)", Cut.NOTHING),
    _Summary("node", r"^[#ℹ] (?:ok$|fail 0)", Cut.START),
    _Summary("rspec mix", r"^[1-9]\d*+ (?:examples?|tests?), 0 failures(?!.*error)", Cut.START),
    _Summary("phpunit", r"^OK \([1-9]\d*+ test", Cut.ANYTHING),
    _Summary("mvn mvnw gradle gradlew", r"BUILD SUCCESS", Cut.ANYTHING),
    # These two print a line for each package or program, and none for the whole run.
    _Summary("cargo", r"^test result: ok\.", Cut.NOTHING),
    _Summary("go", r"^ok *+\t\S|^ok ++\S++ ++(?:\d|\(cached)", Cut.NOTHING),
    _Summary("mypy", r"^Success: no issues", Cut.ANYTHING, is_test=False),
    _Summary("ruff", r"^All checks passed", Cut.ANYTHING, is_test=False),
)
_BY_PROGRAM = {name: one for one in _SUMMARIES for name in one.programs.split()}
# These may start any tool, as may a script.
_WRAPPERS = ("npm", "pnpm", "yarn", "bun", "make", "just", "hatch", "rake")


def shows_passes(output: str, checks: Sequence[Check]) -> bool:
    """Whether each hidden check has a passing summary of its own, which its cut cannot belie.

    A check whose status is known takes its summary first, so that the one summary of
    `pytest a >/dev/null; pytest b` does not count for `a`.
    """
    # One job's summary, as in `web:test: 3 passed`, says nothing of the jobs beside it.
    text = "\n".join(lines_by_job(output[-_LONGEST:]).get((), []))
    left = {one: len(re.findall(one.pattern, text, re.MULTILINE)) for one in _SUMMARIES}
    for check in sorted(checks, key=lambda one: (one.hidden, one.program not in _BY_PROGRAM)):
        found = next((one for one in _summaries_of(check) if left[one]), None)
        if found is not None:
            # Nothing tells where the lines of one `go test` end and those of the next begin.
            left[found] = 0 if found.survives is Cut.NOTHING else left[found] - 1
        if check.hidden and (found is None or check.cut > found.survives):
            return False
    return True


def _summaries_of(check: Check) -> list[_Summary]:
    if own := _BY_PROGRAM.get(check.program):
        # `go vet` has none, and `go test` cannot lend it one.
        return [own] if check.is_test == own.is_test else []
    # `make test | head` may show the summary of only the first tool that it starts.
    if check.cut is Cut.ANYTHING or not (check.is_test or check.program in _WRAPPERS):
        return []
    return [one for one in _SUMMARIES if one.is_test == check.is_test]


def output_verdict(output: str) -> Verdict:
    if not output:
        return Verdict.UNKNOWN
    text = "\n".join(plain_lines(output[-_LONGEST:]))
    passed = max((match.start() for match in re.finditer(_PASSED, text)), default=-1)
    summary = text[text.rfind("\n", 0, max(passed, 0)) + 1 :]
    if re.search(_FAILED, text) or re.search(_TROUBLE, summary):
        return Verdict.FAILED
    return Verdict.PASSED if passed >= 0 else Verdict.UNKNOWN
