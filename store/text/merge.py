"""Three-way merging of text."""

from __future__ import annotations

from agent_time_machine.store.text.lines import hunks, is_binary, split_lines


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the changes of both sides, or None if they cannot be combined.

    As in git, changes that overlap or touch conflict unless they are the same. Binary data
    merges only where there is nothing to combine.
    """
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    if is_binary(base) or is_binary(ours) or is_binary(theirs):
        return None
    lines = split_lines(base)
    sides = (split_lines(ours), split_lines(theirs))
    changes = sorted(
        (hunk, side) for side in (0, 1) for hunk in hunks(lines, sides[side], by_indent=False)
    )
    merged: list[bytes] = []
    shifts = [0, 0]  # how far each side's line numbers have drifted from the base's
    done = at = 0
    while at < len(changes):
        start = end = changes[at][0].old_start
        starts = [start + shift for shift in shifts]
        changed = set()
        while at < len(changes) and changes[at][0].old_start <= end:
            hunk, side = changes[at]
            end = max(end, hunk.old_end)
            shifts[side] = hunk.new_end - hunk.old_end
            changed.add(side)
            at += 1
        texts = [sides[side][starts[side] : end + shifts[side]] for side in changed]
        if texts[0] != texts[-1]:
            return None
        merged += lines[done:start] + texts[0]
        done = end
    return b"".join(merged + lines[done:])
