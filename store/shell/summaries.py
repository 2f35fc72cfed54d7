"""What the output of tests, a linter or a build says of how it went."""

import re

from agent_time_machine.store.model.timeline import Verdict
from agent_time_machine.store.text.logs import plain_lines

# A runner's summary is at the end.
_LONGEST = 200_000
# These mean a failure wherever they stand, as when a second runner passes after the first failed.
_FAILED = r"""(?mx)
    ^FAIL\b | ^not\ ok\ (?!.*\#\ TODO) | ^FAILED\ \( | ^test\ result:\ FAILED
  | ^[=\ ]*+(?:\d++\ \w++,\ )*[1-9]\d*+\ (?:failed|errors?)\b.{0,200}\ in\ \d
  | ^\ *+Test(?:s|\ Suites|\ Files):?\ ++[1-9]\d*+\ failed
  | ^Found\ [1-9]\d*+\ errors?(?:\.$|\ in\ )
  | ^\d++\ (?:examples?|tests?|runs),.{0,40}\ [1-9]\d*+\ failure
"""
# These do unless a passing summary follows: a run that passed may well print a traceback.
_TROUBLE = r"""(?mx)
    ^(?:FAILED|ERROR)\b | ^\ FAIL\  | \b[1-9]\d*+\ (?:failed|failing)\b | ^[\#ℹ]\ fail\ ++[1-9]
  | ^(?:not\ ok|panic:|Traceback\ \(|FAILURES!!!|Node\.js\ v|error(?:\[\w++\])?:) | BUILD\ FAIL
  | \b[1-9]\d*+\ errors?\ in\ \d | error\ TS\d | \d:\ (?:fatal\ )?error:\  | ^make.{0,9}:\ \*\*\*
  | ^\S+\.go:\d+:\d+:\  | ^E\ \ \ \w | ^npm\ (?:ERR!|error) | \([1-9]\d*+\ errors?,
"""
# A bare "OK" or "PASS" is not enough, since `pytest; echo OK` prints it too.
_PASSED = r"""(?mx)
    \b[1-9]\d*+\ (?:passed|passing)\b | ^Ran\ [1-9].{0,60}\n\n?OK\b | ^OK\ \([1-9]\d*+\ test
  | ^ok\ *+\t\S | ^ok\ ++\S++\ ++(?:\d|\(cached) | ^[\#ℹ]\ (?:ok$|fail\ 0) | BUILD\ SUCCESS
  | ^[1-9]\d*+\ (?:examples?|tests?),\ 0\ failures | ^Success:\ no\ issues | ^All\ checks\ passed
"""


def output_verdict(output: str) -> Verdict:
    if not output:
        return Verdict.UNKNOWN
    text = "\n".join(plain_lines(output[-_LONGEST:]))
    passed = max((match.start() for match in re.finditer(_PASSED, text)), default=-1)
    summary = text[text.rfind("\n", 0, max(passed, 0)) + 1 :]
    if re.search(_FAILED, text) or re.search(_TROUBLE, summary):
        return Verdict.FAILED
    return Verdict.PASSED if passed >= 0 else Verdict.UNKNOWN
