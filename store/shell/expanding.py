"""A word as the strings that it stands for. Globs read folders, and nothing else is touched."""

import fnmatch
import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence

from agent_time_machine.store.platform.system import from_unix_shell
from agent_time_machine.store.shell.words import Kind, Listing, TooComplex, Word

# Stands for a part that only running the command would tell. No real argument holds it.
UNKNOWN = "\0"
_MOST_VALUES = 1000
_LONGEST_PATTERN = 1000
_MOST_SEARCHED = 20_000
_NOT_SEARCHED = (".git", "node_modules", ".venv")
# A search may walk a tree, so one line gets only a few.
SEARCH_COST = 2000
_BRACES = re.compile(r"\\.|\{((?:[^{}\\]|\\.)*+)\}", re.DOTALL)
_RANGE = re.compile(r"([0-9]{1,6})\.\.([0-9]{1,6})")
_WILD = re.compile(r"(?:[^*?\[\\]|\\.|\[(?![^/]{1,60}\]))*+[*?\[]", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)

Variables = Mapping[str, list[str]]


class Expander:
    """Expands the words of one command line, within one limit on work for all of them."""

    def __init__(self) -> None:
        self._allowance = 20_000
        # A word stood for what a folder holds now, which may be otherwise when its command runs.
        self.has_listed = False

    def spend(self, work: int) -> None:
        self._allowance -= work
        if self._allowance < 0:
            raise TooComplex

    def joined(self, word: Word, variables: Variables) -> list[str]:
        """As in an assignment: no splitting and no globs. A loop's variable gives several."""
        return [_plain(one) for one in self._patterns(word, variables, splitting=False)]

    def fields(self, word: Word, variables: Variables, cwd: str) -> list[str]:
        if (listing := word.listing) is not None:
            paths = self.joined(word, variables)
            return [one for path in paths for one in self._listed(path, listing, cwd)]
        found = []
        for pattern in self._patterns(word, variables, splitting=True):
            if len(pattern) > _LONGEST_PATTERN:
                found.append(_plain(pattern))
                continue
            for field in re.findall(r"(?s)(?:[^ \\]|\\.)+", pattern) or [""][: '"' in word.raw]:
                for one in map(from_unix_shell, self._braces(field)):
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

    def _listed(self, path: str, listing: Listing, cwd: str) -> list[str]:
        if UNKNOWN in path or len(path) > _LONGEST_PATTERN:
            return [path + f"/{UNKNOWN}" * (listing.inside and not path.endswith(UNKNOWN))]
        pattern = re.sub(r"[\\*?\[]", lambda m: "\\" * (m[0] not in listing.wildcards) + m[0], path)
        if listing.inside and not _WILD.match(pattern.rpartition("/")[2]):
            is_folder = _WILD.match(pattern) or os.path.isdir(os.path.join(cwd, path))
            pattern = pattern.rstrip("/") + "/*" if is_folder else pattern
        self.has_listed |= listing.inside
        if listing.deep:
            self.spend(SEARCH_COST)
            folder, slash, name = pattern.rpartition("/")
            top = folder or slash or "."
            tops = self._glob(top, cwd, any_case=True) or [_plain(top)]
            names = listing.included if name == "*" and listing.included else [_rule(name)]
            found = search(cwd, tops, names)
            if len(found) > _MOST_VALUES:
                return [f"{one}/{UNKNOWN}" for one in tops]
        else:
            found = self._glob(pattern, cwd, any_case=True)
        if not found:  # An earlier command of the line may make it.
            return [_plain(pattern)]
        return [one for one in found if UNKNOWN in one or _passes(os.path.join(cwd, one), listing)]

    def _glob(self, pattern: str, cwd: str, *, any_case: bool = False) -> list[str]:
        if UNKNOWN in pattern or not _WILD.match(pattern):
            return []
        if "**/" in pattern:  # Shells differ on how deep that goes.
            return [_somewhere(pattern)]
        found = [""]
        for index, part in enumerate(pattern.split("/")):
            folders = [one + "/" * bool(index) for one in found]
            if _WILD.match(part):
                found = [t + name for t in folders for name in self._names(cwd, t, part, any_case)]
            else:
                found = [top + _plain(part) for top in folders]
            if len(found) > _MOST_VALUES:
                return [_somewhere(pattern)]
        return [one for one in found if os.path.lexists(os.path.join(cwd, one))]

    def _names(self, cwd: str, folder: str, part: str, any_case: bool) -> list[str]:
        try:
            names = os.listdir(os.path.join(cwd, folder))
        except (OSError, ValueError):
            return []
        self.spend(5 + len(names) // 20)
        rule = _rule(part)
        if any_case:
            return sorted(name for name in names if _matches(name, [rule]))
        seen = (name for name in names if name[0] != "." or rule[0] == ".")
        return sorted(fnmatch.filter(seen, rule.replace("[^", "[!")))


def search(cwd: str, roots: Sequence[str], names: Sequence[str]) -> list[str]:
    """The paths below these folders whose last name matches a pattern, in any case."""
    rules = (fnmatch.translate(name[:200].lower()) for name in names[:20])
    matches = re.compile("|".join(rules)).match
    found, seen = [], 0
    for top in (os.path.join(cwd, root) for root in roots[:20]):
        for folder, folders, files in os.walk(top) if UNKNOWN not in top else ():
            found += [os.path.join(folder, n) for n in (*folders, *files) if matches(n.lower())]
            folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
            seen += len(folders) + len(files)
            if seen > _MOST_SEARCHED:
                return [*found, UNKNOWN]
    return found


def _passes(path: str, listing: Listing) -> bool:
    name = os.path.basename(path)
    if _matches(name, listing.excluded) or not _matches(name, listing.included or ["*"]):
        return False
    return listing.folders if os.path.isdir(path) else listing.files


def _matches(name: str, rules: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name.lower(), rule[:200].lower()) for rule in rules)


def _rule(pattern: str) -> str:
    """As `fnmatch` spells it."""
    return _ESCAPED.sub(lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], pattern)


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
