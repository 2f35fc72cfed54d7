"""Names that a step replaced throughout their scope."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from agent_time_machine.store.changes.tokens import NAME, Syntax, Text, width

_DECLARES = rb"\b(?:def|class|function|func|fn|type|struct|enum|interface)\s+(?:\([^)]*\)\s*)?%s\b"
_BINDS = (
    rb"\b(?:var|let|const|import|as|for)\b[^=]*(?<!\.)\b%s\b"
    rb"|^[\w\s,.*()]*\b%s\b[\w\s,()]*:?=(?!=|.*,\s*$)"
)
_FUNCTION = re.compile(
    rb"\b(?:def|function|func|fn)\b|=>|^\s*(?!if|for|while|switch|else)\w[\w\s<>*]*\(.*\{\s*$"
)
_LONGEST_LINE = 500
_CONSTANTS = {b"true", b"false", b"none", b"null", b"nil", b"yes", b"no", b"on", b"off"}


class Evidence(IntEnum):
    """How sure it is that a word which was replaced throughout its scope is a name."""

    WORD = 1  # It may be a value, as when every `TODO` became `DONE`.
    DEFINITION = 2  # Nothing used it, and `limit = 5` became `cap = 5`.
    NAME = 3  # A function or a type, or a definition together with its uses.


class Rename(NamedTuple):
    old: bytes
    new: bytes
    # The lines of its scope, before and after.
    old_lines: range
    new_lines: range
    # The roles in which the name was replaced, and those in which it still stands.
    replaced: frozenset[str]
    kept: frozenset[str]
    evidence: Evidence
    # The old line of each replacement. There are none if names were swapped or merged.
    places: tuple[int, ...]


class Substitution(NamedTuple):
    old: bytes
    new: bytes
    old_line: int
    new_line: int
    # Not in a string or a comment.
    is_code: bool


# Whether another file has renamed a definition in this way, at about the same time.
Elsewhere = Callable[[bytes, bytes], bool]


def defined_names(data: bytes) -> set[bytes]:
    """Functions and types, and what is assigned or imported at the left margin."""
    margin = rb"^(?:export\s+)?(?:(?:var|let|const)\s+)?(\w+)\s*(?::[^=\n]+)?=(?!=)"
    imports = rb"^(?:from\s+\S+\s+)?import\s+(?:\w+\s+as\s+)?(\w+)"
    patterns = (_DECLARES % rb"(\w+)", margin, imports)
    return {name for pattern in patterns for name in re.findall(pattern, data, re.MULTILINE)}


def is_redefined(old: bytes, new: bytes, before: bytes, after: bytes) -> bool:
    """Whether a file that defined `old` now defines `new` instead."""
    if old not in before or new not in after:
        return False
    were, are = defined_names(before), defined_names(after)
    return old in were - are and new in are - were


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
        if len(were) == len(are) and NAME.sub(b"", removed) == NAME.sub(b"", added):
            found |= {was for was, now in zip(were, are, strict=True) if was != now}
            continue
        lost, gained = Counter(were) - Counter(are), Counter(are) - Counter(were)
        around = []
        for words in (were, are):
            masked = [b"", *(b"?" if w in lost or w in gained else w for w in words), b""]
            around.append(zip(masked, words, masked[2:], strict=False))
        places = {(left, right) for left, word, right in around[1] if word in gained}
        found |= {w for left, w, right in around[0] if w in lost and (left, right) in places}
    return found


def find_renames(
    old: Text, new: Text, found: Sequence[Substitution], elsewhere: Elsewhere
) -> Iterator[Rename]:
    by_words: dict[tuple[bytes, bytes], list[Substitution]] = {}
    # Where a word only stands because it took the place of another, as in a swap.
    arrived: dict[bytes, set[int]] = {}
    for one in found:
        arrived.setdefault(one.new, set()).add(one.new_line)
        if one.old.lower() not in _CONSTANTS:
            by_words.setdefault((one.old, one.new), []).append(one)
    for (name, to), every in by_words.items():
        in_code = [one for one in every if one.is_code]
        by_scope: dict[tuple[range, range], list[Substitution]] = {}
        for one in in_code or every:
            scopes = zip(_scopes(old, one.old_line), _scopes(new, one.new_line), strict=False)
            for was, now in scopes:
                others = (at for at in now if at not in arrived.get(name, ()))
                if not _stands(new, others, name, anywhere=not in_code):
                    by_scope.setdefault((was, now), []).append(one)
                    break
        for (was, now), places in by_scope.items():
            lines = [old.lines[place.old_line] for place in places if place.is_code]
            is_code = old.syntax is not Syntax.PROSE
            declared = is_code and any(re.search(_DECLARES % name, line) for line in lines)
            defined = is_code and any(binds(line, name) for line in lines)
            if defined and not declared and "attribute" not in _roles(old, was, name):
                was, now = _narrowest(old, new, places) or (was, now)
            is_plain = name not in arrived and not _stands(old, was, to, anywhere=not in_code)
            if declared or (defined and len(places) > 1):
                evidence = Evidence.NAME
            elif defined:
                is_alone = _is_all_that_changed(old, new, places[0])
                evidence = Evidence.DEFINITION if is_alone else Evidence.WORD
            elif len(was) < len(old.lines):
                continue
            elif lines and is_code and elsewhere(name, to):
                evidence = Evidence.NAME
            elif len(places) > 1:
                is_name = not (is_code and lines) and _is_name_in_prose(name, to, lines)
                evidence = Evidence.NAME if is_name else Evidence.WORD
            else:
                continue
            replaced = _roles(new, now, to) - _roles(old, was, to)
            if declared and "attribute" not in _roles(new, now, name):
                replaced |= {"attribute"}
            roles = replaced, _roles(new, now, name)
            if is_plain:
                yield Rename(name, to, was, now, *roles, evidence, tuple(p.old_line for p in every))
            elif name in arrived or to in {one.old for one in found}:
                yield Rename(name, to, was, now, *roles, Evidence.WORD, ())


def _stands(text: Text, lines: Iterable[int], name: bytes, *, anywhere: bool) -> bool:
    """As a name, or with `anywhere` also in a string or a comment."""
    roles = _roles(text, lines, name)
    return bool(roles) if anywhere or text.syntax is Syntax.LINES else "name" in roles


def _is_all_that_changed(old: Text, new: Text, place: Substitution) -> bool:
    """Not so for an import: `import json` becomes `import yaml` with no renaming."""
    were, are = old.essence[0][place.old_line], new.essence[0][place.new_line]
    return b"import" not in were and [place.new if t == place.old else t for t in were] == are


def _is_name_in_prose(old: bytes, new: bytes, lines: list[bytes]) -> bool:
    """It is written as code, or spelt as no word is: `maxSize`, `max_size`."""
    is_quoted = any(old in b" ".join(line.split(b"`")[1::2]) for line in lines)
    return is_quoted or bool(re.search(rb"[a-z][A-Z]|[a-z]_[a-z]", old + b" " + new))


def with_word(data: bytes, old: bytes, new: bytes) -> bytes:
    return NAME.sub(lambda word: new if word[0] == old else word[0], data)


def renamed(data: bytes, around: Text, at: int, rename: Rename) -> bytes | None:
    """`data`, which is to stand at line `at`, with the new name. None if that is in doubt."""
    places = [match for match in NAME.finditer(data) if match[0] == rename.old]
    if not places:
        return data
    # `os.environ.get` is not the `get` that this file defines, unless the step took it for that.
    owners = re.findall(rb"(\w*)(?<!\.)\.%s\b" % rename.old, data)
    of_another = any(
        owner not in (b"self", b"this", b"cls")
        and not (owner and b"%s.%s" % (owner, rename.old) in around.data)
        for owner in owners
    )
    if rename.evidence is Evidence.WORD or (of_another and "attribute" in rename.replaced):
        return None
    if rename.evidence is Evidence.DEFINITION and binds(data, rename.old):
        return None
    text = Text(around.data[: around.offsets[at]] + data, around.syntax)
    whole = Text(text.data + around.data[around.offsets[at] :], around.syntax)
    roles = [*_uses(whole, range(at, len(text.lines)), rename.old)]
    always = set() if around.syntax is Syntax.LINES else {"name", "comment"}
    sure = (rename.replaced | always) - rename.kept
    in_braces = re.search(rb"\{[^{}\n]*\b%s\b" % rename.old, data)  # f"{len(items)}"
    if len(roles) != len(places) or (in_braces and "string" in roles and "string" not in sure):
        return None
    if not set(roles) <= sure | (rename.kept - rename.replaced):
        return None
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


def _roles(text: Text, lines: Iterable[int], name: bytes) -> frozenset[str]:
    return frozenset(_uses(text, lines, name))


def _uses(text: Text, lines: Iterable[int], name: bytes) -> Iterator[str]:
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
            elif token == name and text.syntax is Syntax.LINES:
                yield _role_by_marks(tokens, n)
            elif token == name and before == b"." and tokens[n - 2] != b".":
                yield "attribute"
            elif token == name:
                if text.syntax is Syntax.SCRIPT and before == b"{" and after in (b"}", b","):
                    yield "key"  # `{ name }` is short for `{ name: name }`.
                    continue
                key = b"=" if text.syntax is Syntax.PYTHON else b":"
                yield "key" if after == key and before in (b"", b"(", b",", b"{") else "name"


def _role_by_marks(tokens: list[bytes], at: int) -> str:
    """In a language that we cannot read, `$dir`, `/dir`, `dir=` and `"dir"` are four things."""
    before, rest = b"".join(tokens[:at]), b"".join(tokens[at + 1 :]).lstrip()
    if mark := re.search(rb"[$@%.:/-](?=\{?$)", before):
        return f"after {mark[0].decode()}"
    if before.count(b'"') % 2 or before.count(b"'") % 2:
        return "string"
    return "assigned" if rest[:1] == b"=" != rest[1:2] else "name"
