"""A program's output as it wrote it: without colours, or the margins that it was passed on in.

CI, task runners and mail each put a margin before every line, and margins nest:

    > test<TAB>Run turbo<TAB>2031-01-02T03:04:05.6789012Z web:test: FAIL src/cart.test.ts

They are peeled off from the outside in. Some hold a label, which tells the lines of one job from
those of the jobs that ran beside it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

LONGEST_LOG = 4 << 20

_MOST_MARGINS = 8
# `gh` spells the escape character as ^[.
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[(#]?.)|\^\[\[[\d;]*+[mK]"
)
_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d(?:[.,]\d++)?"
_TIME = rf"{_DAY}[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_LEVEL = r"(?i:error|warn|warning|info|debug|trace|fatal|fail|failed)"
_END = r"(?: |$)"
# A group named in `_LABELS` is the margin's label.
_MARGINS = (
    rf"{_TIME} (?P<stream>[0-9a-f]{{2}})[OE](?:(?P<continues>\+)|{_END})",  # GitLab
    rf"(?:{_TIME}|\[{_TIME}\]){_END}|##\[(?:error|group|endgroup)\]",  # GitHub, Azure, Jenkins
    rf"(?P<clock>{_CLOCK}|\[{_CLOCK}\]){_END}",  # Jenkins's page
    r"(?P<quote>>)(?: |$|(?=>))",
    # `gh run view --log`. A terminal turns its tabs into spaces.
    rf"(?P<job>[^\t]{{1,200}}+\t[^\t]{{1,200}}+\t(?={_TIME})|\S.{{0,200}}? (?={_DAY}T.{{16}}Z))",
    rf"(?P<build>#\d++) \d++\.\d++{_END}",  # docker build
    rf"(?P<service>(?!std(?:out|err) )[a-z][\w.-]*+) ++\|{_END}",  # docker compose
    rf"(?P<task>(?:[@a-z][\w@./-]*+|//)(?::[a-z][\w.-]*+){{1,4}}):{_END}",  # turbo
    rf"(?P<script>(?:\.|[\w.-]++/[\w./-]++) [a-z][\w-]*+(?::[\w-]++)*+):{_END}",  # pnpm -r
    rf"\[(?P<branch>(?!{_LEVEL}\])\w[^\]]{{0,80}}+)\]{_END}",  # Jenkins, concurrently
)
_MARGIN = "|".join(_MARGINS)
_LABELS = ("stream", "quote", "job", "build", "service", "task", "script", "branch")
# A program's own line may begin like these, as in `[db] connected`. A margin is on many.
_DOUBTFUL = ("service", "task", "script", "branch")


@dataclass(slots=True)
class _Line:
    text: str
    labels: tuple[str, ...] = ()


def plain_lines(output: str) -> list[str]:
    return [line.text for line in _peeled(output)]


def lines_by_job(output: str) -> dict[tuple[str, ...], list[str]]:
    """By their labels, from the outermost. Lines with none are under ()."""
    jobs: dict[tuple[str, ...], list[str]] = {}
    for line in _peeled(output):
        jobs.setdefault(line.labels, []).append(line.text)
    return jobs


def _peeled(output: str) -> Iterator[_Line]:
    if len(output) > LONGEST_LOG:
        output = f"{output[: LONGEST_LOG // 2]}\n{output[-LONGEST_LOG // 2 :]}"
    output = _ESCAPES.sub("", output).replace("\0", "").replace("\ufeff", "")
    output = re.sub("[\ud800-\udfff]", "\ufffd", output)  # JSON can carry them, and no path can.
    ending = "\n" if "\n" in output.rstrip() else "\r"
    lines = [_Line(text.rstrip("\r\n")) for text in output.split(ending)]
    inner = lines
    for _ in range(_MOST_MARGINS):
        inner = _peel(inner)
    for line in lines:
        # A progress bar writes its line again, within the same margin.
        for text in line.text.split("\r"):
            yield _Line(text.rstrip(), line.labels)


def _peel(lines: list[_Line]) -> list[_Line]:
    """Takes off one margin. Gives the lines that had one, since only they can have another."""
    match = re.compile(_MARGIN).match
    found = [match(line.text) for line in lines]
    labels = [each and next(filter(None, each.group(*_LABELS)), "").strip() for each in found]
    kinds = Counter(each.lastgroup for each in found if each)
    is_alone = sum(bool(line.text.strip()) for line in lines) == 1
    peeled: list[_Line] = []
    clocked: list[_Line] = []
    last: dict[tuple[str, ...], _Line] = {}
    for at, (line, margin, label) in enumerate(zip(lines, found, labels, strict=True)):
        if not margin:
            continue
        if margin.lastgroup in _DOUBTFUL and kinds[margin.lastgroup] == 1 and not is_alone:
            continue
        # pytest marks the one line that failed with `>   `.
        if line.text.startswith(">   ") and labels[max(at - 1, 0) : at + 2].count(">") == 1:
            continue
        line.text = line.text[margin.end() :]
        line.labels += (label,) if label else ()
        if margin["continues"] and line.labels in last:
            last[line.labels].text += line.text
            line.text = ""
            continue
        last[line.labels] = line
        peeled.append(line)
        if margin["clock"]:
            clocked.append(line)
    # One space may follow a clock, or two. What programs indent, they indent by an even number.
    indents = (len(each.text) - len(each.text.lstrip(" ")) for each in clocked if each.text.strip())
    if min(indents, default=0) % 2:
        for line in clocked:
            line.text = line.text[1:]
    return peeled
