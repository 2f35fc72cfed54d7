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
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.changes.renames import defined_names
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
    """Patches that bring back a name which another file has renamed since, and the step.

    The call removed the only use of `helper` here, so renaming it in `lib.py` left no trace here.
    Only files beside this one, or named in it, are read, and only their first and last versions.
    """
    blobs, syntax = lineage.blobs, syntax_of(path)
    coming = b"\n".join(patch.wanted for patch in patches)
    since = [*lineage.between, *lineage.steps]
    if syntax in (Syntax.PROSE, Syntax.LINES) or not since or not coming.strip():
        return
    missing = {name for name in set(NAME.findall(coming)) if name not in data}
    for other in sorted({changed for step in since for changed in step.changes}) if missing else ():
        folder, name = paths.split(other)
        words = (name.partition(b".")[0], paths.split(folder)[1] or b"\0")
        is_related = folder == paths.split(path)[0] or any(w in data or w in coming for w in words)
        if other == path or syntax_of(other) is not syntax or not is_related:
            continue
        steps = [step for step in since if other in step.changes]
        whole = FileChange(other, other, steps[0].changes[other][0], steps[-1].changes[other][1])
        if not whole.before or not whole.after or not blobs.has_tokens(whole.before, whole.after):
            continue
        lost = missing & defined_names(blobs.data(whole.before))
        if lost and (lost := lost - defined_names(blobs.data(whole.after))):
            for old in lost & {rename.old for rename in correspondence(whole, [], blobs).renames}:
                after = ((step.id, blobs.data(step.changes[other][1])) for step in steps)
                step = next(id for id, text in after if old not in defined_names(text))
                yield from ((p, step) for p in patches if old in NAME.findall(p.wanted))
