"""Reasons to refuse a merge whose every line has a place."""

from __future__ import annotations

import ast
import json
import tomllib
import warnings
from collections.abc import Iterator, Sequence

from agent_time_machine.store.changes.correspondence import correspondence
from agent_time_machine.store.changes.lineage import Lineage
from agent_time_machine.store.changes.moves import FileChange
from agent_time_machine.store.changes.names import defined_names
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.changes.tokens import CLOSERS, NAME, OPENERS, Syntax, Text, syntax_of
from agent_time_machine.store.model import paths


def breaks_syntax(path: bytes, before: bytes, after: bytes) -> bool:
    return not parses(path, after) and parses(path, before)


def parses(path: bytes, data: bytes) -> bool:
    """Where the standard library has no parser, whether the brackets pair."""
    syntax = syntax_of(path)
    try:
        if syntax is Syntax.PYTHON:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(data)
        elif path.endswith(b".json"):
            json.loads(data)
        elif path.endswith(b".toml"):
            tomllib.loads(data.decode("utf-8-sig"))
    except (SyntaxError, ValueError, RecursionError):
        return False
    if syntax not in (Syntax.SCRIPT, Syntax.BRACES):
        return True
    expected = []
    for token in (token for line in Text(data, syntax).tokens for token in line):
        if token in OPENERS:
            expected.append(CLOSERS[OPENERS.index(token)])
        elif token in CLOSERS and (not expected or expected.pop() != token):
            return False
    return not expected


def stale_names(
    path: bytes, data: bytes, patches: Sequence[Patch], lineage: Lineage
) -> Iterator[tuple[Patch, str | None]]:
    """Patches that bring back a name which another file no longer has, and the step.

    The call removed the only use of `helper` here, so renaming it in `lib.py` left no trace here.
    Only files beside this one, or named in it, are read, and only their first and last versions.
    """
    blobs, syntax = lineage.blobs, syntax_of(path)
    coming = b"\n".join(patch.wanted for patch in patches)
    since = [*lineage.between, *lineage.steps]
    if syntax is Syntax.PROSE or not since or not coming.strip():
        return
    words = set(NAME.findall(coming))
    missing = words.difference(NAME.findall(data))
    changed = {other for step in since for other in step.changes} if missing else set()
    kin = sorted(other for other in changed - {path} if _language(other) == _language(path))

    def whole(other: bytes) -> FileChange:
        steps = [step.changes[other] for step in since if other in step.changes]
        return FileChange(other, other, steps[0][0], steps[-1][1])

    for other in kin:
        folder, name = paths.split(other)
        stem, package = name.partition(b".")[0], paths.split(folder)[1] or b"\0"
        if folder != paths.split(path)[0] and not any(w in data + coming for w in (stem, package)):
            continue
        change = whole(other)
        if not change.before or not blobs.has_tokens(change.before, change.after):
            continue
        lost = missing & defined_names(blobs.data(change.before))
        lost = lost and lost - defined_names(blobs.data(change.after))
        if not lost:
            continue
        stale = {rename.old for rename in correspondence(change, [], blobs).renames}
        if stem in words:  # `from utils import audit`, which is in another module now.
            stale.update(*(defined_names(blobs.data(whole(one).after)) for one in kin))
        for old in sorted(lost.intersection(stale)):
            after = ((s.id, blobs.data(s.changes[other][1])) for s in since if other in s.changes)
            step = next(id for id, text in after if old not in defined_names(text))
            yield from ((p, step) for p in patches if old in NAME.findall(p.wanted))


def _language(path: bytes) -> Syntax | bytes:
    syntax = syntax_of(path)
    return path.rpartition(b".")[2] if syntax is Syntax.LINES else syntax
