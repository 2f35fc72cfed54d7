"""Reading a large tree's folders in several processes, since one interpreter uses one core.

Each process gets an equal part of every limit. What a part turns away is left in doubt, so the
next scan judges it against the whole. A process that fails leaves its folders unread.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agent_time_machine.store.model import file_names, paths
from agent_time_machine.store.model.entries import Entry, is_folder
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.wanted import DEEP, Wanted
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.platform import workers
from agent_time_machine.store.platform.workers import CAN_FORK, cores
from agent_time_machine.store.scanning.index import Folder, Index
from agent_time_machine.store.scanning.rules import Rules, is_version_control
from agent_time_machine.store.scanning.saving import IGNORED_TOTAL_LIMIT
from agent_time_machine.store.scanning.scan import MOST_ENTRIES, NOT_SCANNED, Scan

_MOST_PROCESSES = 4
# Several shares for each process even out the work.
_SHARES_EACH = 8


class Read(NamedTuple):
    """What one process read."""

    entries: dict[bytes, Entry]
    folders: dict[bytes, Folder]
    linked: dict[bytes, tuple[int, int]]
    size: int


def listed(folder: bytes) -> tuple[int, list[bytes]]:
    """How many names a folder has, and the folders in it that a scan is likely to enter."""
    try:
        with os.scandir(folder) as listing:
            entries = [*listing]
        if any(entry.name in file_names.REGENERABLE_MARKERS for entry in entries):
            return 0, []
        below = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return 0, []
    return len(entries), [
        entry.path
        for entry in below
        if not is_version_control(entry.name, entry.path)
        and not file_names.sounds_regenerable(entry.name)
    ]


def read_all(
    rules: Rules, new_batch: Callable[[], Batch], progress: Progress | None
) -> Iterator[Read]:
    """Forks, so it is for a process that does nothing else."""
    count = min(cores(), _MOST_PROCESSES) if CAN_FORK else 1
    if count < 2:
        return

    def work(shares: Iterator[list[bytes]], send: Callable[[Read | int], None]) -> None:
        send(_read(rules, new_batch(), shares, count, lambda _, done, __: send(done)))

    files_read = [0] * count
    messages = workers.run(work, _divide(rules.root, count * _SHARES_EACH), count)
    with contextlib.closing(messages):
        for worker, message in messages:
            if isinstance(message, Read):
                yield message
            elif progress is not None:
                files_read[worker] = message
                progress("reading files", sum(files_read), None)


def _divide(root: bytes, parts: int) -> list[list[bytes]]:
    """Folders, none inside another, that hold most of the tree. The largest come first."""
    below: dict[bytes, list[bytes]] = {}
    weights: dict[bytes, int] = {}
    order = [root]
    for folder in order:  # It grows, parents first.
        weights[folder], below[folder] = listed(folder)
        order += below[folder]
    for folder in reversed(order):
        weights[folder] += sum(map(weights.__getitem__, below[folder]))
    chosen, candidates = [], [*below[root]]
    for folder in candidates:
        if weights[folder] > weights[root] / parts and below[folder]:
            candidates += below[folder]
        else:
            chosen.append(folder)
    chosen.sort(key=weights.__getitem__, reverse=True)
    cut, step = len(root.rstrip(b"/")) + 1, len(chosen) // workers.MOST_TASKS + 1
    chosen = [folder[cut:] for folder in chosen]
    return [chosen[at : at + step] for at in range(0, len(chosen), step)]


def _read(
    rules: Rules, batch: Batch, shares: Iterator[list[bytes]], parts: int, progress: Progress
) -> Read:
    index, trees = Index(), Trees(batch.read)
    index.entries = MOST_ENTRIES - MOST_ENTRIES // parts
    index.ignored_bytes = IGNORED_TOTAL_LIMIT - IGNORED_TOTAL_LIMIT // parts
    batch.room = batch.room.divided(parts)
    scan = Scan(rules, index, trees, batch, progress=progress)
    root: Entry | None = NOT_SCANNED
    entries = {}
    for share in shares:
        root = scan.run(root, Wanted.of(share, DEEP), only=True)
        for path in share:
            if (entry := trees.lookup(root, path)) and is_folder(entry) and not entry.reason:
                entries[path] = entry
    index.invalidate(
        [
            paths.join(path, name)
            for path, folder in index.folders.items()
            for name, size in (folder.ignored or {}).items()
            if not size
        ]
    )
    folders = {path: each for path, each in index.folders.items() if paths.within(path, entries)}
    linked = {path: one for path, one in index.linked.items() if paths.within(path, entries)}
    return Read(entries, folders, linked, batch.flush()[1])
