"""Moves of what is not saved under one of its two names, such as `mv .git .git.bak`.

They look like new files, and to delete those would delete the only copy. There is no content to
compare, so the command and the names have to tell. Such a move goes back by a rename on disk.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.history.transfers import Transfers
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import ROUTINE_GAPS, Entry, Reason, is_folder, is_gap
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.objects.trees import unlisted
from agent_time_machine.store.plans.draft import Draft
from agent_time_machine.store.plans.parts import Part
from agent_time_machine.store.privacy.recorded_commands import targets_of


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
        for old, new in _guessed(draft, part):
            if not paths.within(old, told) and old not in made and new not in told.values():
                moves.setdefault(new, UnsavedMove((old, new), (part,), is_certain=False))
        made.update(change.path for change in part.changes if change.before is None)
    return [*moves.values()]


def moved_entry(draft: Draft, part: Part, path: bytes) -> Entry | None:
    """What stood at a source. In a folder that is not saved, no snapshot has seen it go."""
    lookup = draft.trees.lookup
    return lookup(part.before, path) or unlisted(lookup(part.before, paths.split(path)[0]))


def _went(part: Part) -> dict[bytes, Entry]:
    """A folder of which only some names are known counts as not saved."""
    gone = (c for c in part.changes if c.after is None or c.name == "deleted")
    return {c.path: gap for c in gone if (gap := unlisted(c.before))}


def _told(draft: Draft, part: Part, followed: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The old path may be in use again, as after `mv .git .git.bak && git init`."""
    workspace, lookup = draft.tracker.workspace, draft.trees.lookup
    transfers, found = Transfers(workspace, part.snapshot), set[bytes]()
    if not transfers.moves:
        return
    came, went = {change.path for change in part.changes if change.before is None}, _went(part)
    # That a `.git` or a cache appeared is no change of a snapshot's: both its states have it.
    previous = workspace.snapshots.before(part.snapshot.seq)
    earlier = draft.trees.root(previous.after) if previous else part.before
    # A finished plan lists only the moves that it made.
    is_checked = bool(part.snapshot.plan) and not part.snapshot.interrupted

    def has_come(path: bytes) -> bool:
        is_listed = is_folder(lookup(part.after, paths.split(path)[0]))
        is_unsaved = is_listed and is_gap(lookup(part.after, path))
        return path in came or (is_unsaved and (is_checked or lookup(earlier, path) is None))

    for old in sorted({*followed, *went, *(source for source, _ in transfers.moves)}):
        before = moved_entry(draft, part, old)
        arrivals = [*filter(has_come, transfers.moved_to(old))]
        # What the store cannot bring back is looked for in folders that are not saved, too.
        if not arrivals and (part.snapshot.plan or old in went):
            arrivals = _out_of_sight(draft, part, transfers.moved_to(old))
        if before is None or not arrivals or paths.within(old, found):
            continue
        new = transfers.likeliest(arrivals)
        # What was saved under its old name, and is gone under both, comes back from the store.
        is_there = draft.now(new) or draft.now(old)
        if old in followed or unlisted(before) or (is_there and is_gap(lookup(part.after, new))):
            found.add(old)
            yield old, new


def is_back(draft: Draft, move: UnsavedMove) -> bool:
    """Whether a later command, or an undo that was cut short, gave it its old name again."""
    workspace, old, new = draft.tracker.workspace, move.names[0], move.names[-1]
    query = SnapshotQuery(move.parts[-1].snapshot.seq, changed=Changed(exactly=[new]))
    last = workspace.snapshots.newest(query)
    return last is not None and old in Transfers(workspace, last).moved_to(new)


def copies_left(draft: Draft, part: Part) -> Iterator[bytes]:
    """After `mv src dist/`, `src` comes back from the store, and `dist/src` stays as it is."""
    if gone := {change.path for change in part.changes if change.after is None}:
        transfers = Transfers(draft.tracker.workspace, part.snapshot)
        for old in gone.intersection(source for source, _ in transfers.moves):
            yield from _out_of_sight(draft, part, transfers.moved_to(old))


def made_anew(draft: Draft, part: Part) -> Iterator[bytes]:
    """After `rm -rf node_modules && npm ci`, both states have the same gap, and show no loss."""
    call = part.snapshot.call
    for path in call.named if call and call.command else ():
        sides = (unlisted(draft.trees.lookup(root, path)) for root in (part.before, part.after))
        if call and all(side and side.reason is Reason.REGENERABLE for side in sides):
            from agent_time_machine.store.shell.losses import How

            losses = targets_of(draft.tracker.workspace, call).losses
            removed = {os.path.normpath(one.path) for one in losses if one.how is How.REMOVED}
            if os.fsdecode(draft.tracker.rules.absolute(path)) in removed:
                yield path


def is_empty_folder(draft: Draft, path: bytes) -> bool:
    try:
        return not os.listdir(draft.tracker.rules.absolute(path))
    except OSError:
        return False


def _out_of_sight(draft: Draft, part: Part, places: Sequence[bytes]) -> list[bytes]:
    """Those that are on disk, inside a folder that is not saved."""
    return [
        path
        for path in places
        if unlisted(draft.trees.lookup(part.after, paths.split(path)[0]))
        and unlisted(draft.trees.lookup(part.after, path))
        and os.path.lexists(draft.tracker.rules.absolute(path))
    ]


def _guessed(draft: Draft, part: Part) -> Iterator[tuple[bytes, bytes]]:
    if not (went := _went(part)):
        return
    came = {c.path: c.after for c in part.changes if c.before is None and not is_gap(c.after)}
    files = [path for path, entry in came.items() if not is_folder(entry)]
    outermost = [path for path in came if paths.split(path)[0] not in came]
    transfers, call = Transfers(draft.tracker.workspace, part.snapshot), part.snapshot.call
    named = set(call.named if call else ())
    unnamed = [path for path in outermost if is_folder(came[path]) and path not in named]
    for old, gap in went.items():
        if is_credential(old) and len(files) == 1:
            yield old, files[0]
        elif not draft.force:
            name = paths.split(old)[1]
            yield from ((old, path) for path in outermost if paths.split(path)[1].startswith(name))
            yield from ((old, path) for path in came if transfers.is_copied(old, path))
            # A script may have renamed it. What can be made again, a build has rather removed.
            is_precious = gap.reason not in ROUTINE_GAPS or gap.reason is Reason.VERSION_CONTROL
            if transfers.has_unknown_move or (is_precious and not paths.within(old, named)):
                yield from ((old, path) for path in unnamed)
