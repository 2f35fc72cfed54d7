"""Words that a step replaced throughout their scope, and how sure it is that they are names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from agent_time_machine.store.changes.names import (
    Uses,
    bound,
    declared_on,
    defined_names,
    is_field,
    is_file,
    is_method,
)
from agent_time_machine.store.changes.tokens import NAME, Syntax, Text
from agent_time_machine.store.model.patterns import lazy_pattern

_CONSTANTS = {b"true", b"false", b"none", b"null", b"nil", b"yes", b"no", b"on", b"off"}
_HYPHENATED = lazy_pattern(NAME.pattern + rb"(?:-[A-Za-z]\w*)*")
_IN_TEXT = frozenset({"string", "interpolated", "comment"})


class Evidence(IntEnum):
    WORD = 1  # It may be a value, as when every `TODO` became `DONE`.
    DEFINITION = 2  # A local name that nothing used, as when `limit = 5` became `cap = 5`.
    NAME = 3  # A function or a type, or a definition together with its uses.


class Rename(NamedTuple):
    old: bytes
    new: bytes
    # The lines of its scope, before and after.
    old_lines: range
    new_lines: range
    # The roles in which the word is to be replaced, and those in which it still stands.
    replaced: frozenset[str]
    kept: frozenset[str]
    evidence: Evidence
    # The old line of each replacement. There are none if names were swapped.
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
# The lines of one scope, before and after.
_Scope = tuple[range, range]


def is_redefined(old: bytes, new: bytes, path: bytes, before: bytes, after: bytes) -> bool:
    """Whether a file that defined `old` now defines `new` instead."""
    if old not in before or new not in after:
        return False
    were, are = defined_names(path, before), defined_names(path, after)
    return old in were - are and new in are - were


def replaced_words(edits: Iterable[tuple[bytes, bytes]]) -> set[bytes]:
    """A quick look for what may have been renamed: words that gave way to another in place."""
    found: set[bytes] = set()
    removed, added = [b""], [b""]
    for old, new in edits:
        were, are = _HYPHENATED.findall(old), _HYPHENATED.findall(new)
        if len(were) == len(are) and _HYPHENATED.sub(b"", old) == _HYPHENATED.sub(b"", new):
            found |= {was for was, now in zip(were, are, strict=True) if was != now}
        else:
            removed, added = [*removed, *were, b""], [*added, *are, b""]
    lost, gained = Counter(removed) - Counter(added), Counter(added) - Counter(removed)
    around = []
    for words in (removed, added):
        masked = [b"?" if word in lost or word in gained else word for word in words]
        around.append(zip(masked, words[1:], masked[2:], strict=False))
    places = {(left, right) for left, word, right in around[1] if word in gained}
    found |= {word for left, word, right in around[0] if word in lost and (left, right) in places}
    return {part for word in found for part in word.split(b"-")}


def find_renames(
    old: Text, new: Text, found: Sequence[Substitution], elsewhere: Elsewhere
) -> Iterator[Rename]:
    by_words: dict[tuple[bytes, bytes], list[Substitution]] = {}
    for one in found:
        if one.old.lower() not in _CONSTANTS:
            by_words.setdefault((one.old, one.new), []).append(one)
    if by_words:
        finder = _Finder(old, new, found, elsewhere)
        for every in by_words.values():
            yield from finder.renames(every)


class _Finder:
    def __init__(
        self, old: Text, new: Text, found: Sequence[Substitution], elsewhere: Elsewhere
    ) -> None:
        words = {word for one in found for word in one[:2]}
        self._old, self._new, self._elsewhere = Uses(old, words), Uses(new, words), elsewhere
        self._replaced = {one.old for one in found}
        # Where a word only stands because it took the place of another, as in a swap.
        self._arrived: dict[bytes, set[int]] = {}
        for one in found:
            self._arrived.setdefault(one.new, set()).add(one.new_line)
        self._kept = cache(self._standing)

    def renames(self, every: list[Substitution]) -> Iterator[Rename]:
        """`every` place at which one word became one other."""
        name, to = every[0][:2]
        in_code = [one for one in every if one.is_code]
        bindings = {one for one in in_code if self._binds(one)}
        # A local name has its function for a scope, even if no other function has such a name.
        local = {self._scopes(one)[-1] for one in bindings if self._is_local(one)}
        by_scope: dict[_Scope, list[Substitution]] = {}
        for one in in_code or every:
            scopes = self._scopes(one)
            own = [scope for scope in scopes[1:] if scope in local]
            left = (s for s in scopes if one in bindings or self._has_left(one, s[1]))
            if scope := next(iter(own), None) or next(left, None):
                by_scope.setdefault(scope, []).append(one)
        for (was, now), places in by_scope.items():
            own_bindings = [one for one in places if one in bindings]
            evidence = self._evidence(places, own_bindings, was)
            if evidence is None:
                continue
            taken = self._old.roles(was, to)
            replaced = self._new.roles(now, to) - taken
            if evidence > Evidence.WORD:
                replaced |= self._implied(places)
            rename = Rename(name, to, was, now, replaced, self._kept(now, name), evidence, ())
            if name in self._arrived or to in self._replaced:
                yield rename._replace(evidence=Evidence.WORD, replaced=self._old.roles(was, name))
            elif taken.isdisjoint(self._roles_at(places[0]) | {"name", "declaration"}):
                yield rename._replace(places=tuple(place.old_line for place in every))

    def _binds(self, one: Substitution) -> bool:
        return self._old.text.syntax is not Syntax.PROSE and one.old in bound(self._statement(one))

    def _is_local(self, one: Substitution) -> bool:
        return self._roles_at(one).isdisjoint({"attribute", "declaration"}) and (
            one.old not in declared_on(self._statement(one))
        )

    def _scopes(self, one: Substitution) -> list[_Scope]:
        scopes = self._old.scopes(one.old_line), self._new.scopes(one.new_line)
        return [*zip(*scopes, strict=False)]

    def _standing(self, lines: range, name: bytes) -> frozenset[str]:
        arrived = self._arrived.get(name, ())
        return frozenset(role for at, role in self._new.within(lines, name) if at not in arrived)

    def _roles_at(self, one: Substitution) -> frozenset[str]:
        roles = self._old.roles(range(one.old_line, one.old_line + 1), one.old)
        return (roles - _IN_TEXT if one.is_code else roles) or roles

    def _has_left(self, one: Substitution, lines: range) -> bool:
        """In a role that it had at this place. A word of a comment must have left altogether."""
        kept = self._kept(lines, one.old)
        return bool(self._roles_at(one) - kept) if one.is_code else not kept

    def _statement(self, one: Substitution) -> bytes:
        """Its line, or the whole header if it is in one that was wrapped."""
        lines, scope = self._old.text.lines, self._old.scopes(one.old_line)[-1]
        if b"".join(lines[one.old_line + 1 : one.old_line + 2]).strip() == b"{":
            return lines[one.old_line].rstrip() + b" {"
        header = b" ".join(map(bytes.strip, lines[scope.start : one.old_line + 1][:50]))
        is_in_header = (
            header.count(b"(") == 1 and b")" not in header and not is_file(scope, self._old.text)
        )
        return header if is_in_header else lines[one.old_line]

    def _evidence(
        self, places: list[Substitution], bindings: list[Substitution], scope: range
    ) -> Evidence | None:
        (name, to, *_), text = places[0], self._old.text
        lines = [text.lines[place.old_line] for place in places if place.is_code]
        is_code, is_local = (
            bool(lines) and text.syntax is not Syntax.PROSE,
            not is_file(scope, text),
        )
        if bindings:
            if not any(map(self._is_same_thing, bindings)):
                return Evidence.WORD
            if len(places) > 1 or name in declared_on(self._statement(places[0])):
                return Evidence.NAME
            return Evidence.DEFINITION if is_local else Evidence.WORD
        if is_local:
            return None
        if is_code and self._elsewhere(name, to):
            return Evidence.NAME
        if len(places) > 1:
            is_fenced = not text.fenced.isdisjoint(place.old_line for place in places)
            is_name = not is_code and (is_fenced or _is_name_in_prose(name, to, lines))
            return Evidence.NAME if is_name else Evidence.WORD
        is_defined = text.syntax is not Syntax.PROSE and is_field(text.lines[places[0][2]], name)
        return Evidence.WORD if is_defined else None

    def _is_same_thing(self, binding: Substitution) -> bool:
        """Nothing else changed in its definition, and a function has kept half of its body.

        Where `backup` made way for `purge`, a call of `backup` must not come back as `purge`.
        """
        (name, to, was, now, _), old, new = binding, self._old.text, self._new.text
        body = self._old.scopes(was)[-1]
        is_header = body.start == was and not is_file(body, old)
        if is_header and self._is_local(binding):  # A parameter.
            return True
        pairs = zip_longest(old.essence[0][was], new.essence[0][now])
        if not all(one == other or (one, other) == (name, to) for one, other in pairs):
            return False
        if not is_header:
            return True
        were, are = (
            Counter(NAME.findall(b"".join(text.lines[lines.start + 1 : lines.stop])))
            for text, lines in ((old, body), (new, self._new.scopes(now)[-1]))
        )
        del were[name], are[to]
        return 2 * (were & are).total() >= were.total()

    def _implied(self, places: list[Substitution]) -> set[str]:
        """The roles that a use would have, though there was none to replace."""
        syntax, lines = self._old.text.syntax, map(self._statement, places)
        declarations = [line for line in lines if places[0].old in declared_on(line)]
        if syntax is Syntax.LINES:
            return {"name"} if declarations else set()
        if any(map(is_method, declarations)):
            # In Java and its kin, a method is called by its bare name too.
            is_bare = syntax is Syntax.BRACES and not declarations[0].startswith(b"func")
            return {"comment", "attribute", *["name"] * is_bare}
        is_member = all(self._roles_at(place) == {"attribute"} for place in places)
        return {"comment"} if is_member else {"comment", "name"}


def _is_name_in_prose(old: bytes, new: bytes, lines: list[bytes]) -> bool:
    """It is written as code, or spelt as no word is: `maxSize`, `max_size`."""
    is_quoted = any(old in b" ".join(line.split(b"`")[1::2]) for line in lines)
    return is_quoted or bool(re.search(rb"[a-z][A-Z]|[a-z]_[a-z]", old + b" " + new))
