"""The first reading of a large tree, done beside the writer and not under its lock.

A survey leaves packs and an index in a folder of its own. The writer then adopts both and scans
once more, which finds whatever changed meanwhile. A survey that dies leaves only that folder.
"""

import shutil

from agent_time_machine.store.model.entries import Reason
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.wanted import DEEP, Wanted
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.layout import encode_state
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.recording import parallel_scan
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import INDEX, Tracker
from agent_time_machine.store.scanning.index import Index
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.scanning.scan import NOT_SCANNED, Scan
from agent_time_machine.store.workspace import Workspace, disk_usage

INCOMING = "incoming"
# Fewer than this are read in about the time that another process takes to start.
_LARGE = 10_000


def is_needed(tracker: Tracker) -> bool:
    root = tracker.recorded()
    if root is None or root.reason is not Reason.PENDING or tracker.rules.never_scanned:
        return False
    count, folders = 0, [tracker.rules.root]
    while folders and count < _LARGE:
        names, below = parallel_scan.listed(folders.pop())
        count += names
        folders += below
    return count >= _LARGE


def survey_borrowing(workspace: Workspace, progress: Progress | None = None) -> None:
    """Leaves out what the shared packs hold. They must be held `in_use` until `adopt` is done."""
    workspace.objects.reopen_packs()
    survey(workspace, progress, borrows=True)


def survey(
    workspace: Workspace, progress: Progress | None = None, *, borrows: bool = False
) -> None:
    """Forks, so it is for a process that does nothing else."""
    incoming = workspace.folder / INCOMING
    shutil.rmtree(incoming, ignore_errors=True)
    incoming.mkdir(0o700)
    rules = Rules(workspace)
    room = workspace.home.meter.read().room(rules.settings.quota_mb, workspace.id)

    def new_batch() -> Batch:
        batch = Batch(workspace.objects, incoming)
        batch.room, batch.borrows = room, borrows
        return batch

    index, ready = Index(), {}
    for read in [*parallel_scan.read_all(rules, new_batch, progress)]:
        ready.update(read.entries)
        index.absorb(read.folders, read.linked)
        room = room.less(read.size)
    batch = new_batch()
    progress = None if ready else progress  # Little is left, and its count would start again.
    scan = Scan(rules, index, Trees(batch.read), batch, progress=progress, ready=ready)
    index.state = encode_state(scan.run(NOT_SCANNED, Wanted(DEEP)), batch.add)
    for unreached in ready:
        index.drop(unreached)
    batch.flush()
    index.save(incoming / INDEX)


def adopt(tracker: Tracker) -> None:
    """Record what a finished survey found. Needs the lock."""
    objects, incoming = tracker.workspace.objects, tracker.workspace.folder / INCOMING
    index = Index.load(incoming / INDEX)
    if index.state:
        size, batch = disk_usage(incoming), tracker.writer.batch
        tracker.workspace.home.meter.add(tracker.workspace.id, size, max(size - batch.room.bulk, 0))
        batch.room = batch.room.less(size)
        for file in (*incoming.glob("*.pack"), *incoming.glob("*.idx")):
            fs.replace(file, objects.pack_folder / file.name)
        durable.sync(objects.pack_folder)
        objects.reopen_packs()
        index.unsaved = True
        tracker.start_from(tracker.trees.root(index.state), index)
        capture(tracker, CaptureRequest(flush=True))
    shutil.rmtree(incoming, ignore_errors=True)
