"""Moves of what is not saved under one of its two names, such as `mv .git .git.bak`.

They look like new files, and to delete those would delete the only copy. There is no content to
compare, so the command and the names have to tell. Such a move goes back by a rename on disk.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.history.transfers import Transfers
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import is_folder, is_gap
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.plans.draft import Draft
from agent_time_machine.store.plans.parts import Part


class UnsavedMove(NamedTuple):
    # Oldest first. There are more than two after `mv .git a`, then `mv a b`.
    names: tuple[bytes, ...]
    # The snapshot that gave it each name but the first.
    parts: tuple[Part, ...]
    # The command says so. Otherwise it is a guess, good enough only to keep the new path.
    is_certain: bool


def unsaved_moves(draft: Draft, parts: Sequence[Part]) -> list[UnsavedMove]:
    """`parts` are oldest first. With `force`, no guess is made but for a credential."""
    moves: dict[bytes, UnsavedMove] = {}
    # What the work itself made is no loss.
    made: set[bytes] = set()
    for part in parts:
        told = dict(_told(draft, part, [*moves]))
        for old, new in told.items():
            if earlier := moves.pop(old, None):
                moves[new] = earlier._replace(
                    names=(*earlier.names, new), parts=(*earlier.parts, part)
                )
            elif old not in made:
                moves[new] = UnsavedMove((old, new), (part,), not is_credential(old))
        for old, new in _guessed(part, draft.force):
            if old not in told and old not in made:
                moves.setdefault(new, UnsavedMove((old, new), (part,), is_certain=False))
        made.update(change.path for change in part.changes)
    return [*moves.values()]


def _went(part: Part) -> list[bytes]:
    return [c.path for c in part.changes if is_gap(c.before) and c.name == "deleted"]


def _told(draft: Draft, part: Part, followed: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The old path may be in use again, as after `mv .git .git.bak && git init`."""
    workspace, lookup = draft.tracker.workspace, draft.trees.lookup
    transfers, found = Transfers(workspace, part.snapshot), set[bytes]()
    if not transfers.moves:
        return
    came = {change.path for change in part.changes if change.before is None}
    # That a `.git` or a cache appeared is no change of a snapshot's: both its states have it.
    previous = workspace.snapshots.before(part.snapshot.seq)
    earlier = draft.trees.root(previous.after) if previous else part.before

    def has_come(path: bytes) -> bool:
        is_listed = is_folder(lookup(part.after, paths.split(path)[0]))
        is_unsaved = is_listed and is_gap(lookup(part.after, path))
        return path in came or (is_unsaved and lookup(earlier, path) is None)

    for old in sorted({*followed, *_went(part), *(source for source, _ in transfers.moves)}):
        before = lookup(part.before, old)
        arrivals = [*filter(has_come, transfers.moved_to(old))]
        if before is None or not arrivals or paths.within(old, found):
            continue
        new = transfers.likeliest(arrivals)
        # What was saved under its old name, and is gone under both, comes back from the store.
        is_there = draft.now(new) or draft.now(old)
        if old in followed or is_gap(before) or (is_there and is_gap(lookup(part.after, new))):
            found.add(old)
            yield old, new


def _guessed(part: Part, force: bool) -> Iterator[tuple[bytes, bytes]]:
    if not (went := _went(part)):
        return
    came = {c.path: c.after for c in part.changes if c.before is None and not is_gap(c.after)}
    files = [path for path, entry in came.items() if not is_folder(entry)]
    outermost = [path for path in came if paths.split(path)[0] not in came]
    for old in went:
        if is_credential(old) and len(files) == 1:
            yield old, files[0]
        elif not force:
            name = paths.split(old)[1]
            yield from ((old, path) for path in outermost if paths.split(path)[1].startswith(name))
