"""Which file is the same file, after a step that left two candidates.

`mv a old; cp other a` and `cp a old; edit a` both change `a` and put its content at `old`. After
the first, the file is at `old`. After the second it is still at `a`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.moves import LEAST_LIKENESS, Changes, likeness
from agent_time_machine.store.changes.names import declared, defined_names

# Below this share of its content, what stands at a path has nothing to do with what stood there.
_UNRELATED = 0.1
_NEARLY_ALL = 0.9


class Clues:
    """What is known of a step besides the content that it changed. This one knows nothing."""

    def may_move(self) -> bool:
        """False spares the step from being listed, as when it changed a single path."""
        return True

    def moved_to(self, path: bytes) -> Sequence[bytes]:
        """Where its command may have moved the path."""
        return ()

    def is_copied(self, source: bytes, destination: bytes) -> bool:
        """Whether its command says so."""
        return False

    def is_restore(self) -> bool:
        """An undo, a redo or a restore, which only brings back what was there before."""
        return False

    def ends_search(self) -> bool:
        """Going backwards: the step wrote its text itself, though an older one had the same."""
        return False

    def was_elsewhere(self, oid: Oid) -> bool:
        """Whether some file had this content before the step."""
        return False


class Whereabouts(NamedTuple):
    path: bytes
    # The file may as well be another one.
    is_doubtful: bool = False


def after_rewrite(path: bytes, changes: Changes, clues: Clues, blobs: Blobs) -> Whereabouts:
    """For a path that has content both before and after the step."""
    if not clues.may_move():
        return Whereabouts(path)
    before, after = changes[path]
    told = told_move(path, changes, clues)
    other = told or next((p for p in changes if changes[p][1] == before), None)
    if other is None or (not told and blobs.is_empty(before)):
        return Whereabouts(path)
    if is_replaced(path, changes) and (told or not blobs.is_empty(after)):
        return Whereabouts(other)
    # In `mv a a.bak; sed s/x/y/ a.bak > a`, the other one is a backup. With `ln -s`, it is not.
    if clues.is_copied(other, path) and blobs.is_unit(before) >= blobs.is_unit(after):
        return Whereabouts(path)
    is_copy = not blobs.is_empty(after) and clues.was_elsewhere(after)
    share = likeness(before, after, blobs)
    is_edit = (
        not is_copy and share >= LEAST_LIKENESS and _defines_the_same(path, before, after, blobs)
    )
    if told:
        return Whereabouts(path, is_doubtful=True) if is_edit else Whereabouts(other)
    if is_edit or (not is_copy and clues.is_copied(path, other)):
        return Whereabouts(path)
    # One line that was rewritten has nothing in common with itself either.
    if share < _UNRELATED and blobs.data(before).count(b"\n") > 2:
        return Whereabouts(other)
    return Whereabouts(path, is_doubtful=True)


def is_successor(path: bytes, went: Oid, came: Oid, blobs: Blobs) -> bool:
    """For two like files, of which one step made one and another step deleted the other."""
    if went == came or likeness(went, came, blobs) >= _NEARLY_ALL:
        return True
    old, new = declared(path, blobs.data(went)), declared(path, blobs.data(came))
    return 2 * len(old & new) > len(old)


def told_move(path: bytes, changes: Changes, clues: Clues) -> bytes | None:
    return next((to for to in clues.moved_to(path) if to in changes and changes[to][1]), None)


def is_replaced(path: bytes, changes: Changes) -> bool:
    """Whether the path got the content that another one lost, as in a swap or `mv b a`."""
    return any(changes[other][0] == changes[path][1] for other in changes)


def _defines_the_same(path: bytes, before: Oid, after: Oid, blobs: Blobs) -> bool:
    """Two small modules can be much alike, and differ in all that they define."""
    old, new = defined_names(path, blobs.data(before)), defined_names(path, blobs.data(after))
    return not old or not old.isdisjoint(new)
