"""What later edits to a suspect's lines mean.

An edit that mends a fault lies where the fault lay, and so scores as well as the fault does. So
does a harmless one on the same line. Only their order, their authors and the age of the output
tell them apart.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.finding.candidates import Candidate
from agent_time_machine.store.finding.code.behaviour import EditKind
from agent_time_machine.store.finding.evidence import EditScorer, Evidence
from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.history.edits import Edit
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.text.lines import Hunk
from agent_time_machine.store.workspace import Workspace

# Parts of the best score: of an edit that is looked into, that explains the failure about as well,
# and that explains it no worse.
_PLAUSIBLE, _AS_WELL, _NO_WORSE = 0.1, 0.5, 0.8
_ON_AN_AGENTS_LINE = 0.2
_MOST_LOOKED_INTO, _MOST_EARLIER_EDITS, _MOST_HUNKS = 6, 12, 60
_SHORTEST_QUOTE = 10
_WORD = re.compile(rb"\w++|\S")


class Scored(NamedTuple):
    candidate: Candidate
    evidence: Evidence

    @property
    def seq(self) -> int:
        return self.candidate.outline.seq

    @property
    def acts(self) -> bool:
        return self.evidence.edit_kind in (EditKind.CHANGE, EditKind.ADDITION, EditKind.GUARD)


class _Rewrite(NamedTuple):
    """One hunk's lines, and the words that only one side of it has."""

    was: list[bytes]
    became: list[bytes]
    removed: Counter[bytes]
    added: Counter[bytes]


class Hindsight:
    def __init__(
        self,
        scene: FailureContext,
        judge: EditScorer,
        scored: Sequence[Scored],
        output: Sequence[str],
    ) -> None:
        """`scored` is newest first, and knows nothing of when tests passed or failed."""
        self._scene, self._judge, self._scored = scene, judge, scored
        self._endings = {line[-_SHORTEST_QUOTE:] for line in output}
        self._output = "\n".join([*output, ""])
        self._workspace: Workspace = scene.files.privacy.workspace
        self._best = max((each.evidence.score for each in scored), default=0)
        by_score = sorted(scored, key=lambda each: -each.evidence.score)[:_MOST_LOOKED_INTO]
        self._leading = [each for each in by_score if self._scores(each, _PLAUSIBLE)]

    def output_older_than(self) -> int | None:
        """The first edit that took away a line of source which the output still quotes."""
        paths = {place.path for each in self._scene.failing for place in each.places}
        today = b"\n".join(line for p in paths for line in self._scene.files.source(p).lines)
        for each in reversed(self._scored):
            rewrites = self._rewrites(each.candidate.edit) if each.candidate.path in paths else []
            if any(self._quotes(x) and x not in today for one in rewrites for x in one.was):
                return each.seq
        return None

    def is_explained_by(self, seq: int) -> bool:
        """Whether a fair suspect is no newer than that."""
        return any(each.seq <= seq and self._scores(each, _PLAUSIBLE) for each in self._scored)

    def is_broken_again(self, since: int) -> bool:
        """Whether an edit after a mend, or a pass, explains the failure no worse than any."""
        return any(
            each.seq > since and each.acts and _is_grounded(each) and self._scores(each, _NO_WORSE)
            for each in self._leading
        )

    def mend(self, failed: int | None) -> Scored | None:
        """The edit that seems to have mended it. `failed` is when it is last known to have failed.

        With that unknown, the edit has to take an earlier one back, and outscore all others.
        """
        returns = [each for each in self._scored if each.candidate.goes_back][:_MOST_LOOKED_INTO]
        for each in sorted({*self._leading, *returns}, key=lambda each: -each.seq):
            if failed is not None and each.seq <= failed:
                break
            if self._mends(each, is_later=failed is not None):
                return each
        return None

    def possible_mend(self, first: Scored, passed: int | None, failed: int | None) -> Scored | None:
        """An edit that may have mended it, so that to take back `first` would break it again.

        That is any fair suspect since it last `failed`. With that unknown, it is `first` itself, if
        it overwrote the words that another suspect had changed: `a - b`, `a + b`, `-b + a`.
        """
        if failed is not None:
            later = (each for each in self._leading if each.seq > failed and each != first)
            acting = (each for each in later if each.acts and _is_grounded(each))
            return next((each for each in acting if self.doubt(each)[0] == 1), None)
        own = self._rewrite_scored(first)
        if own is None or any(map(self._quotes, {*own.became} - {*own.was})):
            return None
        for earlier, overwrites in self._beneath(first):
            theirs = self._rewrite_scored(earlier)
            if overwrites and theirs and theirs.removed and earlier.seq > (passed or 0):
                return first
        return None

    def is_settled_by(self, each: Scored, mend: Scored) -> bool:
        """Whether it is the mend, or an edit whose words the mend overwrote."""
        if each.seq >= mend.seq or _place(each) != _place(mend):
            return each.seq == mend.seq
        return (each, True) in self._beneath(mend)

    def doubt(self, each: Scored) -> tuple[float, str]:
        """A factor and its reason, for a person's edit that kept an agent's words on a line."""
        if each in self._leading and not self._is_an_agents(each):
            for earlier, overwrites in self._beneath(each):
                if not overwrites and self._is_an_agents(earlier):
                    id = earlier.candidate.outline.id
                    return _ON_AN_AGENTS_LINE, f"but it keeps what {id} changed on that line"
        return 1.0, ""

    def _mends(self, each: Scored, *, is_later: bool) -> bool:
        edit, path = each.candidate.edit, each.candidate.path
        if each.candidate.verb or not each.acts:
            return False
        if self._takes_back(each, is_later=is_later):
            # To bring a file back is no suspect act, but to have deleted it was.
            fault = Scored(each.candidate, self._judge.edit(_inverse(edit), path))
            each = max(each, fault, key=lambda one: one.evidence.score)
        elif not (is_later and any(overwrites for _, overwrites in self._beneath(each))):
            return False
        rivals = (
            other.evidence.score
            for other in self._scored
            if other.seq < each.seq and _place(other) != _place(each)
        )
        needed = max(rivals, default=0) * (_AS_WELL if is_later else 1)
        return _is_grounded(each) and each.evidence.score >= needed

    def _takes_back(self, each: Scored, *, is_later: bool) -> bool:
        """Whether it reverses an edit that was not itself a reversal, as a redo or a pop does."""
        edit = each.candidate.edit
        snapshot = self._workspace.snapshots.get(each.candidate.outline.id)
        if snapshot is None or snapshot.is_redo:
            return False
        rewrites = self._rewrites(edit)
        if not is_later:
            old = b"\n".join(line for one in rewrites for line in one.was)
            new = (line for one in rewrites for line in one.became if line not in old)
            # Every line and file was added once, so to delete one by hand proves no second thought.
            only_deletes = not any(one.added for one in rewrites) and not snapshot.undoes
            if only_deletes or any(map(self._quotes, new)):
                return False
        reversals = 0
        for earlier in self._earlier_edits(each):
            if self._reverses(edit, earlier):
                edit, reversals = earlier, reversals + 1
        return reversals % 2 == 1 or (not reversals and bool(snapshot.undoes))

    def _earlier_edits(self, each: Scored) -> Iterator[Edit]:
        """To its file, newest first. Unlike the candidates, these include what was undone."""
        path = each.candidate.edit.old_path
        query = SnapshotQuery(before_seq=each.seq, changed=Changed(exactly=[path]))
        outlines = self._workspace.snapshots.outlines(query, _MOST_EARLIER_EDITS)
        with Index(self._workspace) as index:
            for _, parts in index.read(outlines):
                yield from (e for part in parts for e in part.edits() if e.path == path)

    def _reverses(self, edit: Edit, earlier: Edit) -> bool:
        if edit.after == earlier.before and edit.before != edit.after:
            return True
        undone = [(one.added, one.removed) for one in self._rewrites(earlier)]
        own = [one for one in self._rewrites(edit) if one.removed or one.added]
        return bool(own) and all((one.removed, one.added) in undone for one in own)

    def _beneath(self, each: Scored) -> Iterator[tuple[Scored, bool]]:
        """The earlier suspects on its lines, and whether it overwrote their very words."""
        own = self._rewrite_scored(each)
        for other in self._scored if own else ():
            if other.seq >= each.seq or other.candidate.path != each.candidate.path:
                continue
            if not (other.acts and other.candidate.edit.before) or other.candidate.goes_back:
                continue
            if own and (theirs := self._rewrite_scored(other)):
                shared = {*own.was} & {*theirs.became} - {b""}
                if shared or other.evidence.line == each.evidence.line:
                    yield other, bool(own.removed & theirs.added or own.added & theirs.removed)

    def _rewrite_scored(self, each: Scored) -> _Rewrite | None:
        hunk = each.evidence.hunk
        return self._rewrites(each.candidate.edit._replace(hunks=(hunk,)))[0] if hunk else None

    def _rewrites(self, edit: Edit) -> list[_Rewrite]:
        files, path = self._scene.files, decode_path(edit.path)
        found = []
        for hunk in edit.hunks[:_MOST_HUNKS]:
            was = files.version(path, edit.before).lines[hunk.old_start : hunk.old_end]
            became = files.version(path, edit.after).lines[hunk.new_start : hunk.new_end]
            old, new = (Counter(_WORD.findall(b"\n".join(side))) for side in (was, became))
            stripped = [line.strip() for line in was], [line.strip() for line in became]
            found.append(_Rewrite(*stripped, old - new, new - old))
        return found

    def _quotes(self, line: bytes) -> bool:
        text = line.decode()
        is_likely = len(text) >= _SHORTEST_QUOTE and text[-_SHORTEST_QUOTE:] in self._endings
        return is_likely and f"{text}\n" in self._output

    def _scores(self, each: Scored, part: float) -> bool:
        return each.evidence.score >= self._best * part

    def _is_an_agents(self, each: Scored) -> bool:
        snapshot = self._workspace.snapshots.get(each.candidate.outline.id)
        return snapshot is not None and snapshot.call is not None


def _place(each: Scored) -> tuple[str, int | None]:
    return each.candidate.path, each.evidence.line


def _is_grounded(each: Scored) -> bool:
    return each.evidence.direct or each.evidence.connected


def _inverse(edit: Edit) -> Edit:
    hunks = tuple(Hunk(h.new_start, h.new_end, h.old_start, h.old_end) for h in edit.hunks)
    return Edit(edit.old_path, edit.path, edit.after, edit.before, hunks)
