"""Names that a step replaced throughout their scope."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.changes.tokens import NAME, Syntax, Text, width

_DECLARES = rb"\b(?:def|class|function|func|fn|type|struct|enum|interface)\s+(?:\([^)]*\)\s*)?%s\b"
_BINDS = (
    rb"\b(?:var|let|const|import|as|for)\b[^=]*\b%s\b|^[\w\s,.*()]*\b%s\b[\w\s,()]*:?=(?!.*,\s*$)"
)
_FUNCTION = re.compile(
    rb"\b(?:def|function|func|fn)\b|=>|^\s*(?!if|for|while|switch|else)\w[\w\s<>*]*\(.*\{\s*$"
)
_LONGEST_LINE = 500
_CONSTANTS = {b"true", b"false", b"none", b"null", b"nil", b"yes", b"no", b"on", b"off"}


class Rename(NamedTuple):
    old: bytes
    new: bytes
    # The lines of its scope, before and after.
    old_lines: range
    new_lines: range
    # The roles in which the name was replaced, and those in which it still stands.
    replaced: frozenset[str]
    kept: frozenset[str]
    # Whether its definition was among the places, and whether that leaves no doubt. With doubt,
    # as when every `TODO` became `DONE`, text that would come back with the name is a conflict.
    is_defined: bool
    is_certain: bool


class Substitution(NamedTuple):
    old: bytes
    new: bytes
    old_line: int
    new_line: int


def defined_names(data: bytes) -> set[bytes]:
    """Functions and types, and what is assigned or imported at the left margin."""
    margin = rb"^(?:export\s+)?(?:(?:var|let|const)\s+)?(\w+)\s*(?::[^=\n]+)?=(?!=)"
    imports = rb"^(?:from\s+\S+\s+)?import\s+(?:\w+\s+as\s+)?(\w+)"
    patterns = (_DECLARES % rb"(\w+)", margin, imports)
    return {name for pattern in patterns for name in re.findall(pattern, data, re.MULTILINE)}


def binds(line: bytes, name: bytes) -> bool:
    """Whether the line looks as if it declares, assigns, imports or takes the name."""
    before, found, _ = line.partition(name)
    if not found or len(line) > _LONGEST_LINE:
        return False
    patterns = (_DECLARES % name, _BINDS % (name, name))
    return any(re.search(each, line) for each in patterns) or bool(_FUNCTION.search(before))


def replaced_words(edits: Iterable[tuple[bytes, bytes]]) -> set[bytes]:
    """A quick look for what may have been renamed: words that gave way to another in place."""
    found = set()
    for removed, added in edits:
        were, are = NAME.findall(removed), NAME.findall(added)
        lost, gained = Counter(were) - Counter(are), Counter(are) - Counter(were)
        around = []
        for words in (were, are):
            masked = [b"", *(b"?" if w in lost or w in gained else w for w in words), b""]
            around.append(zip(masked, words, masked[2:], strict=False))
        places = {(left, right) for left, word, right in around[1] if word in gained}
        found |= {w for left, w, right in around[0] if w in lost and (left, right) in places}
    return found


def find_renames(old: Text, new: Text, found: Iterable[Substitution]) -> list[Rename]:
    if old.syntax is Syntax.LINES:  # In a table or a setting, a word that changes is a value.
        return []
    by_scope: dict[tuple[bytes, bytes, range, range], list[Substitution]] = {}
    for one in found:
        scopes = zip(_scopes(old, one.old_line), _scopes(new, one.new_line), strict=False)
        for was, now in scopes:
            if "name" not in _roles(new, now, one.old) and one.old.lower() not in _CONSTANTS:
                by_scope.setdefault((one.old, one.new, was, now), []).append(one)
                break
    renames = []
    for (name, to, was, now), places in by_scope.items():
        lines = [old.lines[place.old_line] for place in places]
        declared = any(re.search(_DECLARES % name, line) for line in lines)
        defined = old.syntax is not Syntax.PROSE and any(binds(line, name) for line in lines)
        if defined and not declared and "attribute" not in _roles(old, was, name):
            was, now = _narrowest(old, new, places) or (was, now)
        is_new = "name" not in _roles(old, was, to)
        everywhere = len(was) == len(old.lines) and len(places) > 1
        if is_new and (defined or everywhere):
            replaced = _roles(new, now, to) - _roles(old, was, to)
            if declared and "attribute" not in _roles(new, now, name):
                replaced |= {"attribute"}
            kept, certain = _roles(new, now, name), defined and (declared or len(places) > 1)
            renames.append(Rename(name, to, was, now, replaced, kept, defined, certain))
    return renames


def renamed(data: bytes, around: Text, at: int, renames: Sequence[Rename]) -> bytes | None:
    """`data`, which is to stand at line `at`, with the new names. None if that is in doubt."""
    for rename in renames:
        words = NAME.findall(data)
        if rename.new in words:  # It would now mean the renamed thing.
            return None
        if rename.old not in words:
            continue
        # `os.environ.get` is not the `get` that this file defines.
        of_another = re.search(rb"(?<!self)(?<!this)(?<!cls)(?<!\.)\.%s\b" % rename.old, data)
        if not rename.is_certain or (of_another and "attribute" in rename.replaced):
            return None
        text = Text(around.data[: around.offsets[at]] + data, around.syntax)
        whole = Text(text.data + around.data[around.offsets[at] :], around.syntax)
        roles = [*_uses(whole, range(at, len(text.lines)), rename.old)]
        sure = (rename.replaced | {"name", "comment"}) - rename.kept
        in_braces = re.search(rb"\{[^{}\n]*\b%s\b" % rename.old, data)  # f"{len(items)}"
        if len(roles) != words.count(rename.old) or (
            in_braces and "string" in roles and "string" not in sure
        ):
            return None
        if not set(roles) <= sure | (rename.kept - rename.replaced):
            return None
        places = [match for match in NAME.finditer(data) if match[0] == rename.old]
        for match, role in reversed(list(zip(places, roles, strict=True))):
            if role in sure:
                data = data[: match.start()] + rename.new + data[match.end() :]
    return data


def _narrowest(old: Text, new: Text, places: list[Substitution]) -> tuple[range, range] | None:
    """A local name has its function for a scope, even if no other function has such a name."""
    first = places[0]
    scopes = zip(_scopes(old, first.old_line), _scopes(new, first.new_line), strict=False)
    return next((s for s in reversed([*scopes]) if all(p.old_line in s[0] for p in places)), None)


def _scopes(text: Text, at: int) -> list[range]:
    """The file, then each function that holds the line, outermost first."""
    found, depth = [], width(text.lines[at]) + 1
    for start in range(at, -1, -1):
        line = text.lines[start]
        if _opens(text, start) and width(line) < depth:
            depth = width(line)
            if _FUNCTION.search(line[:_LONGEST_LINE]):
                later = range(at + 1, len(text.lines))
                ends = (n for n in later if _opens(text, n) and width(text.lines[n]) <= depth)
                found.append(range(start, next(ends, len(text.lines))))
            if not depth:
                break
    return [range(len(text.lines)), *reversed(found)]


def _opens(text: Text, at: int) -> bool:
    tokens = text.tokens[at]
    is_label = tokens[1:] == [b":"]
    return bool(tokens) and tokens[0][:1] not in b')]}#"' and not is_label


def _roles(text: Text, lines: range, name: bytes) -> frozenset[str]:
    return frozenset(_uses(text, lines, name))


def _uses(text: Text, lines: range, name: bytes) -> Iterator[str]:
    for at in lines:
        tokens = text.tokens[at] if name in text.lines[at] else []
        for n, token in enumerate(tokens):
            before, after = b"".join(tokens[n - 1 : n]), b"".join(tokens[n + 1 : n + 2])
            if token == b"#" + name:
                yield "comment"
            elif token == b'"' + name:
                yield "name" if before == b'"{' else "string"
            elif token == name and text.syntax is Syntax.PROSE:
                yield "name"
            elif token == name and before == b"." and tokens[n - 2] != b".":
                yield "attribute"
            elif token == name:
                if text.syntax is Syntax.SCRIPT and before == b"{" and after in (b"}", b","):
                    yield "key"  # `{ name }` is short for `{ name: name }`.
                    continue
                key = b"=" if text.syntax is Syntax.PYTHON else b":"
                yield "key" if after == key and before in (b"", b"(", b",", b"{") else "name"
