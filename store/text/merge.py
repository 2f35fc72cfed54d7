"""Three-way merging of text."""

from collections.abc import Iterator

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
    if any(map(is_binary, (base, ours, theirs))):
        return None
    merged: list[bytes] = []
    for lines, conflict in _stretches(base, ours, theirs):
        if conflict is not None:
            return None
        merged += lines
    return b"".join(merged)


def first_conflict(base: bytes, ours: bytes, theirs: bytes) -> int | None:
    """The line of `ours`, from 1, at which the two sides first disagree. Binary data has none."""
    if any(map(is_binary, (base, ours, theirs))):
        return None
    return next((at + 1 for _, at in _stretches(base, ours, theirs) if at is not None), None)


def _stretches(base: bytes, ours: bytes, theirs: bytes) -> Iterator[tuple[list[bytes], int | None]]:
    """The merged lines, a stretch at a time. One that conflicts comes with its place in `ours`."""
    lines = split_lines(base)
    sides = (split_lines(ours), split_lines(theirs))
    changes = sorted(
        (hunk, side) for side in (0, 1) for hunk in hunks(lines, sides[side], by_indent=False)
    )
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
        texts = [sides[side][starts[side] : end + shifts[side]] for side in sorted(changed)]
        yield lines[done:start] + texts[-1], None if texts[0] == texts[-1] else starts[0]
        done = end
    yield lines[done:], None
