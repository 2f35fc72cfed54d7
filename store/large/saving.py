"""Reading the backlog of large files, with no lock but for the moment of adding them.

The order, and what a crash leaves:
1. Chunks go to synced packs in a scratch folder. A crash leaves it for the next reader or prune.
2. Under the writer's lock, the packs move into the store. A crash leaves packs that nothing needs.
3. One synced transaction fills in the gaps. Until then they stay gaps, and stay in the backlog.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.large import filling
from agent_time_machine.store.large.filling import Filling
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Reason
from agent_time_machine.store.model.errors import Busy, writing_in
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.reading import Changing
from agent_time_machine.store.platform.stamps import is_fresh
from agent_time_machine.store.recording import backlog, reader_claims
from agent_time_machine.store.recording.backlog import Unread
from agent_time_machine.store.recording.pausing import is_paused
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.scanning.large_files import KnownContent, NoRoom, Reading, Unit
from agent_time_machine.store.scanning.scanned_file import file_gap
from agent_time_machine.store.workspace import Workspace

Locked = Callable[[], AbstractContextManager[Tracker]]
_Opened = tuple[Unread, Unit]

_MOST_OPEN = 48
# Smaller files are added together, since each addition rewrites snapshots and waits for the disk.
_ADDED_TOGETHER = 128 << 20
# The background waits this long for a file that is still being written.
_LINGER_SECONDS = 20
_POLL_SECONDS = 0.05


class Reader:
    def __init__(
        self, workspace: Workspace, locked: Locked, *, named: bool = False, until: float = 0
    ) -> None:
        """`named` says that someone asked for these very files, and waits `until` that time."""
        self._workspace, self._locked = workspace, locked
        self._named, self._until = named, until

    def save(self, chosen: Sequence[Unread], give_up: float) -> None:
        """The smallest first. It waits until `give_up` for those that another reader has."""
        root = bytes(self._workspace.root)
        ordered = sorted(chosen, key=lambda one: one.size_in(root))
        for start in range(0, len(ordered), _MOST_OPEN):
            with ExitStack() as stack, writing_in(self._workspace.home.path):
                # While it lasts, gaps may yet be filled in, even of files that are gone.
                stack.enter_context(reader_claims.claimed(self._workspace, new_id()))
                opened = [*self._open(ordered[start : start + _MOST_OPEN], stack)]
                while (opened := self._save_unclaimed(opened)) and time.time() < give_up:
                    time.sleep(_POLL_SECONDS)
                    waiting = {one.key for one in backlog.unread(self._workspace)}
                    opened = [pair for pair in opened if pair[0].key in waiting]

    def save_in_background(self) -> None:
        """All that is due, each once it has held still. Raises `Busy` if that is being done."""
        workspace = self._workspace
        with reader_claims.claimed(workspace, reader_claims.BACKGROUND):
            reader_claims.clear_abandoned(workspace)
            end = time.monotonic() + _LINGER_SECONDS
            while time.monotonic() < end and (due := backlog.due(workspace)):
                self.save([*filter(self._is_still, due)], 0)
                if backlog.due(workspace) == due:
                    time.sleep(10 * _POLL_SECONDS)
                elif any(map(self._is_still, due)):
                    end = time.monotonic() + _LINGER_SECONDS

    def _is_still(self, unread: Unread) -> bool:
        """A database need not be: its log makes up for what changes while it is read."""
        try:
            status = fs.lstat(paths.join(bytes(self._workspace.root), unread.path))
        except OSError:
            return False
        return unread.is_database or not is_fresh(status, time.time_ns())

    def _open(self, chosen: Sequence[Unread], stack: ExitStack) -> Iterator[_Opened]:
        for unread in chosen:
            *above, name = paths.parts(unread.path)
            with contextlib.suppress(OSError, Changing), ExitStack() as folders:
                folder = None
                for part in (bytes(self._workspace.root), *above):
                    folder = folders.enter_context(contextlib.closing(OpenFolder(part, folder)))
                assert folder is not None
                unit = Unit(folder, name, is_database=unread.is_database)
                stack.callback(unit.close)
                if self._named or unread.is_database or _is_as_marked(unread, unit):
                    yield unread, unit

    def _save_unclaimed(self, opened: list[_Opened]) -> list[_Opened]:
        """Returns those that another reader has claimed."""
        others = []
        for group in _grouped(opened):
            with ExitStack() as claims:
                mine, scratch = [], Path()
                for pair in group:
                    try:
                        claim = reader_claims.claimed(self._workspace, pair[0].key)
                        scratch = claims.enter_context(claim)
                        mine.append(pair)
                    except Busy:
                        others.append(pair)
                if mine:
                    self._save_group(mine, scratch)
        return others

    def _save_group(self, group: list[_Opened], scratch: Path) -> None:
        workspace = self._workspace
        backlog.note_attempt(workspace, [unread for unread, _ in group])
        settings = workspace.settings()
        room = workspace.home.meter.read().room(settings.quota_mb, workspace.id)
        scratch.mkdir(0o700)
        workspace.objects.reopen_packs()
        batch = Batch.for_large_files(workspace.objects, scratch)
        readings: list[tuple[Unread, Unit, Reading]] = []
        refusals = []
        try:
            for unread, unit in group:
                is_extra = unread.is_ignored and not self._named
                batch.room = room.for_large(is_extra)
                try:
                    limit = int(settings.max_file_mb * MB)
                    readings.append((unread, unit, unit.read(batch, limit, may_grow=self._named)))
                except NoRoom:
                    reason = Reason.IGNORED_LIMIT if is_extra else Reason.QUOTA
                    gaps = {
                        unit.marks[name]: file_gap(reason, Area.FILES, status)[0]
                        for name, status in unit.statuses.items()
                    }
                    refusals.append(Filling(unread, gaps))
                except Changing:
                    continue
            ended = time.time()
            size = batch.flush()[1] if readings else 0
        finally:
            batch.abandon()
        if readings or refusals:
            with self._locked() as tracker:
                # Pruning may have deleted a chunk since it was found in the store.
                if readings and workspace.objects.lists_all(batch.borrowed or ()):
                    _move_packs(scratch, tracker, size)
                    self._add(tracker, readings, ended)
                if refusals:
                    filling.fill(tracker, refusals)

    def _add(
        self, tracker: Tracker, readings: list[tuple[Unread, Unit, Reading]], ended: float
    ) -> None:
        exact, later = [], []
        for unread, unit, (members, is_exact, _) in readings:
            if is_exact and _is_as_marked(unread, unit):
                exact.append(Filling(unread, {unit.marks[n]: m.entry for n, m in members.items()}))
            else:
                later.append((unread, {name: member.entry for name, member in members.items()}))
        steady = [member for _, _, reading in readings for member in reading.steady]
        KnownContent(tracker.workspace.folder).note(steady)
        if exact:
            filling.fill(tracker, exact)
        # What a running call has written already must not pass for the state before it.
        is_before_calls = ended < self._until or not tracker.workspace.runs.open()
        if is_before_calls and not is_paused(tracker):
            for unread, entries in later:
                filling.record_later_version(tracker, unread, entries)


def _is_as_marked(unread: Unread, unit: Unit) -> bool:
    return all(mark.startswith(unread.key) for mark in unit.marks.values())


def _grouped(opened: list[_Opened]) -> Iterator[list[_Opened]]:
    group: list[_Opened] = []
    for pair in opened:
        if group and sum(unit.size for _, unit in [*group, pair]) > _ADDED_TOGETHER:
            yield group
            group = []
        group.append(pair)
    if group:
        yield group


def _move_packs(scratch: Path, tracker: Tracker, size: int) -> None:
    workspace = tracker.workspace
    for file in (*scratch.glob("*.pack"), *scratch.glob("*.idx")):
        fs.replace(file, workspace.objects.pack_folder / file.name)
    durable.sync(workspace.objects.pack_folder)
    workspace.objects.reopen_packs()
    with contextlib.suppress(OSError):
        workspace.home.meter.add(workspace.id, size, 0)
