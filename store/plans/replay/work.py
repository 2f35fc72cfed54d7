"""The work that a replay brings: what it changed in sum, and what of that stays behind."""

from collections.abc import Iterator
from functools import cache

from agent_time_machine.store.changes import Step, total
from agent_time_machine.store.history.relatives import Relatives, backwards
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, alike, is_folder, is_gap, is_sealed
from agent_time_machine.store.model.file_names import is_log_or_cache
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.plans.replay.choosing import Chosen
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.scanning.sqlite_files import with_logs


class Work:
    def __init__(self, relatives: Relatives, chosen: Chosen) -> None:
        self.relatives, self.source, self.snapshots = relatives, chosen.source, chosen.snapshots
        self.theirs, self._ours = Privacy(self.source), Privacy(relatives.here)
        trees = self.source.trees
        self.start = trees.root(self.snapshots[0].before)
        self.end = trees.root(self.snapshots[-1].after)
        # By snapshot: the changes that come along.
        self.changes = {
            one.id: [
                change
                for change in trees.diff(trees.root(one.before), trees.root(one.after))
                if not alike(change.before, change.after) and change.name != "saved"
            ]
            for one in self.snapshots
        }
        # Paths that are private there: those that come along, and those that would not be here.
        self.private: set[bytes] = set()
        self.withheld: set[bytes] = set()
        # Git ignores them, and no call named them: they were changed in passing, as by a test.
        self._unmeant: set[bytes] = set()
        # What the work left there was never saved.
        self.unsaved = {path: c.after for path, c in self._nets().items() if is_gap(c.after)}
        self._leave_out()
        # What the work did to each path in sum.
        self.nets = self._nets()
        # All that happened there from its first snapshot to its last.
        self.steps = [*self._steps()]
        # To do work is to take back an undo of it, whose sum ends where the work began.
        undo, self.since = total(
            backwards(self.steps, relatives.blobs), self.changes.keys(), relatives.blobs
        )
        self.delta = undo.inverse()

    def is_private_here(self, path: bytes) -> bool:
        return self._ours.of_path(path) is not None

    def warnings(self) -> Iterator[Message]:
        if self.withheld:
            yield Warn.PRIVATE_NOT_REPLAYED(some_names(sorted(self.withheld)))
        if unmeant := sorted(path for path in self._unmeant if not is_log_or_cache(path)):
            yield Warn.IGNORED_NOT_REPLAYED(some_names(unmeant))

    def _nets(self) -> dict[bytes, Change]:
        nets: dict[bytes, Change] = {}
        for change in (change for each in self.changes.values() for change in each):
            nets[change.path] = nets.get(change.path, change)._replace(after=change.after)
        return nets

    def _leave_out(self) -> None:
        named = with_logs(path for one in self.snapshots if one.call for path in one.call.named)
        named.discard(b"")
        # Nothing is known of what a person meant, so all that they changed counts.
        by_call = all(one.call for one in self.snapshots)
        stays_private = cache(self._stays_private)
        out = set(self.unsaved)
        for change in (change for each in self.changes.values() for change in each):
            path, before, after = change
            is_meant = not by_call or paths.within(path, named) or is_sealed(after or before)
            if change.ignored and not is_meant:
                out.add(path)
                self._unmeant.update([path] if after and after.is_content else [])
            elif not is_folder(after or before) and (why := self.theirs.withholds(change)):
                (self.private if stays_private(why, change) else self.withheld).add(path)
        self.unsaved = {
            path: gap for path, gap in self.unsaved.items() if path not in self._unmeant
        }
        out |= self.withheld
        for id, changes in self.changes.items():
            self.changes[id] = [change for change in changes if change.path not in out]

    def _stays_private(self, why: Private, change: Change) -> bool:
        """Whether this workspace would guard it as well, by its name or by what is in it."""
        path, ours = change.path, self._ours
        if self.source is self.relatives.here or ours.of_path(path) is Private.CREDENTIAL:
            return True
        if why is Private.SECRET:
            sides = (side for side in change[1:] if self.theirs.of_entry(path, side))
            contents = (self.relatives.read(side.oid) for side in sides if side)
            return all(map(ours.fingerprints.has_secret, contents))
        return why is not Private.CREDENTIAL and self.is_private_here(path)

    def _steps(self) -> Iterator[Step]:
        """A snapshot of the work keeps its id only for the changes that come along."""
        for step in self.relatives.steps(self.source, self.snapshots[0], self.snapshots[-1]):
            if step.id not in self.changes:
                yield step._replace(id=None)
                continue
            rest = dict(step.changes)
            own = {c.path: rest.pop(c.path) for c in self.changes[step.id] if c.path in rest}
            yield step._replace(changes=own)
            if rest:
                yield Step(None, rest, step.clues)
