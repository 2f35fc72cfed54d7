"""How much of a suspect's snapshot has to go: the hunks that explain the failure, and no more than
the code needs to stay whole without them."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from agent_time_machine.store import changes
from agent_time_machine.store.changes import Action
from agent_time_machine.store.changes.names import declared, imported
from agent_time_machine.store.changes.tokens import NAME
from agent_time_machine.store.finding.dependencies import with_their_locks
from agent_time_machine.store.finding.evidence import EditScorer
from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.finding.suspects import Ranking, Suspect
from agent_time_machine.store.finding.taking_out import TakingOut, paths_of
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.paths import decode_path, encode_path, parents, within
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.syntax.source import Source
from agent_time_machine.store.text.lines import Hunk
from agent_time_machine.store.workspace import Workspace

# A hunk with this part of the best one's score is suspected too.
_NEARLY_AS_LIKELY = 0.4
_MOST_SCORED = 60
# Rust's, CommonJS's, and one line of Go's list.
_IMPORT = re.compile(rb'\s*+(?:use |.*\brequire\(|(?:\w++ )?"[\w./-]++"\s*+$)')


class Selection(NamedTuple):
    paths: list[bytes]
    # The ids of hunks in those files that stay.
    kept: list[str]


def select(workspace: Workspace, today: bytes, ranking: Ranking) -> Selection:
    """Of the first suspect."""
    scene, suspect = ranking.scene, ranking.suspects[0]
    taking = TakingOut(workspace, today, suspect.snapshot)
    whole = {*_whole_files(workspace, suspect)}
    own = {suspect.edit.path, suspect.edit.old_path}
    spans = _suspected(scene, ranking.judge, suspect)
    going = {
        hunk.id
        for hunk in taking.hunks
        if hunk.path in whole or (hunk.path in own and (not spans or _meets(hunk, spans)))
    }
    if own.isdisjoint(hunk.path for hunk in taking.hunks if hunk.id in going):
        going |= {hunk.id for hunk in taking.hunks if hunk.path in own}
    while going and len(going) < len(taking.hunks):
        chosen = [hunk for hunk in taking.hunks if hunk.id in going]
        staying = [hunk for hunk in taking.hunks if hunk.id not in going]
        more = taking.needed_by(going) | {*_on_the_same_headings(chosen, staying)}
        if not (more := more - going or {*_imports_left_unused(scene, chosen, staying)}):
            break
        going |= more
    paths = {*own, *whole, *paths_of([piece for piece in taking.pieces if piece.hunk in going])}
    kept = (hunk.id for hunk in taking.hunks if hunk.path in paths and hunk.id not in going)
    return Selection(sorted(paths), sorted(kept))


def _suspected(scene: FailureContext, judge: EditScorer, suspect: Suspect) -> list[Hunk]:
    """Empty if the whole file is. Hunks in one function rest on each other, and go as one."""
    edit = suspect.edit
    if suspect.evidence.hunk is None or not (edit.before and edit.after):
        return []
    old, new = (scene.files.version(suspect.path, oid) for oid in (edit.before, edit.after))
    groups: dict[object, list[Hunk]] = {}
    for hunk in edit.hunks:
        groups.setdefault(_function_of(old, new, hunk) or hunk, []).append(hunk)
    scores = [
        (judge.edit(edit._replace(hunks=tuple(group)), suspect.path).score, group)
        for number, group in enumerate(groups.values())
        if number < _MOST_SCORED or suspect.evidence.hunk in group
    ]
    least = max(score for score, _ in scores) * _NEARLY_AS_LIKELY
    likely = [group for score, group in scores if score >= least or suspect.evidence.hunk in group]
    # Later work may have begun to use a new import or function, which does nothing by itself.
    acting = [
        group
        for group in likely
        if (suspect.evidence.direct and suspect.evidence.hunk in group)
        or not all(_only_offers(old, new, hunk) for hunk in group)
    ]
    return [hunk for group in acting or likely for hunk in group]


def _only_offers(old: Source, new: Source, hunk: Hunk) -> bool:
    was = b"\n".join(old.lines[hunk.old_start : hunk.old_end])
    became = b"\n".join(new.lines[hunk.new_start : hunk.new_end])
    path = encode_path(new.path)
    if not was.strip() and declared(path, became) and not became.lstrip(b"\n")[:1].isspace():
        return True
    return _imported(path, was) < _imported(path, became)


def _function_of(old: Source, new: Source, hunk: Hunk) -> tuple[str, ...]:
    """The names that lead to the outermost function around it."""
    source, line = (new, hunk.new_start) if hunk.new_end > hunk.new_start else (old, hunk.old_start)
    around = [source.around(line)]
    while around[0].parent:
        around.insert(0, around[0].parent)
    depth = next((n for n, each in enumerate(around, 1) if each.kind in ("function", "test")), 0)
    return tuple(each.name for each in around[:depth])


def _meets(hunk: changes.Hunk, spans: Sequence[Hunk]) -> bool:
    """The two come from different diffs, which may cut an edit a line apart."""
    start = hunk.line - 1
    end = start + len(hunk.added.splitlines())
    near = (start <= span.new_end and span.new_start <= end for span in spans)
    return hunk.action is Action.EDIT and any(near)


def _on_the_same_headings(
    going: Sequence[changes.Hunk], staying: Sequence[changes.Hunk]
) -> Iterator[str]:
    """A function whose heading changed goes back with the calls that changed, and they with it."""

    @cache
    def redeclared(hunk: changes.Hunk) -> set[bytes]:
        return declared(hunk.path, hunk.removed) & declared(hunk.path, hunk.added)

    def used(hunk: changes.Hunk) -> set[bytes]:
        is_code = Source(decode_path(hunk.path), []).is_code
        return {*NAME.findall(hunk.removed)} & {*NAME.findall(hunk.added)} if is_code else set()

    headings = {name for hunk in going for name in redeclared(hunk)}
    uses = {name for hunk in going for name in used(hunk) - redeclared(hunk)}
    for hunk in staying:
        if headings & (used(hunk) - redeclared(hunk)) or uses & redeclared(hunk):
            yield hunk.id


def _imports_left_unused(
    scene: FailureContext, going: Sequence[changes.Hunk], staying: Sequence[changes.Hunk]
) -> Iterator[str]:
    """Go refuses an unused import, and so do most linters."""
    for hunk in staying:
        beside = [each for each in going if each.path == hunk.path]
        if not beside or hunk.action is not Action.EDIT:
            continue
        lost = NAME.findall(b" ".join(each.added for each in beside))
        back = {*NAME.findall(b" ".join(each.removed for each in beside))}
        names = (_imported(hunk.path, hunk.added) - _imported(hunk.path, hunk.removed)) & {
            *lost
        } - back
        today = NAME.findall(scene.files.source(decode_path(hunk.path)).text.encode())
        own = [*lost, *NAME.findall(hunk.added)]
        if names and all(today.count(name) <= own.count(name) for name in names):
            yield hunk.id


def _imported(path: bytes, text: bytes) -> set[bytes]:
    lines = (line for line in text.splitlines() if _IMPORT.match(line))
    return imported(path, text) | {name for line in lines for name in NAME.findall(line)}


def _whole_files(workspace: Workspace, suspect: Suspect) -> Iterator[bytes]:
    edit = suspect.edit
    # A folder that was deleted or moved comes back whole: an empty __init__.py defines nothing.
    after = workspace.trees.root(suspect.snapshot.after)
    gone = {up for up in parents(edit.old_path) if workspace.trees.lookup(after, up) is None}
    # Nothing says which of many deleted data files is the one that is missed.
    is_data = not (edit.after or suspect.evidence.direct or Source(suspect.path, []).is_code)
    with Index(workspace) as index:
        own = SnapshotQuery(before_seq=suspect.snapshot.seq + 1)
        ((_, parts),) = index.read(workspace.snapshots.outlines(own, 1))
        edits = [each for part in parts for each in part.edits()]
    kind = os.path.splitext(edit.path)[1]
    if edit.path in (locked := with_their_locks(each.path for each in edits)):
        yield from (each.path for each in edits if each.path in locked)
    for each in edits:
        is_alike = is_data and not each.after and os.path.splitext(each.path)[1] == kind
        if is_alike or (gone and within(each.old_path, gone)):
            yield from (each.path, each.old_path)
