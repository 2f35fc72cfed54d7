"""Lines of the work that went from their place, and live on in a copy.

The engine follows a move whose two halves are a few snapshots apart. This finds the rest, by
counting: today's files have such lines more often than the files before the work did.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from agent_time_machine.store.changes import Action, CarriedHunk, Hunk
from agent_time_machine.store.changes.names import declared
from agent_time_machine.store.changes.tokens import letters
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.plans.work import Work

# Less than this, or a single line, may well be written twice.
_LEAST_LETTERS = 20


class CopiedLines:
    def __init__(self, work: Work, standing: Iterable[Hunk]) -> None:
        """`standing` are the undo's hunks that are not gone, whose lines are no copies."""
        self._work, self._standing = work, standing

    def place_of(self, gone: CarriedHunk) -> bytes | None:
        """A file that has gained most of its lines, and the functions that they declare."""
        patch = gone.patch.applied_by(None) if gone.action is Action.EDIT else gone.patch
        lines = _counted(patch.base).keys() - _counted(patch.wanted).keys()
        size = sum(map(len, lines))
        if len(lines) < 2 or size < _LEAST_LETTERS:
            return None
        lines = {line for line in lines if self._surplus[line] > 0}
        names = declared(gone.path, patch.base) - declared(gone.path, patch.wanted)
        for path, (gained, today) in self._files.items():
            found = [line for line in lines if gained[line] > 0]
            has_most = len(found) > 1 and 2 * sum(map(len, found)) > size
            if has_most and (not names or names & declared(path, today)):
                return path
        return None

    @cached_property
    def _files(self) -> dict[bytes, tuple[Counter[bytes], bytes]]:
        """For each file that differs from before the work: the change in counts, and its text."""
        draft, found = self._work.draft, {}
        for change in draft.trees.diff(self._work.parts[0].before, draft.present):
            if not change.ignored:
                today = self._text(change.path, change.after)
                gained = _counted(today)
                gained.subtract(_counted(self._text(change.path, change.before)))
                found[change.path] = gained, today
        for hunk in self._standing:
            gained, _ = found.setdefault(hunk.file.old_path, (Counter(), b""))
            gained.subtract(_counted(hunk.removed))
            gained.update(_counted(hunk.added))
        return found

    @cached_property
    def _surplus(self) -> Counter[bytes]:
        """Over all files, so a look-alike that has only moved counts for nothing."""
        surplus = Counter[bytes]()
        for gained, _ in self._files.values():
            surplus.update(gained)
        return surplus

    def _text(self, path: bytes, entry: Entry | None) -> bytes:
        timeline = self._work.timeline
        oid = timeline.version(path, entry)
        return b"" if timeline.blobs.is_unit(oid) else timeline.blobs.data(oid)


def _counted(text: bytes) -> Counter[bytes]:
    return Counter(filter(None, map(letters, text.splitlines())))
