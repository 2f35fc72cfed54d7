"""A word as the strings that it stands for. Globs read folders, and nothing else is touched."""

import fnmatch
import itertools
import os
import re
from collections.abc import Mapping

from agent_time_machine.store.shell.syntax import Kind, TooComplex, Word

# Stands for a part that only running the command would tell. No real argument holds it.
UNKNOWN = "\0"
_MOST_VALUES = 1000
_LONGEST_PATTERN = 1000
_BRACES = re.compile(r"\\.|\{((?:[^{}\\]|\\.)*+)\}", re.DOTALL)
_RANGE = re.compile(r"([0-9]{1,6})\.\.([0-9]{1,6})")
_WILD = re.compile(r"(?:[^*?\[\\]|\\.|\[(?![^/]{1,60}\]))*+[*?\[]", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)

Variables = Mapping[str, list[str]]


class Expander:
    """Expands the words of one command line, within one limit on work for all of them."""

    def __init__(self) -> None:
        self._allowance = 20_000

    def spend(self, work: int) -> None:
        self._allowance -= work
        if self._allowance < 0:
            raise TooComplex

    def joined(self, word: Word, variables: Variables) -> list[str]:
        """As in an assignment: no splitting and no globs. A loop's variable gives several."""
        return [_plain(one) for one in self._patterns(word, variables, splitting=False)]

    def fields(self, word: Word, variables: Variables, cwd: str) -> list[str]:
        found = []
        for pattern in self._patterns(word, variables, splitting=True):
            if len(pattern) > _LONGEST_PATTERN:
                found.append(_plain(pattern))
                continue
            for field in re.findall(r"(?s)(?:[^ \\]|\\.)+", pattern) or [""][: '"' in word.raw]:
                for one in self._braces(field):
                    found += self._glob(one, cwd) or [_plain(one)]
        return found or [""][: "'" in word.raw]

    def _patterns(self, word: Word, variables: Variables, *, splitting: bool) -> list[str]:
        """What is literal in a pattern has a backslash before it."""
        choices = []
        for index, (kind, text) in enumerate(word.parts):
            alone = len(word.parts) == 1
            if kind is Kind.BARE and not index and (text[:2] == "~/" or (text == "~" and alone)):
                choices.append([_literal(h) + text[1:] for h in variables.get("HOME", [UNKNOWN])])
            elif kind is Kind.BARE:
                choices.append([text])
            elif kind is Kind.QUOTED:
                choices.append([_literal(text)])
            else:
                values = [UNKNOWN] if kind is Kind.UNKNOWN else variables.get(text, [UNKNOWN])
                loose = kind is Kind.VARIABLE and splitting
                choices.append([*map(_split if loose else _literal, values)])
        patterns = []
        for pieces in itertools.product(*choices):
            self.spend(1 + sum(map(len, pieces)) // 200 + len(pieces) // 10)
            patterns.append("".join(pieces))
        return patterns

    def _braces(self, pattern: str) -> list[str]:
        done, waiting = [], [pattern]
        while waiting:
            one = waiting.pop()
            self.spend(1 + len(one) // 20)
            for found in _BRACES.finditer(one):
                if len(choices := _choices(found[1] or "")) > 1:
                    before, after = one[: found.start()], one[found.end() :]
                    waiting += [before + choice + after for choice in reversed(choices)]
                    break
            else:
                done.append(one)
        return list(dict.fromkeys(done))

    def _glob(self, pattern: str, cwd: str) -> list[str]:
        if UNKNOWN in pattern or not _WILD.match(pattern):
            return []
        if "**/" in pattern:  # Shells differ on how deep that goes.
            return [_somewhere(pattern)]
        found = [""]
        for index, part in enumerate(pattern.split("/")):
            folders = [one + "/" * bool(index) for one in found]
            if _WILD.match(part):
                found = [top + name for top in folders for name in self._names(cwd, top, part)]
            else:
                found = [top + _plain(part) for top in folders]
            if len(found) > _MOST_VALUES:
                return [_somewhere(pattern)]
        return [one for one in found if os.path.lexists(os.path.join(cwd, one))]

    def _names(self, cwd: str, folder: str, part: str) -> list[str]:
        try:
            names = os.listdir(os.path.join(cwd, folder))
        except (OSError, ValueError):
            return []
        self.spend(5 + len(names) // 20)
        rule = _ESCAPED.sub(lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], part)
        seen = (name for name in names if name[0] != "." or rule[0] == ".")
        return sorted(fnmatch.filter(seen, rule.replace("[^", "[!")))


def _somewhere(pattern: str) -> str:
    """Some path under the part of the pattern that has no wildcard."""
    start = _plain(re.split(r"[*?\[]", pattern)[0])
    return (start if "/" in start else "./") + UNKNOWN


def _choices(inside: str) -> list[str]:
    if span := _RANGE.fullmatch(inside):
        low, high = sorted(map(int, span.groups()))
        width = max(map(len, span.groups())) if re.search(r"\b0[0-9]", inside) else 0
        if high - low > _MOST_VALUES:
            return [UNKNOWN, UNKNOWN]
        return [f"{number:0{width}}" for number in range(low, high + 1)]
    return re.findall(r"(?s)((?:[^,\\]|\\.)*+),", inside + ",")


def _literal(text: str) -> str:
    return re.sub(r"[\\*?\[{}, ]", r"\\\g<0>", text)


def _split(value: str) -> str:
    return re.sub(r"[\\{},]", r"\\\g<0>", re.sub(r"[\t\n]", " ", value))


def _plain(pattern: str) -> str:
    return _ESCAPED.sub(r"\1", pattern)
