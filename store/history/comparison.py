"""What differs between two states, sorted by whether it can be shown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.history.patches import is_opaque
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import ROUTINE_GAPS, Change, Entry, alike, is_folder
from agent_time_machine.store.objects.trees import Trees, unlisted
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.workspace import Workspace


class Comparison(NamedTuple):
    # Files and links; and folders, where nothing in them says as much.
    changes: list[Change]
    # Paths that one side or both did not save, each with the entry that says why.
    gaps: list[tuple[bytes, Entry]]
    # Private paths that differ and are not shown, each with the reason.
    withheld: list[tuple[bytes, Private]]


def compare(
    workspace: Workspace,
    old: bytes,
    new: bytes,
    within: Sequence[bytes] = (),
    *,
    private: bool = False,
) -> Comparison:
    """With `private`, a person has asked for private content too."""
    found, trees, privacy = Comparison([], [], []), workspace.trees, Privacy(workspace)
    for change in _differences(trees, old, new, within):
        path, before, after = change
        if alike(before, after) and not (is_opaque(before) and path in within):
            if is_folder(before) and (rest := unlisted(before) or unlisted(after)):
                found.gaps.append((path, rest))
        elif hidden := next(filter(is_opaque, (after, before)), None):
            # A cache that appears is no news. One that went, or took a saved path's place, is.
            if hidden.reason not in ROUTINE_GAPS or before is not None or path in within:
                found.gaps.append((path, hidden))
        elif _is_implied(trees, change):
            continue
        elif why := privacy.withholds(change, asked=private):
            found.withheld.append((path, why))
        else:
            found.changes.append(change)
    return found


def _differences(trees: Trees, old: bytes, new: bytes, within: Sequence[bytes]) -> Iterator[Change]:
    old_root, new_root = trees.root(old), trees.root(new)
    named = set(within)
    for path in sorted(named) or [b""]:
        if named.isdisjoint(paths.parents(path)):
            before, after = trees.lookup(old_root, path), trees.lookup(new_root, path)
            if before == after and is_opaque(before):
                yield Change(path, before, after)  # Silence would say that it is unchanged.
            yield from trees.diff(before, after, path)


def _is_implied(trees: Trees, change: Change) -> bool:
    """A folder that came or went with its contents."""
    if change.before is not None and change.after is not None:
        return False
    return any(trees.children(change.before or change.after).values())
