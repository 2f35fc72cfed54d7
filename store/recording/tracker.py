"""The one writer of a workspace: its lock, and what it knows of the disk.

The index always describes the newest snapshot's state. A look runs ahead of that, and `settle`
brings the two together again: whatever was seen but not recorded goes back into doubt.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from agent_time_machine.store.home import registry, vault_key
from agent_time_machine.store.model.entries import Entry, Kind, Reason
from agent_time_machine.store.model.errors import (
    BadInput,
    Damaged,
    NotRecorded,
    TimeMachineError,
    cannot_write,
)
from agent_time_machine.store.model.former import Former
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.model.wanted import DEEP, REREAD, Wanted
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.recording import backlog
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.scanning.index import Index, hard_links
from agent_time_machine.store.scanning.large_saver import ReadsLarge
from agent_time_machine.store.scanning.polling import Poller
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.scanning.scan import NOT_SCANNED, Scan
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.store.platform.watching import Watcher

INDEX = "index"
_NEVER_SCANNED = Entry(Kind.GAP, reason=Reason.UNWALKED)
# The recorder settles a log in the background well before this.
_LONGEST_LOG = 3000
# Comparing this many paths with the disk takes about as long as starting two hooks.
_MANY_ENTRIES = 10_000


class Tracker:
    def __init__(self, workspace: Workspace, watcher: Watcher | None = None) -> None:
        self.workspace = workspace
        self.watcher = watcher
        self.writer = Writer(workspace)
        self.trees = self.writer.trees
        self.rules = Rules(workspace)
        # Another process is reading the whole tree, so looks keep to the paths that are named.
        self.surveying = False
        # Whether the last look left something out that it was asked for.
        self.fell_short = False
        # What it left out of the paths that it was given by name.
        self.cut_off = Wanted()
        self._index: Index | None = None
        self._poller = Poller()
        self._dirty = Wanted(DEEP)
        self._ahead = False
        self._survey: tuple[Entry | None, Index] | None = None
        self._lock_file = workspace.folder / registry.LOCK
        self._first_lock = True
        self._watcher_was: tuple[str, int] | None = None

    @contextlib.contextmanager
    def locked(self, timeout: float) -> Iterator[Tracker]:
        workspace = self.workspace
        workspace.home.upgrade()
        try:
            with file_lock(self._lock_file, timeout), self._keeping_objects(timeout):
                try:
                    self._refresh()
                    yield self
                finally:
                    self.writer.abandon()
                    if self._ahead:
                        self.forget()
        except OSError as error:
            raise cannot_write(workspace.home.path, error) from error

    @property
    def head(self) -> Snapshot | None:
        return self.workspace.snapshots.latest()

    def recorded(self) -> Entry | None:
        """The root as the newest snapshot has it. A state that cannot be read is not known."""
        head = self.head
        if head is not None:
            with contextlib.suppress(Damaged):
                return self.trees.root(head.after)
        return _NEVER_SCANNED if self.rules.never_scanned else NOT_SCANNED

    def look(
        self,
        recorded: Entry | None,
        named: Wanted,
        *,
        cheap: bool = False,
        reads_large: bool = False,
        stop: Callable[[], bool] | None = None,
        progress: Progress | None = None,
    ) -> Entry | None:
        """The root as it is now. A `cheap` look never scans: it may see only what is named."""
        if origin := self.workspace.origin:
            raise BadInput(
                f"This timeline was pulled from {origin}, and is read-only.",
                hint=Hint.RESTORE_ELSEWHERE(),
            )
        root, index = self._survey or (recorded, self._current_index())
        self._index, self._survey, self._ahead = index, None, True
        dirty = self._gather(index)
        whole = bool(dirty.flags & DEEP) or self.watcher is None
        if whole:
            self._check_identity()
        passes = []
        if whole and (cheap or self.surveying):
            passes.append((named, True))
        else:
            self._dirty = Wanted()
            if whole and not dirty.flags & DEEP:
                dirty.merge(self._poller.take(self.rules.root, index))
            if whole and stop is not None:
                passes.append((named, True))  # First, in case time runs out.
            else:
                dirty.merge(named)
            passes.append((dirty, self.rules.never_scanned))
        self.fell_short = self.surveying and not cheap
        self.cut_off = Wanted()
        for wanted, only in passes:
            if wanted:
                scan = Scan(
                    *(self.rules, index, self.trees, self.writer.batch),
                    watches=self.watcher,
                    reads_large=ReadsLarge.NAMED if reads_large else ReadsLarge.NONE,
                    stop=stop,
                    progress=progress,
                )
                root = scan.run(root, wanted, only=only)
                self._dirty.merge(scan.left)
                self.fell_short |= scan.stopped
                if scan.stopped and wanted is passes[0][0]:
                    self.cut_off = scan.left
        return root

    @property
    def index(self) -> Index:
        """As the last look has left it."""
        if self._index is None:
            self._index = self._current_index()
        return self._index

    def hard_links(self) -> dict[bytes, Former]:
        """The files that have several names today."""
        return hard_links(self.index.linked)

    def settle(self, waiting: list[bytes]) -> None:
        """All that the look saw is now recorded, apart from the `waiting` paths."""
        assert self._index is not None
        self._doubt(self._index, waiting)
        head = self.head
        self._index.state = head.after if head else b""
        self._ahead = False

    def is_current(self) -> bool:
        """Whether the watcher proves that all is recorded. Needs no lock."""
        # In this order, since a look in another thread is `_ahead` before it takes the events.
        return bool(self.watcher and self.watcher.is_quiet()) and not (self._ahead or self._dirty)

    def looks_slowly(self) -> bool:
        """Whether a look has to visit every path, and there are many."""
        is_watched = self.watcher is not None and not self.watcher.failure
        return not is_watched and self._index is not None and self._index.entries >= _MANY_ENTRIES

    def start_from(self, root: Entry | None, index: Index) -> None:
        """Let the next look begin with what a survey found."""
        self._survey = root, index
        self.surveying = False
        self.doubt_everything()

    def trust_saved_index(self) -> None:
        """With no watcher, let the first look only compare stamps, as later ones do."""
        if self.watcher is None and self._index is None and self._survey is None:
            self._dirty.flags &= ~DEEP

    def doubt_everything(self) -> None:
        """Make the next look a scan, for the writes that raise no event."""
        self._dirty.flags |= DEEP

    def forget(self) -> None:
        """Drop what is held in memory, after a failure or a change to the store."""
        self._index, self._survey, self._ahead = None, None, False
        self.trees.forget()
        self.doubt_everything()

    def discard_index(self) -> None:
        """Make the next look read every file again."""
        self.forget()
        (self.workspace.folder / INDEX).unlink(missing_ok=True)

    def accept_root(self) -> None:
        """The folder at the workspace's path is one that we made, and no stranger."""
        self._check_identity(flag=False)

    def is_unmounted(self) -> bool:
        return self.workspace.home.registry.is_unmounted(self.workspace.registration)

    def wants_upkeep(self) -> bool:
        """Whether pruning and packing should not wait for a quiet time."""
        usage, quota_mb = self.workspace.home.meter.read(), self.rules.settings.quota_mb
        return usage.is_pressing(quota_mb) or usage.is_cramped(quota_mb, self.workspace.id)

    def rest(self, synced: list[bytes] | None = None) -> None:
        """Put away what would otherwise be done again. Needs the lock."""
        self.workspace.log.settle(self.workspace.objects, synced)
        self._save_index()

    def close(self) -> None:
        if self._index is not None and self._index.unsaved:
            with contextlib.suppress(TimeMachineError), self.locked(0):
                self._save_index()
        if self.watcher is not None:
            self.watcher.close()
        self._poller.close()
        self.workspace.close()

    def _keeping_objects(self, timeout: float) -> contextlib.AbstractContextManager[object]:
        """Whoever deletes from shared packs takes no member's lock, and so needs one of its own."""
        shared = self.workspace.objects.find_shared()
        self.writer.batch.borrows = shared is not None
        return shared.in_use(timeout) if shared else contextlib.nullcontext()

    def _save_index(self) -> None:
        if self._index is not None and self._index.unsaved and self._index.state:
            self._index.save(self.workspace.folder / INDEX)

    def _refresh(self) -> None:
        workspace = self.workspace
        workspace.home.check_format()
        if workspace.registration.path != str(workspace.root):
            raise NotRecorded(
                f"{workspace.root} has moved to {workspace.registration.path}.",
                hint="Run the command there.",
            )
        if workspace.sql.replaced():
            raise workspace.sql.damaged("is missing, or was replaced")
        settings, brain = workspace.settings(), workspace.home.registry.brain_at(workspace.root)
        known = self.rules.settings, self.rules.brain, self.rules.sealer.key_generation
        if (settings, brain, vault_key.generation(workspace.home, settings)) != known:
            self.rules = Rules(workspace)
            self.doubt_everything()
        # Upkeep may have deleted packs, and nothing may count on what they held.
        workspace.objects.reopen_packs()
        self.writer.abandon()
        self.writer.batch.room = workspace.home.meter.read().room(settings.quota_mb, workspace.id)
        unfinished = False
        if self._first_lock:
            self._first_lock = False
            head = self.head
            unfinished = head is not None and not workspace.objects.refs.is_loose(head.id)
        if unfinished or workspace.log.length() > _LONGEST_LOG:
            workspace.log.settle(workspace.objects)

    def _current_index(self) -> Index:
        index = self._index or Index.load(self.workspace.folder / INDEX)
        head = self.head
        self.writer.batch.is_first = head is None
        if head is None or not index.state:
            return Index()
        if index.state != head.after:  # Another process has recorded since.
            try:
                changes = self.trees.diff(self.trees.root(index.state), self.trees.root(head.after))
                doubted = []
                for path, before, after in changes:
                    # A large file keeps its date and its links when its gap is filled in.
                    if backlog.key_of(before) and after is not None and after.is_content:
                        index.doubt_stamp(path)
                        self._dirty.add(path)
                    else:
                        doubted.append(path)
                self._doubt(index, doubted)
            except Damaged:
                self.doubt_everything()
                return Index()
        return index

    def _doubt(self, index: Index, doubted: list[bytes]) -> None:
        index.invalidate(doubted)
        index.end_look()
        for path in doubted:
            self._dirty.add(path, DEEP)

    def _gather(self, index: Index) -> Wanted:
        """Everything that may differ from the index."""
        dirty = self._dirty
        if self.watcher is not None:
            dirty.merge(self.watcher.take())
            self._note_watcher(self.watcher)
        if self.rules.tracking_changed() and not dirty.flags & DEEP:
            for path, folder in index.folders.items():
                if folder.tracked:
                    dirty.add(path)
            dirty.flags |= REREAD  # So that the root is visited even if it alone is in doubt.
        for path in index.linked:
            dirty.add(path)
        return dirty

    def _note_watcher(self, watcher: Watcher) -> None:
        """Keep its troubles where `tm status` finds them."""
        if (now := (watcher.failure, watcher.overflows)) != self._watcher_was:
            trouble = {"time": time.time(), "failure": now[0], "overflows": now[1]}
            self.workspace.facts.put("watcher", trouble if any(now) else None)
            self._watcher_was = now

    def _check_identity(self, *, flag: bool = True) -> None:
        known, root = self.workspace.registration, self.workspace.root
        inode, born_ns = registry.identity(root)
        replaced = (inode, born_ns) != (known.inode, known.born_ns)
        if inode and (replaced or not known.mount) and not self.is_unmounted():
            replaced_at = time.time() if flag and replaced else known.replaced_at
            found = known._replace(inode=inode, born_ns=born_ns, replaced_at=replaced_at)
            self.workspace.home.registry.save(registry.with_mount(found))
