"""The verdicts of one ignore file, as git would give them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_WILDCARD = re.compile(rb"[*?[\\]")
_NO_MATCH = 0


class _Rule(NamedTuple):
    glob: bytes
    # The line number, negative for a line that re-includes. The last line that matches wins.
    rank: int
    folders_only: bool
    anchored: bool


class IgnoreFile:
    """One .gitignore or exclude file. Nothing is parsed until the first question."""

    __slots__ = ("_data", "_folds_case", "_matchers")

    def __init__(self, data: bytes, folds_case: bool = False) -> None:
        """With core.ignoreCase, git folds only ASCII, as `bytes.lower` does."""
        self._data = data.lower() if folds_case else data
        self._folds_case = folds_case
        self._matchers: list[_Matcher | None] = [None, None]

    def match(self, path: bytes, is_dir: bool) -> bool | None:
        """True if ignored, False if re-included, None if no pattern speaks of `path`.

        The path is relative to the file's folder. Its parents are the caller's to check.
        """
        matcher = self._matchers[is_dir]
        if matcher is None:
            rules = [rule for rule in _parse(self._data) if is_dir or not rule.folders_only]
            matcher = self._matchers[is_dir] = _Matcher(rules)
        rank = matcher.rank(path.lower() if self._folds_case else path)
        return None if rank == _NO_MATCH else rank > 0


class _Matcher:
    """Rules sorted by the cheapest way to test them. Most are a plain name or `*.suffix`."""

    __slots__ = ("_endings", "_joined", "_names", "_paths", "_suffixes")

    def __init__(self, rules: list[_Rule]) -> None:
        self._names: dict[bytes, int] = {}
        self._paths: dict[bytes, int] = {}
        self._suffixes: dict[bytes, int] = {}
        globs: dict[bool, list[tuple[bytes, int]]] = {}
        for glob, rank, _, anchored in rules:
            if not _WILDCARD.search(glob):
                (self._paths if anchored else self._names)[glob] = rank
            elif not anchored and glob.startswith(b"*") and not _WILDCARD.search(glob, 1):
                self._suffixes[glob[1:]] = rank
            elif (regex := _translate(glob)) is not None:
                globs.setdefault(anchored, []).insert(0, (regex, rank))
        self._endings = tuple(self._suffixes)
        # The empty group tells which alternative matched, and costs nothing on a miss.
        self._joined = [
            (
                anchored,
                re.compile(b"|".join(regex + rb"\Z()" for regex, _ in found), re.DOTALL).match,
                [_NO_MATCH, *(rank for _, rank in found)],
            )
            for anchored, found in globs.items()
        ]

    def rank(self, path: bytes) -> int:
        name = path.rpartition(b"/")[2]
        best = self._names.get(name, _NO_MATCH)
        if path in self._paths:
            best = max(best, self._paths[path], key=abs)
        if name.endswith(self._endings):
            ranks = [rank for suffix, rank in self._suffixes.items() if name.endswith(suffix)]
            best = max(best, *ranks, key=abs)
        for anchored, match, ranks in self._joined:
            if found := match(path if anchored else name):
                best = max(best, ranks[found.lastindex or 0], key=abs)
        return best


def _parse(data: bytes) -> Iterator[_Rule]:
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        if line.startswith(b"#"):
            continue
        line = line.removesuffix(b"\r").partition(b"\0")[0]
        glob = line.rstrip(b" ")
        if (len(glob) - len(glob.rstrip(b"\\"))) % 2:
            glob = line[: len(glob) + 1]  # the first trailing space was escaped
        rank = -number if glob.startswith(b"!") else number
        glob = glob.removeprefix(b"!")
        folders_only = glob.endswith(b"/")
        glob = glob.removesuffix(b"/")
        if glob:
            yield _Rule(glob.removeprefix(b"/"), rank, folders_only, b"/" in glob)


def _translate(glob: bytes) -> bytes | None:
    """A regex for the glob, or None for one that git lets match nothing.

    dulwich's own translation takes exponential time on `*a*a*a*a*b`. Here every wildcard but
    the last settles for its first fit, which is never a worse choice than a later one.
    """
    segments = _segments(glob)
    if segments is None:
        return None
    runs = [b""]  # what stands between one `**` and the next
    for index, pieces in enumerate(segments, 1):
        last = index == len(segments)
        if len(pieces) > 2 and not any(pieces):
            runs.append(b"[^/]+" if last else b"")
        else:
            runs[-1] += _join(pieces, b"[^/]*") + (b"" if last else b"/")
    return _join(runs, b"(?:[^/]+/)*")


def _join(pieces: list[bytes], wildcard: bytes) -> bytes:
    if len(pieces) == 1:
        return pieces[0]
    middle = b"".join(b"(?>%s?%s)" % (wildcard, piece) for piece in pieces[1:-1] if piece)
    return pieces[0] + middle + wildcard + pieces[-1]


def _segments(glob: bytes) -> list[list[bytes]] | None:
    """For each part between slashes, the regexes of what stands between its stars."""
    segments = [[b""]]
    at = 0
    while at < len(glob):
        char = glob[at : at + 1]
        at += 1
        if char == b"*":
            segments[-1].append(b"")
        elif char == b"?":
            segments[-1][-1] += b"[^/]"
        elif char == b"[":
            from dulwich.wildmatch import MalformedPattern, translate_bracket_expression

            try:
                at, bracket = translate_bracket_expression(glob, at)
            except MalformedPattern:
                return None
            segments[-1][-1] += bracket
        else:
            if char == b"\\":
                char = glob[at : at + 1]
                at += 1
            if not char:
                return None
            if char == b"/":
                segments.append([b""])
            else:
                segments[-1][-1] += re.escape(char)
    return segments
