"""Hunks that use what another hunk defines. This goes by words, and knows no language well."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.deltas import Action, Hunk
from agent_time_machine.store.changes.names import (
    bound,
    bound_in,
    declared,
    defined_names,
    headings,
    imported,
    keys_in,
)
from agent_time_machine.store.changes.tokens import NAME, Syntax, syntax_of
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.patterns import lazy_pattern

# Files that stand for their folder, and pass on what they import.
_PACKAGES = (b"__init__", b"index", b"mod")
_ATTRIBUTE = lazy_pattern(rb"\.(%s)\s*(?::[^=\n]+)?=(?!=)" % NAME.pattern)
# How another file would speak of an attribute, a key or a parameter.
_MEMBER = rb"""\.%(name)s\b|['"]%(name)s['"]|\b%(name)s=(?!=)"""


class Mentions:
    def __init__(self, hunks: Sequence[Hunk], blobs: Blobs) -> None:
        self._hunks, self._blobs = hunks, blobs
        # By word: the hunks that remove text with it, and those of code that remove it for good.
        self._having: dict[bytes, list[Hunk]] = {}
        self._losing: dict[bytes, list[Hunk]] = {}
        for hunk in hunks:
            added = set(NAME.findall(hunk.added))
            for word in set(NAME.findall(hunk.removed)):
                self._having.setdefault(word, []).append(hunk)
                if word not in added and syntax_of(hunk.path) is not Syntax.PROSE:
                    self._losing.setdefault(word, []).append(hunk)
        self._words, self._own_names = cache(self._words_in), cache(self._own_names_in)
        self._binds = cache(_binds)

    def pairs(self) -> Iterator[tuple[Hunk, Hunk]]:
        """The first takes away something that the second's `removed` text uses."""
        for hunk in self._hunks:
            users = [*self._of_file(hunk)]
            if syntax_of(hunk.path) is not Syntax.PROSE:
                users += [*self._of_names(hunk), *self._of_words(hunk), *self._of_signatures(hunk)]
            yield from ((hunk, user) for user in users if user.id != hunk.id)

    def _of_file(self, hunk: Hunk) -> Iterator[Hunk]:
        if hunk.action not in (Action.DELETE, Action.RENAME):
            return
        folder, name = paths.split(hunk.file.old_path)
        stem = paths.split(folder)[1] if stem_of(name) in _PACKAGES else stem_of(name)
        yield from self._losing.get(stem, ())
        word = NAME.match(name)
        spellings = [name, *[stem] * bool(stem and not NAME.fullmatch(stem))]
        likely = self._having.get(word[0], []) if word else self._hunks
        yield from (other for other in likely if any(one in other.removed for one in spellings))

    def _of_names(self, hunk: Hunk) -> Iterator[Hunk]:
        """Another file means its own `main`, if it has one, and has its own imports."""
        is_package = stem_of(hunk.path) in _PACKAGES
        imports = set() if is_package else imported(hunk.path, hunk.removed)
        for name in sorted(
            defined_names(hunk.path, hunk.removed) - defined_names(hunk.path, hunk.added)
        ):
            for other in self._losing.get(name, ()):
                if other.path == hunk.path or not (
                    name in imports or name in self._own_names(other.path, other.file.before)
                ):
                    yield other

    def _of_words(self, hunk: Hunk) -> Iterator[Hunk]:
        """Locals, parameters, attributes and keys count if the file loses the word altogether."""
        if not self._blobs.has_tokens(hunk.file.before, hunk.file.after):
            return
        shared = {w for w in NAME.findall(hunk.removed) if len(self._losing.get(w, ())) > 1}
        lost = shared and shared - self._words(hunk.file.after)
        for word in sorted(lost and lost & self._binds(hunk.path, hunk.removed)):
            member = re.compile(_MEMBER % {b"name": word})
            for other in self._losing[word]:
                is_seen = other.path == hunk.path or member.search(other.removed)
                if is_seen and word not in self._binds(other.path, other.removed):
                    yield other

    def _of_signatures(self, hunk: Hunk) -> Iterator[Hunk]:
        were, are = headings(hunk.path, hunk.removed), headings(hunk.path, hunk.added)
        for name in sorted(were.keys() & are.keys()):
            if len(bound(were[name])) != len(bound(are[name])):
                callers = (o for o in self._having.get(name, ()) if name + b"(" in o.removed)
                yield from (o for o in callers if name not in declared(o.path, o.removed))

    def _words_in(self, oid: Oid) -> set[bytes]:
        return set(NAME.findall(self._blobs.data(oid)))

    def _own_names_in(self, path: bytes, oid: Oid) -> set[bytes]:
        return defined_names(path, self._blobs.data(oid), with_imports=False)


def stem_of(path: bytes) -> bytes:
    return paths.split(path)[1].lstrip(b".").partition(b".")[0]


def _binds(path: bytes, text: bytes) -> set[bytes]:
    return bound_in(path, text).union(keys_in(text), _ATTRIBUTE.findall(text))
