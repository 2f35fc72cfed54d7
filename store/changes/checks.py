"""Reasons to refuse a merge whose every line has a place."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from agent_time_machine.store.changes.blobs import Oid
from agent_time_machine.store.changes.lineage import MOVE_WITHIN, Lineage
from agent_time_machine.store.changes.names import bound, declared, defined_names, is_field
from agent_time_machine.store.changes.patches import Patch, apply
from agent_time_machine.store.changes.renames import replaced_words
from agent_time_machine.store.changes.tokens import CLOSERS, NAME, OPENERS, Syntax, Text, syntax_of
from agent_time_machine.store.model import paths
from agent_time_machine.store.text.diffing import line_end, line_start
from agent_time_machine.store.text.lines import split_lines

_QUALIFIED = re.compile(rb"\b(?=(\w+\.[A-Za-z_]\w*))")
_FEW_NAMES = 20
_Changed = dict[Syntax | bytes, tuple[list[bytes], list[bytes]]]
# Asked for once for each file of an undo.
_CHANGED: WeakKeyDictionary[Lineage, _Changed] = WeakKeyDictionary()


def breaks_syntax(path: bytes, before: bytes, after: bytes) -> bool:
    faults = syntax_faults(path, after)
    return bool(faults and faults - syntax_faults(path, before))


def syntax_faults(path: bytes, data: bytes) -> set[str]:
    """The checks that it fails. If a file is beyond one, as C's macros are, the other holds."""
    found = set() if _is_well_formed(path, data) else {"form"}
    if syntax_of(path) is not Syntax.PYTHON:
        from agent_time_machine.store.syntax import grammars

        tree = grammars.parse(paths.decode_path(path), data)
        found.update(["grammar"] if tree and tree.root_node.has_error else [])
    return found


def _is_well_formed(path: bytes, data: bytes) -> bool:
    """Where the standard library has no parser, whether the brackets pair."""
    syntax = syntax_of(path)
    try:
        if syntax is Syntax.PYTHON:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(data)
        elif path.endswith(b".json"):
            json.loads(data)
        elif path.endswith(b".toml"):
            import tomllib

            tomllib.loads(data.decode("utf-8-sig"))
    except (SyntaxError, ValueError, RecursionError):
        return False
    if syntax not in (Syntax.SCRIPT, Syntax.BRACES):
        return True
    expected = []
    for token in (token for line in Text(data, path).tokens for token in line):
        if token in OPENERS:
            expected.append(CLOSERS[OPENERS.index(token)])
        elif token in CLOSERS and (not expected or expected.pop() != token):
            return False
    return not expected


def orphaning(path: bytes, data: bytes, patches: Sequence[Patch]) -> Iterator[Patch]:
    """Patches that give a function its old name back, while later work calls it by the new one."""
    for patch in (patch for patch in patches if patch.base and patch.wanted):
        were, are = declared(path, patch.base), declared(path, patch.wanted)
        if len(were - are) == len(are - were) == 1:
            [name], result = were - are, apply(data, patches)
            calls = re.compile(rb"(?:(?<![\w.])|self\.|this\.)%s\(" % name)
            if calls.search(result) and name not in declared(path, result):
                yield patch


def stale_names(
    path: bytes, data: bytes, patches: Sequence[Patch], lineage: Lineage
) -> Iterator[tuple[Patch, str | None]]:
    """Patches that bring back a name which has been renamed or passed on, and the step.

    The call removed the only use of `helper` here, so renaming it in `lib.py` left no trace here.
    Only files beside this one, or named in it, are read.
    """
    blobs, since = lineage.blobs, [*lineage.between, *lineage.steps]
    coming = b"\n".join(patch.wanted for patch in patches)
    if syntax_of(path) is Syntax.PROSE or not since or not coming.strip():
        return
    foreign = _absent(set(_QUALIFIED.findall(coming)), _QUALIFIED, data)
    words = set(NAME.findall(coming))
    missing = _absent(words, NAME, data) | {one.partition(b".")[2] for one in foreign}
    missing.difference_update(*map(bound, split_lines(coming) if missing else ()))
    if not missing:
        return
    kin, edited = _changed_by_language(lineage).get(_language(path), ([], []))

    def versions(other: bytes) -> list[tuple[str | None, Oid, Oid]]:
        return [(step.id, *step.changes[other]) for step in since if other in step.changes]

    def is_passed_on(name: bytes) -> bool:
        texts = ((one, blobs.data(versions(one)[-1][2])) for one in kin)
        return any(name in text and name in defined_names(one, text) for one, text in texts)

    for other in edited:
        *folders, stem = paths.parts(other.rpartition(b".")[0] or other)
        is_named = any(word in data or word in coming for word in (stem, *folders))
        if not is_named and paths.split(other)[0] != paths.split(path)[0]:
            continue
        steps = versions(other)
        if not blobs.has_tokens(steps[0][1], steps[-1][2]):
            continue
        first, last = ({*NAME.findall(blobs.data(oid))} for oid in (steps[0][1], steps[-1][2]))
        for name in sorted(missing & first - last):
            at = next(n for n, s in enumerate(steps) if name not in NAME.findall(blobs.data(s[2])))
            step, start = steps[at][0], steps[max(at - MOVE_WITHIN, 0)][1]
            edits = blobs.edits(start, steps[at][2]).values()
            lines = [line for removed, _ in edits for line in split_lines(removed) if name in line]
            is_defined = any(name in bound(line) or is_field(line, name) for line in lines)
            is_renamed = name in replaced_words(edits)
            # `from utils import audit`, which is in another module now.
            if is_defined and (is_renamed or (stem in words and is_passed_on(name))):
                yield from ((p, step) for p in patches if name in NAME.findall(p.wanted))


def _absent(names: set[bytes], pattern: re.Pattern[bytes], data: bytes) -> set[bytes]:
    """Those that the pattern does not find. For a few, only the lines that spell them are read."""
    if len(names) > _FEW_NAMES:
        return names.difference(pattern.findall(data))

    def is_there(name: bytes) -> bool:
        end = 0
        while (at := data.find(name, end)) >= 0:
            start, end = line_start(data, at + 1), line_end(data, at)
            if name in pattern.findall(data, start, end):
                return True
        return False

    return {name for name in names if not is_there(name)}


def _changed_by_language(lineage: Lineage) -> _Changed:
    """The paths that later steps changed, and those of them that had content to read."""
    if lineage not in _CHANGED:
        first: dict[bytes, Oid] = {}
        for step in (*lineage.between, *lineage.steps):
            for path, (before, _) in step.changes.items():
                first.setdefault(path, before)
        found: _Changed = {}
        for path, oid in sorted(first.items()):
            kin, edited = found.setdefault(_language(path), ([], []))
            kin.append(path)
            if oid is not None and not lineage.blobs.is_opaque(oid):
                edited.append(path)
        _CHANGED[lineage] = found
    return _CHANGED[lineage]


def _language(path: bytes) -> Syntax | bytes:
    syntax, suffix = syntax_of(path), path.rpartition(b".")[2]
    if suffix in (b"vue", b"svelte"):
        return Syntax.SCRIPT
    return suffix if syntax is Syntax.LINES else syntax
