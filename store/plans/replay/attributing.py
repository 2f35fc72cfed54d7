"""Splits what a replay writes among the calls that did the work.

Each call is carried alone, from the files that it found to the files here as the calls before it
have left them. The last call to touch a path leaves there what the plan writes.
"""

from collections.abc import Sequence

from agent_time_machine.store import changes
from agent_time_machine.store.changes import Lineage, Oid, OnConflict, carry, delta, resolve
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, Entry, Kind, is_folder
from agent_time_machine.store.model.plans import Step
from agent_time_machine.store.model.replays import ReplayedCall
from agent_time_machine.store.model.timeline import Call, Cause, Snapshot
from agent_time_machine.store.plans.replay.choosing import original_of
from agent_time_machine.store.plans.replay.entries import Entries
from agent_time_machine.store.plans.replay.work import Work
from agent_time_machine.store.privacy.calls import public_call

_Written = dict[bytes, Entry | None]


def attributed(
    work: Work, entries: Entries, steps: Sequence[Step], today: bytes
) -> tuple[ReplayedCall, ...]:
    final = {step.path: step.wanted for step in steps}
    files = _Files(work, entries, today)
    written: dict[str, _Written] = {}
    # For each path here, the last snapshot that changed it or tried to.
    last: dict[bytes, str] = {}
    authors = {one.id for one in work.snapshots if one.cause is not Cause.RESTORE}
    authors = authors or {one.id for one in work.snapshots}
    for step in work.steps:
        if step.id in authors and step.id is not None:
            own, tried = files.do(step, work.changes[step.id])
            # A file that came and went again is in no step.
            written[step.id] = {p: e for p, e in own.items() if p in final or not files.was(p)}
            last |= dict.fromkeys([*written[step.id], *tried], step.id)
        files.follow(step)
    newest = [*written][-1]
    for path in {*final, *last}:
        # A folder that no call made under this name comes with the first file in it.
        is_implied = path not in last and is_folder(final[path]) and not files.was(path)
        if (path in final or not files.was(path)) and not is_implied:
            written[last.get(path, newest)][path] = final.get(path)
    return tuple(_replayed(work, one, written.get(one.id, {})) for one in work.snapshots)


class _Files:
    """The files here, as far as the work has come, beside those in its own workspace."""

    def __init__(self, work: Work, entries: Entries, today: bytes) -> None:
        self._entries, self._across = entries, work.relatives.across
        self.was = entries.draft.now
        self._now: _Written = {}
        # For each path at which the two differ: the version there, and the version here.
        self._differing = dict(work.relatives.leap(work.snapshots[0].before, today).changes)
        self._places = {own: place for place, own in entries.own_names.items()}
        # New folders that are made under another name here.
        self._moved = {
            up for own, place in self._places.items() if own != place for up in paths.parents(own)
        }

    def do(self, step: changes.Step, own: Sequence[Change]) -> tuple[_Written, list[bytes]]:
        """What the step writes here, and the paths at which it conflicts."""
        blobs, left = self._across.blobs, {change.path: change.after for change in own}
        versions: dict[bytes, Oid] = {path: new for path, (_, new) in step.changes.items()}
        names = {path: path for path in left}
        tried: list[bytes] = []
        if not self._differing.keys().isdisjoint(versions):
            before = {path: old for path, (old, _) in step.changes.items()}
            leap = Lineage([changes.Step(None, self._differing)], blobs)
            carried = carry(delta(before, versions, blobs), leap)
            resolved = resolve(carried._replace(conflicts=[]), blobs, OnConflict.MINE)
            names |= {one.path: one.hunks[0].path for one in resolved.applied}
            versions, tried = resolved.files, [one.path for one in carried.conflicts]
        written: _Written = {}
        for path, oid in versions.items():
            place = self._places.get(path, path) if not self._current(path) else path
            like = self._current(place), left.get(names.get(path, path))
            written[place] = self._entries.entry(place, oid, *like)
        for path, old, new in own:
            now = written.get(path, self._current(path))
            if new and is_folder(new) and path not in self._moved:
                written[path] = Entry(Kind.FOLDER, new.mode, area=new.area)
            elif is_folder(old) and new is None:
                written[path] = None
            elif old and new and now and old.mode != new.mode and now.kind is new.kind:
                written[path] = now._replace(mode=new.mode)
        for path, entry in written.items():
            there = self._differing.get(path, (self._version(path),))[0]
            self._now[path] = entry
            self._note(path, there)
        return written, tried

    def follow(self, step: changes.Step) -> None:
        """Note what a step did in the work's own workspace."""
        for path, (_, after) in step.changes.items():
            self._note(path, after)

    def _note(self, path: bytes, there: Oid) -> None:
        self._differing[path] = there, self._version(path)
        if there == self._version(path):
            del self._differing[path]

    def _current(self, path: bytes) -> Entry | None:
        return self._now[path] if path in self._now else self.was(path)

    def _version(self, path: bytes) -> Oid:
        return self._across.version(path, self._current(path))


def _replayed(work: Work, snapshot: Snapshot, written: _Written) -> ReplayedCall:
    call: Call | None = snapshot.call and public_call(work.theirs, snapshot.call)
    call = call and call._replace(elsewhere=(), head="", rescued=False, partial=False)
    entries = tuple(sorted(written.items()))
    return ReplayedCall(original_of(snapshot), call, snapshot.uncertain, entries)
