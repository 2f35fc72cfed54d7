"""Headings, imports and comments where there is no syntax tree to ask.

That is a language without a grammar here, or lines that do not parse: code that is broken, or a
hunk cut out of its file. A keyword or `name(...) {` begins a definition, and indentation ends it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from agent_time_machine.store.syntax.nodes import Heading, Import

_HEADING = re.compile(
    r".*?\b(?:(?:def|function|func|fn|fun|sub)\s++(?:\([^()]*+\)\s*+(?=\w++\s*+[(\[]))?"
    r"\$?(?P<function>[^\W\d]\w*+)|(?:class|type|struct|enum|interface|trait)\s++(?P<type>[^\W\d]\w*+))"
    r"|(?!.*\b(?:if|for|while|switch|match|catch|return|new|func|function)\b)\s*+"
    r"(?:[\w<>\[\],.?*&]++\s++)*(?P<method>[^\W\d]\w*+)\s*+\([^()]*+\)[^;=()]*\{[\s}]*+$"
    r"|(?:export\s++)?(?:(?:var|let|const)\s++)?\$?(?P<value>[^\W\d]\w*+)\s*+(?::[^=]++)?=(?!=)"
)
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from \S+ )?import ([^\n]*?)(?: from .*)?$")
_LONGEST_HEADING = 500
TEXT = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?' r"|'(?:[^'\\\n]++|\\.)*+'?")
_HASHED = re.compile(rf"({TEXT.pattern})|(?<!\S)#(?!!)[^\n]*+")
_SLASHED = re.compile(rf"({TEXT.pattern})|//[^\n]*+|(?s:/\*.*?(?:\*/|\Z))")


def depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def without_comments(text: str, language: str) -> str:
    if language in ("", "prose"):
        return text
    comments = _HASHED if language in ("script", "settings", "python") else _SLASHED
    return comments.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def headings(code: list[str], lines: Iterable[int]) -> Iterator[Heading]:
    for at in lines:
        has_brace_below = at + 1 < len(code) and code[at + 1].strip() == "{"
        name, kind = heading(code[at] + "{" * has_brace_below)
        if name:
            yield Heading(name, kind.replace("method", "function"), at, at, block_end(code, at))


@lru_cache(maxsize=8192)  # A file's versions have most lines in common.
def heading(line: str) -> tuple[str, str]:
    """A name and its kind, or neither. A function with no keyword before it is a "method"."""
    found = _HEADING.match(line[:_LONGEST_HEADING])
    return (found[found.lastgroup], found.lastgroup) if found and found.lastgroup else ("", "")


def imports(text: str) -> list[Import]:
    """Each word after `import` may be a name that it brings in."""
    listed = re.sub(r"[\w.]++ as ", "", " ".join(_IMPORT.findall(text)))
    return [Import("", name, name) for name in re.findall(r"[^\W\d]\w*+", listed)]


def block_end(code: list[str], at: int) -> int:
    own, end = depth(code[at]), at + 1
    for later in range(at + 1, len(code)):
        if bare := code[later].lstrip():
            level = len(code[later]) - len(bare)
            if level < own or (level == own and bare[0] not in ")]}{"):
                break
            end = later + 1
    return end
