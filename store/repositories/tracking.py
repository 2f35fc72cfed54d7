"""Whether git has changed since the last snapshot. Only then is the code that reads it loaded."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterable

from agent_time_machine.store.model.entries import Change, Entry, Reason, is_folder, is_gap
from agent_time_machine.store.model.paths import split
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.repositories.known import GitLook, Known, Markers
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.scanning.scan import NOT_SCANNED
from agent_time_machine.store.workspace import Workspace

_LEFT_OUT = (Reason.EXCLUDED, Reason.REGENERABLE, Reason.WORKTREE)


def look_at_git(
    workspace: Workspace,
    rules: Rules,
    batch: Batch,
    trees: Trees,
    seen: Entry | None,
    changes: Collection[Change],
    *,
    reread: bool = False,
    thorough: bool = False,
    stop: Callable[[], bool] | None = None,
) -> GitLook:
    """`seen` is the workspace's root as it was just scanned, and `changes` what is new in it.

    A `thorough` look also finds a loose object that is gone, which any script may have deleted.
    """

    def is_left_out(marker: bytes) -> bool:
        if rules.is_excluded(b".git" if os.path.isabs(marker) else marker):
            return True
        entry = (
            trees.lookup(seen, marker) if marker != b".git" and not os.path.isabs(marker) else None
        )
        return entry is not None and entry.reason in _LEFT_OUT

    known = Known.load(workspace)
    markers = _markers(trees, changes if known else [Change(b"", NOT_SCANNED, seen)])
    if (top := rules.enclosing_checkout()) == rules.root:
        markers.made.add(b".git")
    # A removed worktree does not become part of the checkout that lies around its place.
    elif top is not None and not (known and b".git" in known.markers):
        markers.found.add(top + b"/.git")
    markers = Markers(*({m for m in some if not is_left_out(m)} for some in markers))
    is_same = known and known.markers >= markers.made | markers.found and not reread
    is_same = is_same and known and not any(map(rules.is_excluded, known.markers))
    if known and is_same and all(one.hold(thorough) for one in known.stamps.values()):
        return GitLook(known.state, known.state, folders=known.folders)
    if not (markers.made or markers.found or (known and known.markers)):
        return GitLook(known=None if known else Known(b"", frozenset(), {}))
    from agent_time_machine.store.repositories.rereading import Rereading

    with Rereading(workspace, rules, batch, known, time.time_ns(), stop) as reading:
        return reading.run(markers, is_left_out, trusts_stamps=not reread, thorough=thorough)


def _markers(trees: Trees, changes: Iterable[Change]) -> Markers:
    markers = Markers(set(), set())
    for path, before, after in changes:
        if is_gap(before) and is_folder(after):
            markers.found.update(
                one for one, gap in trees.gaps(after, path) if _is_marker(one, gap)
            )
        elif after and _is_marker(path, after):
            (markers.found if is_gap(before) else markers.made).add(path)
    return markers


def _is_marker(path: bytes, entry: Entry) -> bool:
    return entry.reason is Reason.VERSION_CONTROL and split(path)[1] == b".git"
