"""What a watcher would have reported, found by comparing the disk with the index.

It asks for the status of each path and judges no rules, which a scan does in every folder. A
folder is passed over if its sum is the same as when it last matched the index. Any other is
compared name by name, and listed only when its own stamp has changed.
"""

from array import array
from stat import S_IFDIR

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.wanted import DEEP, REREAD, Wanted
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.folder_sums import UNKNOWN
from agent_time_machine.store.platform.stamp_readers import Reading, StampReaders
from agent_time_machine.store.platform.stamps import FOLDER
from agent_time_machine.store.scanning.index import Folder, Index


class _Polled:
    """One folder, for as long as the index says the same of it."""

    __slots__ = ("absolute", "below", "files", "has_git", "known", "listed_at", "path", "sum")

    def __init__(self, root: bytes, path: bytes, known: Folder) -> None:
        self.path, self.absolute, self.known = path, paths.join(root, path), known
        self.below, self.files = [], known.names
        if FOLDER in array("q", known.stamps):  # Each of those has a sum of its own.
            stamps = known.unpacked().items()
            self.below = [paths.join(path, name) for name, stamp in stamps if stamp == FOLDER]
            self.files = b"/".join(name for name, stamp in stamps if stamp != FOLDER)
        self.has_git = b"/.git/" in b"/%s/" % known.names
        # Its own stamp and its sum when it last matched the index, if they can be trusted.
        self.listed_at, self.sum = 0, UNKNOWN


class Poller:
    def __init__(self) -> None:
        self._readers = StampReaders()
        self._polled: dict[bytes, _Polled] = {}

    def take(self, root: bytes, index: Index) -> Wanted:
        # The root is always visited, since rules come from outside the workspace too.
        wanted, is_first = Wanted(REREAD), not self._polled
        folders = self._comparable(root, index, wanted)
        # Sums pay only from the next time, which a command without a recorder never sees. They
        # come before the stamps, so that a write between the two changes the next sum.
        sums = [UNKNOWN] * len(folders)
        if not is_first:
            sums = self._readers.sums([(one.absolute, one.files) for one in folders])
        doubted = [
            (one, now) for one, now in zip(folders, sums, strict=True) if not now or now != one.sum
        ]
        readings = self._readers.read([(one.absolute, one.known.names) for one, _ in doubted])
        for (one, now), reading in zip(doubted, readings, strict=True):
            one.listed_at = _compare(one, reading, wanted)
            one.sum = now if one.listed_at else UNKNOWN
        return wanted

    def close(self) -> None:
        self._readers.close()

    def _comparable(self, root: bytes, index: Index, wanted: Wanted) -> list[_Polled]:
        """The folders whose stamps tell all. The others are added to `wanted`."""
        earlier, polled, waiting = self._polled, {}, [b""]
        for path in waiting:
            known, one = index.folders.get(path), earlier.get(path)
            if known is None or known.reason or not known.rules:
                wanted.add(path, DEEP)
                continue
            if one is None or one.known is not known:
                one = _Polled(root, path, known)
            if one.has_git:  # Its ignore rules may have changed.
                wanted.add(path, REREAD)
            polled[path] = one
            waiting += one.below
        self._polled = polled
        return [*polled.values()]


def _compare(one: _Polled, reading: Reading, wanted: Wanted) -> int:
    """Adds what differs to `wanted`. If nothing does, it gives the folder's own stamp, else 0."""
    known = one.known
    if reading is None or reading[0] != S_IFDIR | known.mode:
        wanted.add(one.path, DEEP)
        return 0
    _, own, stamps = reading
    changed = _changed(known, stamps) if stamps != known.stamps else []
    if not own or own != one.listed_at:
        changed += _came_or_went(one.absolute, known)
    for name in changed:
        wanted.add(paths.join(one.path, name), DEEP)
    return 0 if changed else own


def _changed(known: Folder, packed: bytes) -> list[bytes]:
    pairs = zip(known.unpacked().items(), array("q", packed), strict=True)
    return [name for (name, before), now in pairs if before != now]


def _came_or_went(absolute: bytes, known: Folder) -> list[bytes]:
    """The empty name stands for all of them."""
    try:
        return [*known.unpacked().keys() ^ set(fs.listdir(absolute))]
    except OSError:
        return [b""]
