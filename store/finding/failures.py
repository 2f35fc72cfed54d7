"""Failure output, read as the tests that failed, their frames, and what was said.

The text is untrusted. Lines are cut before a pattern sees them, and nothing here is trusted to be
a path or a name.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from operator import methodcaller
from typing import IO, NamedTuple

from agent_time_machine.store.text.decoding import decoded
from agent_time_machine.store.text.logs import LONGEST_LOG, lines_by_job

_LONGEST_LINE = 600
_MOST_CASES = 2000
_MOST_LINES_IN_A_CASE = 200

_PYTHON_FRAME = re.compile(r'File "([^"]++)", line (\d{1,9})')
_JAVA_FRAME = re.compile(r"\s*+at (?:[^\s/(]*+/){0,2}([\w$.<>]++)\((\w++\.\w++):(\d{1,9})\)")
_PLACE = re.compile(r"\.[A-Za-z][\w+]{0,7}(?::(\d{1,9})(?!\d)|\((\d{1,9})(?:,\d++)?\)(?=:)|:\(\.)")
_LEAD = re.compile(r"\s*+(?:(?:E|at:?|test at|async|from|In file included from|-->|❯|>) ++)*+")
_ERROR = re.compile(
    r"(?<![\w.$])[\w.$]*+(?<=Error|ption|ilure|rrupt)(?: \[\w++\])?(?::|$)"
    r"|\berror(?:\[\w++\]| TS\d++)?:|^panic: |\bundefined reference\b|^assertion |\.go:\d++:"
    r"|^\s++expect\(|\bSegmentation fault\b|\bAssertion .* failed"
)
# A Python exception may have any name. It is told by its place: the first line after the frames
# that is indented no more than the `Traceback` above them.
_TRACEBACK = re.compile(r"( *+)Traceback \(most recent call last\):")
_EXCEPTION = re.compile(r" *+(?:(?:\w++|<locals>)\.)*+\w++(?:: |:?$)")
_WARNING = re.compile(r"(?:^|: |- )(?:warning|\w*Warning)(?:\[\w++\]| TS\d++)?: ")
# Source that the tool quotes is no part of what it says, nor is make's own remark.
_QUOTED_SOURCE = re.compile(r"\s*+>?\s*+\d*+\s*+\||\s*+[\^~]++\s*+$|make\S*+ \*\*\*")
_PYTHON_SOURCE = re.compile(r">   |    \s*+(?:except|(?:el)?if|while|for|with|class|def|raise)\b")

# Each begins a failed test's report, or names one. `where` is a file, a module or a class.
_HEADINGS = [
    ("pytest", r"_++ ERROR collecting (?P<where>.+?) _++$"),
    ("pytest", r"_++ (?:ERROR at \w++ of |\[doctest\] )?(?P<name>(?!_ )\S.*?) _++$"),
    ("pytest", r"(?:FAILED|ERROR) (?P<where>[^:]*?(?::[\\/][^:]*?)?\.\w++)"
               r"(?:::(?P<name>.+?))?(?: - |$)"),
    ("pytest", r"(?P<where>[^\s:]++)::(?P<name>.+?) (?:FAILED|ERROR)\b"),
    ("unittest", r"(?:FAIL|ERROR): (?P<name>\S++) \((?P<where>[\w.]++)\)"),
    ("go", r"\s*+--- FAIL: (?P<name>\S++)"),
    ("cargo", r"---- (?P<name>.+?) stdout ----$|test (?P<name2>.+?) \.\.\. FAILED$"),
    ("vitest", r"\s*+FAIL\s++(?:\|\S+\| )?(?P<where>.+?) (?:> (?P<name>.++)|\[ .* \])$"),
    ("jest", r"\s++● (?!Console$)(?P<name>.++)"),
    ("tap", r"\s*+not ok \d++ (?:- )?(?P<name>(?!.*# (?i:todo|skip)).*+)"),
    ("node", r"\s*+✖ (?P<name>.+?) \([\d.]++ms\)$"),
    ("junit", r"\d++\) (?P<name>\w++)\S*?\((?P<where>[\w.$]++)\)$"),
    ("junit", r"(?:\[ERROR\] )?(?P<name>\w++)\((?P<where>[\w.$]++)\) .*<<< (?:FAILURE|ERROR)"),
    ("junit", r"(?:\[ERROR\] )?(?P<where>[\w.$]+)\.(?P<name>\w++)\S*+ "
              r"(?!run:).*<<< (?:FAILURE|ERROR)"),
    ("junit", r"(?P<where>[\w.$]++) > (?P<name>[^(]+?)(?:\(.*\))? FAILED$"),
    ("mocha", r"  \d++\) (?P<name>.+?):?$"),
]  # fmt: skip
_HEADING = [(runner, re.compile(pattern)) for runner, pattern in _HEADINGS]
_COULD_BE_HEADING = re.compile(r"FAIL|ERROR|^_|^----|●|✖|not ok |\d\) ")
# These begin sections about nothing that failed. Lines are skipped until `_RESUME_AT`.
_SKIP_FROM = re.compile(
    r"=++ (?:warnings summary|PASSES|slowest|tests coverage)|\s*+--- (?:PASS|SKIP)|=== RUN"
    r"|\s++(?:● Console|console\.\w++)$|std(?:out|err) \| "
)
_PASSING = re.compile(r"\s*+(?:ok \d|PASS |✔ |✓ )|# |TAP version|1\.\.\d|(?:ok|\?) ++\t")
_RESUME_AT = re.compile(
    r"Traceback \(most|panic: |error\b|\s*+FAIL\b|=++ (?:FAILURES|ERRORS|short test)"
)
_TOOLS = [
    ("pytest", r"^=++ (?:test session|FAILURES|ERRORS)|^E   "
               r"|\d (?:failed|passed|errors?)\b.* in \d"),
    ("tsc", r"error TS\d"),
    ("cargo", r"^\s*+--> .*\.rs:|panicked at"),
    ("go", r"\.go:\d"),
    ("junit", r"\.(?:java|kt):\[?\d"),
    ("cc", r"\.(?:[ch]|cc|[ch]pp|cxx):(?:\d|\(\.)"),
    ("python", r'File ".*", line \d'),
    ("node", r"\.[cm]?[jt]sx?:\d"),
]  # fmt: skip
_TOOL = [(runner, re.compile(pattern)) for runner, pattern in _TOOLS]
_SOME_PASSED = re.compile(r"\b[1-9]\d*+ (?:passed|passing)\b|pass ++[1-9]|^Ran (?!1 )\d++ tests")
_SUMMARY_LINES = 30
_TAP_ERROR = re.compile(r"( {1,80})error: (.++)")
_XML_CASE = re.compile(r"<testcase\b((?:[^<>\"']++|\"[^\"<]*+\"|'[^'<]*+')*+)>")
_XML_PROBLEM = re.compile(r"<(?:failure|error)\b((?:[^<>\"']++|\"[^\"<]*+\"|'[^'<]*+')*+)>")
_XML_ATTRIBUTE = re.compile(r"(?<!\w)(\w++)=(?:\"([^\"]*+)\"|'([^']*+)')")


# A test's name, and its file, module or class.
TestId = tuple[str, str]


class Frame(NamedTuple):
    # As the tool spelt it, but with forward slashes.
    path: str
    line: int


@dataclass
class Case:
    """One failed test, or a failure outside any test, which has no name."""

    name: str = ""
    where: str = ""
    # Innermost first.
    frames: list[Frame] = field(default_factory=list)
    # Its lines of output, without frames and quoted source.
    said: list[str] = field(default_factory=list)
    error: str = ""
    # pytest heads a report with the name alone, so namesakes in other files share this case.
    namesakes: set[str] = field(default_factory=set)

    @property
    def ids(self) -> set[TestId]:
        return {(self.name, where) for where in (self.where, *self.namesakes) if self.name}

    @property
    def function(self) -> str:
        """The test's own name, without its class, module or parameters."""
        bare = re.split(r"[\[(/]", self.name, maxsplit=1)[0]
        return re.split(r"::|\.", bare)[-1]


class Failure(NamedTuple):
    runner: str
    cases: list[Case]
    some_passed: bool = False

    @property
    def error(self) -> str:
        return next((case.error for case in self.cases if case.error), "")

    @property
    def is_understood(self) -> bool:
        """A linter may say no more than a place and a remark."""
        return any(case.error or case.name or case.where or case.frames for case in self.cases)

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(case.name for case in self.cases if case.name))


def read_log(stream: IO[bytes]) -> str:
    """Of a long log, its start and its end."""
    half = LONGEST_LOG // 2
    start, end = stream.read(half), b""
    while more := stream.read(half):
        end = (end + more)[-half:]
    return decoded(start + end)


def parse(output: str) -> Failure:
    """Of several jobs in one log, those that say most of a failure, if one tool ran them."""
    jobs = [_parse_job(lines) for lines in lines_by_job(output).values()]
    best = max(jobs, key=_detail)
    kind = best.runner, _detail(best)
    cases: dict[tuple[str, str, str], Case] = {}
    for job in (job for job in jobs if (job.runner, _detail(job)) == kind):
        for case in job.cases:  # A matrix of jobs reports the same failure many times.
            cases.setdefault((case.name, case.where, case.error), case)
    return best._replace(cases=[*cases.values()])


def _detail(failure: Failure) -> tuple[bool, bool, bool, bool]:
    has_frames = any(case.frames for case in failure.cases)
    return bool(failure.tests), has_frames, bool(failure.error), bool(failure.cases)


def _parse_job(lines: list[str]) -> Failure:
    reader = _Reader()
    if any("<testcase" in line for line in lines):
        reader.read_xml("\n".join(lines))
    if not reader.cases:
        reader.read(_with_tap_errors(lines))
    passes = (_SOME_PASSED.search(line[:_LONGEST_LINE]) for line in lines[-_SUMMARY_LINES:])
    return reader.finish()._replace(some_passed=any(passes))


def _with_tap_errors(lines: list[str]) -> Iterator[str]:
    """TAP spreads an error over the YAML fields `error` and `name`. It is given as one line."""
    in_yaml = False
    for at, line in enumerate(lines):
        in_yaml = line.strip() == "---" or (in_yaml and line.strip() != "...")
        if in_yaml and (found := _TAP_ERROR.match(line)):
            indent, message, name = found[1], found[2].strip("'\""), "Error"
            rest = lines[at + 1 : at + _MOST_LINES_IN_A_CASE]
            if re.fullmatch(r"[|>][-+\d]*+", found[2]):
                block = takewhile(methodcaller("startswith", f"{indent} "), filter(None, rest))
                message = " ".join(each.strip() for each in islice(block, 2))
            for each in takewhile(lambda each: each.strip() not in ("...", "---"), rest):
                if named := re.fullmatch(rf"{indent}name: '?(\w*Error)'?", each):
                    name = named[1]
            in_yaml = False
            yield f"{indent}{name}: {message}"
        else:
            yield line


class _Reader:
    def __init__(self) -> None:
        self.cases: dict[str, Case] = {}
        self._runner = ""
        self._tools: set[str] = set()
        self._outside = self._case = Case()
        self._skipping = self._warned = self._after_frame = self._chained = self._unbuilt = False
        self._file = self._title = ""
        self._outermost_first: set[int] = set()
        # Within a Python traceback, what its frames and their source begin with.
        self._frame_indent = ""

    def read(self, lines: Iterator[str]) -> None:
        for whole in lines:
            if not (line := whole[:_LONGEST_LINE]):
                continue
            if _COULD_BE_HEADING.search(line) and self._heading(line):
                continue
            if _PASSING.match(line):
                self._case = self._outside
                if line.startswith("# "):
                    self._title = line[2:].removeprefix("Subtest: ")
                continue
            if _SKIP_FROM.match(line):
                self._skipping = True
            elif _RESUME_AT.match(line):
                self._skipping = False
            if not self._skipping:
                self._body(line)

    def read_xml(self, text: str) -> None:
        """By patterns, since reports come cut short or wrapped in other output."""
        starts = list(_XML_CASE.finditer(text))
        for start, following in zip(starts, [*starts[1:], None], strict=False):
            body = text[start.end() : following.start() if following else None]
            if problem := _XML_PROBLEM.search(body):
                own, details = _attributes(start[1]), _attributes(problem[1])
                self._begin("junit", own.get("name", ""), own.get("classname", ""))
                trace = re.split(r"</(?:failure|error|testcase)>", body[problem.end() :])[0]
                trace = _unescaped(trace.replace("<![CDATA[", "").replace("]]>", ""))
                for line in f"{trace}\n{details.get('message', '')}".split("\n"):
                    self._body(line[:_LONGEST_LINE])
        if self.cases and 'name="pytest"' in text:
            self._runner = "pytest"
        elif self.cases and "junit" not in self._tools:
            self._runner = ""

    def finish(self) -> Failure:
        outside, cases = self._outside, list(self.cases.values())
        if outside.frames and outside.error and "node" in self._tools:
            outside.name = self._title  # It crashed in the test that had begun.
        crashed = outside.frames and outside.error and not any(case.frames for case in cases)
        if not cases or crashed or self._unbuilt:
            cases.append(outside)
        for case in cases:
            if id(case) in self._outermost_first:
                case.frames.reverse()
        tools = (runner for runner, _ in _TOOL if runner in self._tools)
        cases = [case for case in cases if case.name or case.where or case.frames or case.said]
        return Failure(self._runner or next(tools, ""), cases)

    def _heading(self, line: str) -> bool:
        if found := re.match(r"\s*+FAIL\s++(\S+\.[cm]?[jt]sx?)(?: \(.*\))?$", line):
            self._file = found[1]
        elif found := re.match(r"FAIL\t(\S++)", line):  # Go names the package after its tests.
            for case in self.cases.values():
                case.where = case.where or found[1]
            self._unbuilt |= line.endswith(" failed]")
        for runner, pattern in _HEADING:
            if found := pattern.match(line):
                parts = found.groupdict()
                name = parts.get("name") or parts.get("name2") or ""
                if runner == "tap" and self._title and not re.search(r"ok \d++ - ", line):
                    name = self._title  # tape numbers assertions, under their test's title.
                self._begin(runner, name, parts.get("where") or self._file)
                if rest := line[found.end() :].strip():
                    self._body(rest)
                return True
        return False

    def _begin(self, runner: str, name: str, where: str) -> None:
        self._runner = self._runner or runner
        self._skipping = self._warned = False
        self._frame_indent = ""
        where = where[:_LONGEST_LINE].replace("\\", "/")
        if runner == "pytest":
            stem, bracket, rest = name.partition("[")
            name = stem.replace("::", ".") + bracket + rest
        elif name == "Test suite failed to run":
            name = ""
        name = name[:_LONGEST_LINE]
        key = name if runner in ("pytest", "go") and name else f"{name}\n{where}"
        if key in self.cases or len(self.cases) < _MOST_CASES:
            self._case = self.cases.setdefault(key, Case(name))
            self._case.where = self._case.where or where
            if where and len(self._case.namesakes) < _MOST_CASES:
                self._case.namesakes.add(where)
        else:
            self._skipping = True

    def _body(self, line: str) -> None:
        case = self._case
        if len(case.frames) + len(case.said) > 10 * _MOST_LINES_IN_A_CASE and case.error:
            return
        if not self._runner or self._runner == "junit":
            self._tools.update(runner for runner, pattern in _TOOL if pattern.search(line))
        after_frame, self._after_frame = self._after_frame, False
        # pytest quotes source with an indent, and `except KeyError:` is no error.
        quoted = self._runner == "pytest" and _PYTHON_SOURCE.match(line)
        raised = self._ends_a_traceback(line)
        error = raised or (not quoted and _ERROR.search(line))
        if _WARNING.search(line) and not (raised or line.startswith("E ")):
            self._warned = True
        elif error or line.startswith("Traceback"):
            self._warned = False
        if self._warned or _QUOTED_SOURCE.match(line):
            return
        frame = _frame(line)
        if frame is not None:
            self._after_frame = True
            case.frames.append(frame)
            if frame.path.endswith(".py") or _PYTHON_FRAME.search(line):
                self._outermost_first.add(id(case))
        from_pytest = line.startswith("E ")
        text = (line[1:] if from_pytest else line).strip()
        # Of several tracebacks, the last is the one that was not caught.
        if (error or from_pytest) and (self._chained or not case.error):
            case.error, self._chained = text, False
        self._chained |= line.startswith(("During handling", "The above"))
        python = id(case) in self._outermost_first or "pytest" in (self._runner, *self._tools)
        is_source = python and not error and (line.startswith(("    ", ">")) or after_frame)
        speaks = from_pytest or error or not (frame or is_source)
        if speaks and text and len(case.said) < _MOST_LINES_IN_A_CASE:
            case.said.append(text)

    def _ends_a_traceback(self, line: str) -> bool:
        """Whether it names the exception, as `packaging.version.InvalidVersion: '1..2'` does."""
        if found := _TRACEBACK.match(line):
            self._frame_indent = f"{found[1]} "
        elif not line.startswith(self._frame_indent):
            self._frame_indent = ""
            return _EXCEPTION.match(line) is not None
        return False


def _frame(line: str) -> Frame | None:
    if found := _PYTHON_FRAME.search(line):
        return Frame(found[1].replace("\\", "/"), int(found[2]))
    if found := _JAVA_FRAME.match(line):
        return Frame("/".join([*found[1].split(".")[:-2], found[2]]), int(found[3]))
    if found := re.search(r"(?<!\S)(\S+\.(?:java|kt)):\[(\d{1,9}),", line):
        return Frame(found[1].replace("\\", "/"), int(found[2]))
    found = _PLACE.search(line)
    if found is None:
        return None
    path = line[: found.start()] + re.split(r"[:(]", found[0])[0]
    if lead := _LEAD.match(path):
        path = path[lead.end() :]
    for opening in ("panicked at ", "file://", "location: '"):
        path = path.rpartition(opening)[2]
    if " (" in path and line.rstrip(" {,'").endswith(")"):
        path = path.partition(" (")[2]
    if path.startswith("node:") or "://" in path:
        return None
    return Frame(path.replace("\\", "/"), int(found[1] or found[2] or 0))


def _unescaped(text: str) -> str:
    """Only short references: Python refuses to read a number of thousands of digits."""
    return re.sub(r"&#?\w{1,8};", lambda found: html.unescape(found[0]), text)


def _attributes(text: str) -> dict[str, str]:
    return {name: _unescaped(one or other) for name, one, other in _XML_ATTRIBUTE.findall(text)}
