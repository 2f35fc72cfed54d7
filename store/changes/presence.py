"""Whether some version of a file, which may be on no timeline, holds an edit already."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import carry
from agent_time_machine.store.changes.deltas import Delta, Hunk
from agent_time_machine.store.changes.lineage import InPlace, Lineage, Step
from agent_time_machine.store.changes.patches import touching
from agent_time_machine.store.changes.tokens import letters
from agent_time_machine.store.text.diffing import Span
from agent_time_machine.store.text.lines import split_lines

# Lines of one version, by their offsets.
_Lines = dict[int, bytes]
Value = TypeVar("Value")


def has_edit(oid: Oid, hunk: Hunk, versions: Sequence[Oid], blobs: Blobs) -> bool:
    """`versions` are the file's, from the hunk's own result on.

    It does if it has all that is left of the hunk's lines in one of them, or what took their
    place: after `x = 1` became `x = 2` and then `x = 3`, a version with `x = 3` holds both edits.
    """
    start, before = hunk.old_offset, hunk.file.before
    differing = touching(blobs.spans(before, oid), start, start + len(hunk.removed))
    removed, own = solid_lines(hunk.removed, start), solid_lines(hunk.added, hunk.offset)
    still_there = followed(removed, differing)
    # A diff may pair two functions that look alike, but a line that only this hunk has is sure.
    was, then, now, there = (_counted(o, blobs) for o in (before, versions[0], versions[-1], oid))
    telling = [line for line in own.values() if not was[line] and then[line] == 1 >= now[line]]
    if 2 * sum(line in there for line in telling) > len(telling):
        return True
    if not differing or (removed and len(still_there) == len(removed)):
        return False
    if not own:
        return not still_there and (bool(removed) or _has_blank_lines(oid, hunk, blobs))
    if any(now[line] and not there[line] for line in telling):
        return _has_it_adapted(oid, hunk, now, blobs)
    data = blobs.data(oid)
    gained = {line for _, _, c, d in differing for line in split_lines(data[c:d])}
    heirs: _Lines = {}
    for earlier, version in pairwise([versions[0], *versions]):
        if version is None or blobs.is_unit(version):
            break
        if earlier != version:
            spans, text = blobs.spans(earlier, version), blobs.data(version)
            taken = {span for at in (*own, *heirs) if (span := _span_over(at, spans))}
            own, heirs = followed(own, spans), followed(heirs, spans)
            for _, _, c, d in taken:
                heirs |= solid_lines(text[c:d], c)
        if gained.issuperset((own or heirs).values()) and (own or heirs):
            return True
    # Nothing is left of its lines, so only those that it removed can tell.
    return not own and bool(removed) and not still_there


def is_in_place(oid: Oid, hunk: Hunk, blobs: Blobs) -> bool:
    """Whether most of its lines stand where it wrote them, or its deletion's neighbours meet."""
    if oid is None or hunk.file.after is None or blobs.is_unit(oid):
        return False
    spans = blobs.spans(hunk.file.after, oid)
    if own := solid_lines(hunk.added, hunk.offset):
        return 2 * len(followed(own, spans)) >= len(own) and _has_more(oid, hunk, own, blobs)
    return not touching(spans, hunk.offset, hunk.offset + len(hunk.added))


def _has_more(oid: Oid, hunk: Hunk, own: _Lines, blobs: Blobs) -> bool:
    """A diff may pair its lines with look-alikes that were there before it."""
    was, there = _counted(hunk.file.before, blobs), _counted(oid, blobs)
    then = _counted(hunk.file.after, blobs)
    new = [line for line in own.values() if then[line] > was[line] and letters(line)]
    return not new or any(there[line] > was[line] for line in new)


def _has_it_adapted(oid: Oid, hunk: Hunk, today: Counter[bytes], blobs: Blobs) -> bool:
    """A rebase gave its lines the layout and the names of that version, so only that has them."""
    path = hunk.file.path
    undo = hunk._replace(file=hunk.file._replace(old_path=path)).inverse()
    step = Step(None, {path: (hunk.file.after, oid)}, InPlace())
    found = carry(Delta((undo,)), Lineage([step], blobs)).clean
    return any(line not in today for one in found for line in solid_lines(one.today, 0).values())


def _counted(oid: Oid, blobs: Blobs) -> Counter[bytes]:
    return Counter(() if blobs.is_unit(oid) else blobs.text(b"", oid).lines)


def _has_blank_lines(oid: Oid, hunk: Hunk, blobs: Blobs) -> bool:
    return not touching(
        blobs.spans(hunk.file.after, oid), hunk.offset, hunk.offset + len(hunk.added)
    )


def solid_lines(text: bytes, offset: int) -> _Lines:
    """Those that are not blank."""
    found = {}
    for line in split_lines(text):
        if line.strip():
            found[offset] = line
        offset += len(line)
    return found


def followed(lines: dict[int, Value], spans: Sequence[Span]) -> dict[int, Value]:
    """Those that the spans leave, at their new offsets."""
    found = {}
    for at, line in lines.items():
        above = _last_from(at, spans)
        if above is None or above.old_end <= at:
            found[at + (above.new_end - above.old_end if above else 0)] = line
    return found


def _span_over(at: int, spans: Sequence[Span]) -> Span | None:
    above = _last_from(at, spans)
    return above if above and at < above.old_end else None


def _last_from(at: int, spans: Sequence[Span]) -> Span | None:
    number = bisect_right(spans, at, key=attrgetter("old_start"))
    return spans[number - 1] if number else None
