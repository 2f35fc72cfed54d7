"""Carries the patches of one file across one later step."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise

from agent_time_machine.store.changes.correspondence import Correspondence, correspondence
from agent_time_machine.store.changes.entangling import is_relied_on, is_set_again
from agent_time_machine.store.changes.lineage import Leg, Lineage
from agent_time_machine.store.changes.moves import FileChange, moved_blocks
from agent_time_machine.store.changes.names import (
    bound,
    bound_in,
    declared,
    defined_names,
    imported,
)
from agent_time_machine.store.changes.patches import (
    ConflictKind,
    Patch,
    overlapping,
    shifted,
    touching,
    widened,
)
from agent_time_machine.store.changes.placing import Placing, shape
from agent_time_machine.store.changes.renames import is_redefined, replaced_words
from agent_time_machine.store.changes.renaming import governing, with_new_names
from agent_time_machine.store.changes.restyling import restyled
from agent_time_machine.store.changes.tokens import NAME, Syntax, syntax_of, width
from agent_time_machine.store.text.diffing import Span, line_start, with_neighbours
from agent_time_machine.store.text.lines import split_lines

# How far from a patch a line may be that shows where its block went.
_NEAR_BYTES = 2000
_TOP_LEVEL = re.compile(rb"^\w", re.MULTILINE)


class Crossing:
    def __init__(self, leg: Leg, lineage: Lineage) -> None:
        self._leg, self._lineage, self._blobs = leg, lineage, lineage.blobs
        self._change = change = leg.change
        self._step = lineage.steps[leg.at].id
        self._old, self._new = self._blobs.data(change.before), self._blobs.data(change.after)
        self._has_tokens = self._blobs.has_tokens(change.before, change.after)
        self._spans = self._blobs.spans(change.before, change.after)
        self._replaced = lineage.replaced(change)
        # The changes that patches end in, and the step after which each goes on.
        self.targets = {change: leg.until}
        self._left: set[str] = set()
        self._patches: Sequence[Patch] = ()

    def carry(self, patches: Sequence[Patch]) -> Iterator[tuple[FileChange, Patch]]:
        """Live patches, gone ones and conflicts are never joined with one another."""
        self._patches = patches
        disputed = [patch for patch in patches if patch.conflict]
        for is_gone in (False, True):
            if some := [p for p in patches if p.is_gone == is_gone and not p.conflict]:
                yield from self._carry(some)
        for patch, _ in self._grown(disputed, self._spans):
            now = self._new[patch.start : patch.end]
            is_new = self._changes(now, patch, disputed)
            if is_new and now == patch.wanted and patch.conflict is not ConflictKind.MOVED:
                patch = patch.applied_by(self._step)
            elif is_new and now == patch.base:
                patch = patch._replace(conflict=None, caused_by=None)
            yield self._change, patch

    def _changes(self, now: bytes, patch: Patch, before: list[Patch]) -> bool:
        """A step that changes nothing at a conflict's place does not settle it."""
        return not any(p.ids == patch.ids and self._old[p.start : p.end] == now for p in before)

    def _carry(self, patches: list[Patch]) -> Iterator[tuple[FileChange, Patch]]:
        near, hard = [], []
        for patch in patches:
            if self._is_disturbed(patch):
                near.append(patch)
            elif self._may_be_affected(patch):
                hard.append(patch)
            else:
                yield self._change, shifted(patch, self._spans)
        if not near and not hard:
            return
        if self._has_tokens:
            lines = {line.strip() for patch in near for line in self._lines_near(patch)}
            self.targets |= self._lineage.arrivals(self._leg, lines)
        for grown, parts in self._grown(near, self._spans):
            if self._new[grown.start : grown.end] != grown.wanted:
                hard += parts
            elif self._has_tokens and any(map(self._has_left, parts)):
                hard += parts
                self._left.update(grown.ids)
            else:
                yield self._change, grown.applied_by(self._step)
        failed = hard
        if hard and self._has_tokens:
            failed = []
            for patch, _ in widened(hard, self._old, self._placing.extent):
                target, placed = self._place(patch)
                if placed.conflict:
                    failed.append(placed)
                else:
                    yield target, placed
        spans = self._fine_spans() if failed and self._has_tokens else self._spans
        for patch, _ in self._grown(failed, spans):
            if patch.is_gone:
                # It stays gone, and there is nothing more to watch for.
                yield self._change, patch._replace(conflict=ConflictKind.EDITED)
            else:
                kind = ConflictKind.EDITED if self._change.after else ConflictKind.DELETED
                kind = patch.conflict if patch.conflict not in (None, ConflictKind.EDITED) else kind
                yield self._change, patch._replace(conflict=kind, caused_by=self._step)

    def _is_disturbed(self, patch: Patch) -> bool:
        """By a change to its lines or to the nearest others, unless that keeps their shape."""
        old, start, end = self._old, patch.start, patch.end
        if self._change.after is None:
            return True
        if not self._has_tokens:
            return bool(touching(self._spans, start, end))
        above, below = with_neighbours(old, start, end)
        # What is added beyond a neighbour does not count.
        start, end = above + bool(old[above:start].strip()), below - bool(old[end:below].strip())
        return any(
            (span.old_start < patch.end and span.old_end > patch.start)
            or not self._is_plain(span)
            or self._heads(span, patch)
            for span in touching(self._spans, start, end)
        )

    def _heads(self, span: Span, patch: Patch) -> bool:
        """Whether the changed line is the one above, under which the wanted text is indented."""
        is_above = span.old_end == patch.start and bool(patch.wanted.strip())
        return is_above and width(self._old[slice(*span[:2])]) < width(patch.wanted)

    def _is_plain(self, span: Span) -> bool:
        """One line gave way to one that starts and ends as it did."""
        was, now = self._old[slice(*span[:2])], self._new[slice(*span[2:])]
        is_one = was.count(b"\n") == now.count(b"\n") == 1 and was[-1] == now[-1] == 10
        ends = [
            (line.split()[:1], line.endswith(b"\r\n"), line[-2:] in (b";\n", b" \n"))
            for line in (was, now)
        ]
        return is_one and shape(was) == shape(now) and ends[0] == ends[1]

    def _may_be_affected(self, patch: Patch) -> bool:
        return self._has_tokens and (
            (len(self._spans) > 1 and self._has_moves)
            or bool(self._replaced and not self._replaced.isdisjoint(NAME.findall(patch.wanted)))
            or self._needs_lost_binding(patch, _coming(patch))
            or self._is_entangled(patch)
        )

    def _is_entangled(self, patch: Patch) -> bool:
        near = touching(self._spans, patch.start, patch.end)
        if not near or patch.is_gone or syntax_of(self._change.path) is Syntax.PROSE:
            return False
        in_block = touching(self._spans, *self._block(patch))
        return is_set_again(self._change.path, patch, *self._texts(near)) or is_relied_on(
            self._change.path, patch, *self._texts(in_block)
        )

    def _texts(self, spans: Sequence[Span]) -> tuple[bytes, bytes]:
        """All that they removed, and all that they added."""
        removed = b"".join(self._old[a:b] for a, b, _, _ in spans)
        return removed, b"".join(self._new[c:d] for _, _, c, d in spans)

    def _needs_lost_binding(self, patch: Patch, words: set[bytes]) -> bool:
        """The step rewrote the definition of a name that comes back: `n` is `self.n` now."""
        is_code = syntax_of(self._change.path) is not Syntax.PROSE
        for a, b, c, d in self._spans if words and is_code else ():
            removed = self._old[a:b]
            is_beside = a <= patch.end and patch.start <= b
            if (c == d and not is_beside) or words.isdisjoint(NAME.findall(removed)):
                continue
            start, end = self._block(patch)
            lost = (
                words & bound_in(self._change.path, removed)
                if start <= a < end or not width(removed)
                else ()
            )
            if any(self._is_unbound(name, patch, removed, self._new[c:d]) for name in lost):
                return True
        return False

    def _is_unbound(self, name: bytes, patch: Patch, removed: bytes, added: bytes) -> bool:
        # After `from time import time`, the name is no longer the module.
        if b"from %s import %s" % (name, name) in added and b"from " not in removed:
            return True
        as_it_was = rb"\.%s\b" if b"." + name in removed else rb"(?<![\w.])%s\b(?! as )"
        start, end = self._block(patch)
        [(now, _)] = self._grown([patch._replace(start=start, end=end)], self._spans)
        lines = split_lines(self._new[now.start : now.end])
        return not (
            re.search(as_it_was % name, added)
            or any(name in bound(line) for line in lines if re.search(as_it_was % name, line))
            or name
            in bound_in(self._change.path, patch.wanted)
            | defined_names(self._change.path, self._new)
        )

    def _block(self, patch: Patch) -> tuple[int, int]:
        """From the line at the margin above it to the next."""
        start = max((at for at in self._margin if at < patch.start), default=0)
        return start, min((at for at in self._margin if at >= patch.end), default=len(self._old))

    @cached_property
    def _margin(self) -> list[int]:
        return [match.start() for match in _TOP_LEVEL.finditer(self._old)]

    @cached_property
    def _has_moves(self) -> bool:
        return bool(moved_blocks(self._change, [self._change], self._blobs))

    @cached_property
    def _found(self) -> Correspondence:
        starts = self._blobs.text(self._change.path, self._change.before).offsets

        def is_others(line: int) -> bool:
            return not any(patch.start <= starts[line] < patch.end for patch in self._patches)

        def elsewhere(old: bytes, new: bytes) -> bool:
            texts = (
                (c.path, *map(self._blobs.data, c[2:])) for c in self._lineage.nearby(self._leg)
            )
            matters = any(old in patch.base or old in patch.wanted for patch in self._patches)
            return matters and any(is_redefined(old, new, *each) for each in texts)

        return correspondence(self._change, list(self.targets), self._blobs, is_others, elsewhere)

    @cached_property
    def _words(self) -> tuple[Counter[bytes], Counter[bytes]]:
        return Counter(NAME.findall(self._old)), Counter(NAME.findall(self._new))

    @cached_property
    def _placing(self) -> Placing:
        return Placing(self._change, self._found, self._blobs)

    def _lines_near(self, patch: Patch) -> list[bytes]:
        start = line_start(self._old, max(patch.start - _NEAR_BYTES, 0))
        return split_lines(self._old[start : patch.end + _NEAR_BYTES])

    def _has_left(self, patch: Patch) -> bool:
        """What looks as wanted here may be a look-alike, in place of lines that went elsewhere."""
        may_be_block = len(self.targets) > 1 or len(self._spans) > 1
        is_block = may_be_block and self._placing.moved_to(patch) is not None
        # `from os import sep` went, which alone had `sep`, and another import has it now.
        own, (were, are) = Counter(NAME.findall(patch.base)), self._words
        work = Counter(word for one in self._patches for word in NAME.findall(one.base))
        only_here = {w for w in own if work[w] == were[w] and are[w] > work[w] - own[w]}
        is_merged = bool(only_here.difference(NAME.findall(patch.wanted)))
        return is_block or is_merged or self._lineage.has_turned_up(self._leg, patch.base)

    def _place(self, patch: Patch) -> tuple[FileChange, Patch]:
        placing, change = self._placing, self._change
        lines, is_moved = placing.lines(patch), placing.moved_to(patch) is not None
        renames = governing(patch, placing.old, lines, self._found.renames)
        wanted = with_new_names(patch, placing.old, lines, renames)
        # No rename speaks for these, and yet the step may have done away with one.
        coming = _coming(patch).difference(rename.old for rename in renames)
        is_stale = self._is_stale_where_moved if is_moved else self._is_extinct
        if (
            wanted is None
            or any(is_stale(word, patch) for word in coming)
            or (not is_moved and self._needs_lost_binding(patch, coming))
        ):
            return change, patch._replace(conflict=ConflictKind.RENAMED)
        named = patch._replace(wanted=wanted)
        if is_moved and self._has_moved_alone(patch):
            if self._may_be_look_alike(patch):
                return change, named._replace(conflict=ConflictKind.MOVED)
            is_restore = self._lineage.steps[self._leg.at].clues.is_restore()
            named = named._replace(moved_by=None if is_restore else self._step)
        if not is_moved and self._is_entangled(patch):
            return change, named._replace(conflict=ConflictKind.EDITED)
        if not is_moved and not self._is_disturbed(patch):
            return change, shifted(named, self._spans)
        if place := placing.place(named):
            new = self._blobs.text(place.target.path, place.target.after)
            if placed := restyled(named, placing.old, lines, new, place):
                return place.target, placed
        elif change.after and not (
            is_moved or patch.base.strip() or touching(self._spans, patch.start, patch.end)
        ):
            return change, shifted(named, self._spans)
        is_moved = is_moved or not self._left.isdisjoint(patch.ids)
        kind = ConflictKind.MOVED if is_moved else ConflictKind.EDITED
        return change, named._replace(conflict=kind)

    def _has_moved_alone(self, patch: Patch) -> bool:
        target, lines = self._placing.moved_to(patch), self._placing.lines(patch)
        matches = self._found.matches.items()
        return all(at in lines for at, m in matches if m.is_moved and m.target == target)

    def _may_be_look_alike(self, patch: Patch) -> bool:
        """Another step wrote its lines elsewhere, and they have no heading to be known by.

        Two calls may well add the same check to two functions.
        """
        target = self._placing.moved_to(patch)
        if (
            target is None
            or self.targets[target] == self._leg.until
            or declared(self._change.path, patch.base)
        ):
            return False
        return not (self._placing.old.syntax is Syntax.PROSE and b"# " in patch.base)

    def _lacks_where_moved(self, word: bytes, target: FileChange) -> bool:
        """The word is imported or defined here, and the block took along all else that it needs."""
        there = set(NAME.findall(self._blobs.data(target.after)))
        if target.path == self._change.path or word in there:
            return False
        coming = b"".join(patch.wanted for patch in self._patches)
        here = imported(self._change.path, self._old) | defined_names(self._change.path, self._old)
        has = bound_in(target.path, self._blobs.data(target.after))
        return word in imported(self._change.path, coming) or (word in here and here & there <= has)

    def _is_stale_where_moved(self, word: bytes, patch: Patch) -> bool:
        """The patch's block went without the word, which gave way to another as it went."""
        target = self._placing.moved_to(patch)
        is_code = self._placing.old.syntax not in (Syntax.PROSE, Syntax.LINES)
        is_own = word in bound_in(self._change.path, patch.wanted)
        if target and is_code and not is_own and self._lacks_where_moved(word, target):
            return True
        if target is None or re.search(rb"\b%s\b" % word, self._blobs.data(target.after)):
            return False
        edits = (self._blobs.edits(c.before, c.after).values() for c in {self._change, target})
        return word in self._words[0] and word in replaced_words(chain(*edits))

    def _is_extinct(self, word: bytes, patch: Patch) -> bool:
        """It was replaced all over the file or the patch's block, in a way we cannot repeat."""
        if word not in self._replaced:
            return False
        if word not in self._words[1] and word in defined_names(
            self._change.path, self._old
        ) - bound_in(self._change.path, patch.wanted):
            return True
        start, end = self._block(patch)
        for around in (
            patch._replace(start=start, end=end),
            Patch((), 0, len(self._old), b"", b""),
        ):
            [(now, _)] = self._grown([around], self._spans)
            was = NAME.findall(self._old[around.start : around.end])
            if was.count(word) > 1 and word not in NAME.findall(self._new[now.start : now.end]):
                return True
        return False

    def _grown(
        self, patches: list[Patch], spans: list[Span]
    ) -> Iterator[tuple[Patch, list[Patch]]]:
        """In the new version, each with all that the step changed at its place."""

        def extent(patch: Patch) -> tuple[int, int]:
            over = overlapping(spans, patch)
            return min([patch.start, *(s[0] for s in over)]), max(
                [patch.end, *(s[1] for s in over)]
            )

        for patch, parts in widened(patches, self._old, extent):
            yield shifted(patch, spans), parts

    def _fine_spans(self) -> list[Span]:
        """Line by line, so that a conflict in a formatted file does not take in all of it."""
        old, new = self._placing.old, self._blobs.text(self._change.path, self._change.after)
        matches = dict.fromkeys(m for m in self._found.matches.values() if not m.is_moved)
        cuts = {(0, 0), (len(old.data), len(new.data))}
        for match in matches:
            cuts.add((old.offsets[match.old.start], new.offsets[match.new.start]))
            cuts.add((old.offsets[match.old.stop], new.offsets[match.new.stop]))
        ordered = sorted(cuts)
        spans = (Span(a, b, c, d) for (a, c), (b, d) in pairwise(ordered))
        return [s for s in spans if old.data[s[0] : s[1]] != new.data[s[2] : s[3]]]


def _coming(patch: Patch) -> set[bytes]:
    """The words that it brings."""
    return {*NAME.findall(patch.wanted)}.difference(NAME.findall(patch.base))
