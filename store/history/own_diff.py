"""The diff of a call, a subagent, a prompt or a session: that work, and nobody else's.

It leads from the files as they were when the work began. Where the work changed lines that
someone else wrote meanwhile, it leads from those lines, and `resting` names the file.

    found = own_diff(workspace, [*workspace.snapshots.where(work_of(snapshot, "turn"))])
    b"".join(found.patch(file) for file in found.files)
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.changes import Hunk, Oid, Rebase, by_file, is_reformatted
from agent_time_machine.store.history.git_moves import written_by_git
from agent_time_machine.store.history.own_work import Edit, OwnWork, still_standing, without_undone
from agent_time_machine.store.history.patches import has_patch
from agent_time_machine.store.history.steps import Timeline, is_opaque
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, Entry, Kind, is_chunked
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.layout import git_mode
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.text.diffing import count_lines
from agent_time_machine.store.text.patch import Version, file_patch
from agent_time_machine.store.workspace import Workspace


class FileDiff(NamedTuple):
    # Its entries may name content that only the diff's `timeline.blobs` holds.
    change: Change
    # The same as the change's path, unless the work renamed the file.
    old_path: bytes

    @property
    def is_nothing(self) -> bool:
        return self.old_path == self.change.path and not has_patch(self.change)


class OwnDiff:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.files: list[FileDiff] = []
        self.gaps: list[tuple[bytes, Entry]] = []
        self.withheld: list[tuple[bytes, Private]] = []
        self.resting: list[bytes] = []
        # The calls that are left out because git wrote their changes, each with what moved.
        self.by_git: dict[Snapshot, str] = {}
        # The commands whose changes to these files were only layout, and are left out.
        self.folded: dict[Snapshot, list[bytes]] = {}

    def patch(self, file: FileDiff, *, binary: bool = True) -> bytes:
        path = file.change.path
        return file_patch(path, *self._sides(file), binary=binary, old_path=file.old_path)

    def lines(self, file: FileDiff) -> tuple[int, int] | None:
        """How many lines it added and removed, where it has lines."""
        sides = self._sides(file)
        if any(side and side.is_large for side in sides):
            return None
        old, new = (side.data if side else b"" for side in sides)
        return count_lines(old, new)

    def _sides(self, file: FileDiff) -> tuple[Version | None, Version | None]:
        old, new = (side and self._version(side) for side in file.change[1:])
        return old, new

    def _version(self, entry: Entry) -> Version:
        is_large = is_chunked(entry.oid)
        data = entry.oid if is_large else self.timeline.blobs.data(entry.oid)
        return Version(data, int(git_mode(entry), 8), is_large)


def own_diff(
    workspace: Workspace,
    snapshots: Collection[Snapshot],
    within: Sequence[bytes] = (),
    *,
    private: bool = False,
    undone: bool = False,
    fold: bool = False,
    privacy: Privacy | None = None,
) -> OwnDiff:
    """What git itself wrote is no part of the work. Nor is what was undone, unless asked.

    With `fold`, what a command only formatted is left out, so the diff is just for reading.
    """
    timeline, privacy = Timeline(workspace), privacy or Privacy(workspace)
    found = OwnDiff(timeline)
    # A stash is shown if it is all that is asked about.
    is_one_call = len({one.call and one.call.id for one in snapshots}) == 1
    found.by_git = {
        s: w for s in snapshots if (w := s.git_move if is_one_call else written_by_git(s))
    }
    snapshots = [one for one in snapshots if one not in found.by_git]
    if not (snapshots := snapshots if undone else still_standing(workspace, snapshots)):
        return found
    work = OwnWork(timeline, privacy, snapshots, private=private)
    named = set(within or [b""])
    formatted = [*_formatted(work, named)] if fold else []
    for snapshot, path in formatted:
        found.folded.setdefault(snapshot, []).append(path)
    aside = {(snapshot.id, path) for snapshot, path in formatted}
    hunks = work.hunks(aside=aside)
    hunks = hunks if undone else without_undone(work, hunks)
    start, end = timeline.root(work.snapshots[0].before), timeline.root(work.snapshots[-1].after)
    laid_out = _formatted_bases(hunks, aside)

    def base(path: bytes) -> Oid:
        return laid_out.get(path) or timeline.version(path, timeline.trees.lookup(start, path))

    def at_end(path: bytes) -> Oid:
        return timeline.version(path, timeline.trees.lookup(end, path))

    rebase = Rebase(base, at_end, timeline.blobs, work.vanished)
    rebase.apply(hunks, whole=True)
    found.gaps = [one for one in work.gaps if paths.within(one[0], named)]
    found.withheld = [one for one in work.withheld if paths.within(one[0], named)]
    for file in _files(work, rebase, start):
        if not any(paths.within(name, named) for name in (file.old_path, file.change.path)):
            continue
        if why := withheld(privacy, timeline, file, asked=private):
            found.withheld.append((file.change.path, why))
        else:
            found.files.append(file)
    resting = {one.path for one in rebase.rests_on}.union(*rebase.in_the_way.values())
    found.resting = [f.change.path for f in found.files if {f.old_path, f.change.path} & resting]
    return found


def withheld(
    privacy: Privacy, timeline: Timeline, file: FileDiff, *, asked: bool = False
) -> Private | None:
    """Carrying may have led to another path, or put together a version that was never saved."""
    made, reasons = timeline.blobs.made, set()
    for path, side in zip((file.old_path, file.change.path), file.change[1:], strict=True):
        if side and side.oid in made:
            has_secret = privacy.fingerprints.has_secret(made[side.oid])
            reasons.add(privacy.of_path(path) or (Private.SECRET if has_secret else None))
        else:
            reasons.add(privacy.of_entry(path, side))
    return next(
        (why for why in ([Private.CREDENTIAL] if asked else Private) if why in reasons), None
    )


def entry_of(timeline: Timeline, oid: Oid, mode: int) -> Entry | None:
    if oid is None:
        return None
    entry = timeline.entries[oid] if is_opaque(oid) else Entry(Kind.FILE, oid=oid)
    return entry._replace(mode=mode) if entry.kind is Kind.FILE else entry


def _files(work: OwnWork, rebase: Rebase, start: Entry | None) -> Iterator[FileDiff]:
    timeline = work.timeline
    for old_path, path in rebase.names(work.modes):
        first = work.changes[old_path].before if old_path in work.changes else None
        began = timeline.trees.lookup(start, old_path)
        mode = next((one.mode for one in (began, first) if one and one.kind is Kind.FILE), 0o644)
        was, now = work.modes.get(path, (mode, mode))
        old = entry_of(timeline, rebase.before.get(old_path, rebase.now(old_path)), mode)
        new = entry_of(timeline, rebase.now(path), mode if was == now else now)
        file = FileDiff(Change(path, old, new), old_path)
        if all(side is None or side.is_content for side in (old, new)) and not file.is_nothing:
            yield file


def _formatted(work: OwnWork, named: set[bytes]) -> Iterator[tuple[Snapshot, bytes]]:
    timeline = work.timeline
    for snapshot, path in work.edits():
        if snapshot.call and snapshot.call.command and paths.within(path, named):
            roots = map(timeline.root, (snapshot.before, snapshot.after))
            old, new = (timeline.version(path, timeline.trees.lookup(r, path)) for r in roots)
            if is_reformatted(path, old, new, timeline.blobs):
                yield snapshot, path


def _formatted_bases(hunks: Sequence[Hunk], aside: Collection[Edit]) -> dict[bytes, Oid]:
    """A formatted file's diff starts from its new layout, so it shows the lines as they are."""
    formatted, bases = {path for _, path in aside}, dict[bytes, Oid]()
    for file in by_file(hunks):
        if file.path in formatted:
            bases[file.old_path] = None if file.old_path in bases else file.before
    return bases
