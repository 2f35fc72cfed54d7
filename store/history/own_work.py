"""A piece of work alone: what some snapshots did in sum, with all other changes carried aside.

Sums are made by `store.changes`. This file tells it which steps are the work's, and keeps what it
knows nothing of: modes, gaps and private files.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from agent_time_machine.store.changes import Delta, Hunk, Lineage, Oid, Step, carry, total
from agent_time_machine.store.history.restores import own_restores
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.model.entries import ROUTINE_GAPS, Change, Entry, Kind, is_gap
from agent_time_machine.store.model.timeline import Cause, Snapshot, Standing
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.workspace import Workspace

# A snapshot's id, and one of its paths.
Edit = tuple[str, bytes]
# The states just before and just after some snapshots in a row.
_States = tuple[bytes, bytes]
_OWN = "own"


class OwnWork:
    """`snapshots` may be in any order. With `private`, a person asked for ignored files too."""

    def __init__(
        self,
        timeline: Timeline,
        privacy: Privacy,
        snapshots: Collection[Snapshot],
        *,
        private: bool = False,
    ) -> None:
        self.timeline, self._privacy = timeline, privacy
        self.snapshots = sorted(snapshots, key=lambda one: one.seq)
        self._rows = timeline.workspace.changes.files_between(
            self.snapshots[0].seq, self.snapshots[-1].seq
        )
        # The files that it changed, each from before its first change to after its last.
        self.changes: dict[bytes, Change] = {}
        self.gaps: list[tuple[bytes, Entry]] = []
        self.withheld: list[tuple[bytes, Private]] = []
        # The modes that the work itself set, each with the one that it replaced.
        self.modes: dict[bytes, tuple[int | None, int]] = {}
        states: dict[bytes, _States] = {}
        for one in self.snapshots:
            for path in self._rows.get(one.id, ()):
                states[path] = states.get(path, (one.before,))[0], one.after
        for change in map(self._change, sorted(states.items())):
            if gap := next(filter(is_gap, (change.after, change.before)), None):
                self.gaps += [(change.path, gap)] if gap.reason not in ROUTINE_GAPS else []
            elif why := privacy.withholds(change, asked=private):
                self.withheld += [(change.path, why)] * (change.before != change.after)
            else:
                self.changes[change.path] = change

    def edits(self) -> Iterator[tuple[Snapshot, bytes]]:
        for one in self.snapshots:
            yield from ((one, path) for path in self._rows.get(one.id, ()) if path in self.changes)

    @cached_property
    def vanished(self) -> list[bytes]:
        """The files that others deleted or renamed while the work went on."""
        own = {one.id for one in self.snapshots}
        others = (rows for id, rows in self._rows.items() if id not in own)
        return [path for rows in others for path, change in rows.items() if change == "deleted"]

    def hunks(self, *, aside: Collection[Edit] = (), later: Sequence[Step] = ()) -> list[Hunk]:
        """The sum. Hunks whose lines others overwrote come first, each on its own version.

        The edits `aside` count as others'. With `later`, the sum is carried through those steps.
        """
        steps = [*self._steps(aside), *later]
        if aside or later:
            # A sum ends with the last of its steps, so one that changes nothing takes it further.
            ends = Lineage(steps, self.timeline.blobs)
            last = {path: ends.version(path, len(steps)) for path in self.changes}
            steps.append(Step(_OWN, {path: (oid, oid) for path, oid in last.items()}))
        did, _ = total(steps, {_OWN}, self.timeline.blobs)
        overwritten = {id for _, _, patch in did.barred for id in patch.ids}
        return sorted(did.hunks, key=lambda hunk: hunk.id not in overwritten)

    def _steps(self, aside: Collection[Edit]) -> Iterator[Step]:
        """The work's snapshots run together until someone else changes one of the same files."""
        own, followed = {one.id: one for one in self.snapshots}, {*self.changes}
        run: dict[bytes, _States] = {}
        self.modes.clear()
        for step in self.timeline.steps(self.snapshots[0], until=self.snapshots[-1]):
            if snapshot := own.get(step.id or ""):
                states = snapshot.before, snapshot.after
                paths = [path for path in self._rows.get(snapshot.id, ()) if path in self.changes]
                theirs = {path for path in paths if (snapshot.id, path) in aside}
                step = Step(None, self._versions(self._change((p, states)) for p in theirs))
                for path in (path for path in paths if path not in theirs):
                    run[path] = run.get(path, states)[0], snapshot.after
            else:
                theirs = {*(self._rows.get(step.id, ()) if step.id else step.changes)}
            if not theirs.isdisjoint(run):
                yield self._own_step(run)
                run = {}
            if not theirs.isdisjoint(followed):
                followed |= theirs
                yield step
        yield self._own_step(run)

    def _own_step(self, run: dict[bytes, _States]) -> Step:
        changes = [*map(self._change, run.items())]
        for path, before, after in changes:
            was = before.mode if before and before.kind is Kind.FILE else None
            if after and after.kind is Kind.FILE and after.mode != was:
                self.modes[path] = self.modes.get(path, (was,))[0], after.mode
        return Step(_OWN, self._versions(iter(changes)))

    def _versions(self, changes: Iterator[Change]) -> dict[bytes, tuple[Oid, Oid]]:
        version = self.timeline.version
        pairs = ((path, version(path, old), version(path, new)) for path, old, new in changes)
        return {path: (old, new) for path, old, new in pairs if old != new}

    def _change(self, item: tuple[bytes, _States]) -> Change:
        path, states = item
        sides = (self.timeline.trees.lookup(self.timeline.root(state), path) for state in states)
        return Change(path, *(None if s and s.kind is Kind.FOLDER else s for s in sides))


def still_standing(workspace: Workspace, snapshots: Collection[Snapshot]) -> list[Snapshot]:
    """Without those that were undone, and with the undos and redos of the rest.

    Those then cancel what they took back, so a call that was undone in part sums to what is left.
    """
    kept = {one.id for one in snapshots if not workspace.snapshots.undone(one.id)}
    if not kept:
        return []
    restores = {one: ids for one, ids in own_restores(workspace, snapshots).items() if ids & kept}
    counted = kept.union(*restores.values())
    return [*(one for one in snapshots if one.id in counted), *restores]


def without_undone(work: OwnWork, hunks: Sequence[Hunk]) -> list[Hunk]:
    """Less the hunks that went when a restore took back part of this work and part of another."""
    timeline, snapshots = work.timeline, work.timeline.workspace.snapshots
    if all(snapshots.standing(one.id) is not Standing.PARTLY_UNDONE for one in work.snapshots):
        return [*hunks]
    lineage = Lineage(timeline.steps(work.snapshots[0]), timeline.blobs)
    causes = {
        id: snapshots.get(one.patch.caused_by or "")
        for one in carry(Delta(tuple(hunks)).inverse(), lineage).gone
        for id in one.patch.ids
    }
    undone = {id for id, cause in causes.items() if cause and cause.cause is Cause.RESTORE}
    return [hunk for hunk in hunks if hunk.id not in undone]
