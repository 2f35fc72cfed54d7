"""What a watcher would have reported, found by comparing the disk with the index.

It costs one `lstat` for each path and judges no rules, which a scan does in every folder. A folder
is listed only when its own stamp has changed.
"""

from array import array
from stat import S_IFDIR

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.wanted import DEEP, REREAD, Wanted
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.stamp_readers import StampReaders
from agent_time_machine.store.platform.stamps import FOLDER
from agent_time_machine.store.scanning.index import Folder, Index


class Poller:
    def __init__(self) -> None:
        self._readers = StampReaders()
        # For each folder: its stamp when it was last listed, and the names that it had then.
        self._listed: dict[bytes, tuple[int, bytes]] = {}
        # For each folder: what the index had, and the paths of the folders in that.
        self._below: dict[bytes, tuple[Folder, list[bytes]]] = {}

    def take(self, root: bytes, index: Index) -> Wanted:
        # The root is always visited, since rules come from outside the workspace too.
        wanted = Wanted(REREAD)
        folders = self._comparable(index, wanted)
        requests = [(paths.join(root, path), known.names) for path, known in folders]
        listed, self._listed = self._listed, {}
        for (path, known), reading in zip(folders, self._readers.read(requests), strict=True):
            if reading is None or reading[0] != S_IFDIR | known.mode:
                wanted.add(path, DEEP)
                continue
            _, own, stamps = reading
            changed = _changed(known, stamps) if stamps != known.stamps else []
            listing = own, known.names
            if not own or listed.get(path) != listing:
                changed += _came_or_went(paths.join(root, path), known)
            if not changed:
                self._listed[path] = listing
            for name in changed:
                wanted.add(paths.join(path, name), DEEP)
            if b"/.git/" in b"/%s/" % known.names:  # Its ignore rules may have changed.
                wanted.add(path, REREAD)
        return wanted

    def close(self) -> None:
        self._readers.close()

    def _comparable(self, index: Index, wanted: Wanted) -> list[tuple[bytes, Folder]]:
        """The folders whose stamps tell all. The others are added to `wanted`."""
        earlier, self._below = self._below, {}
        found, waiting = [], [b""]
        for path in waiting:
            known = index.folders.get(path)
            if known is None or known.reason or not known.rules:
                wanted.add(path, DEEP)
                continue
            below = earlier.get(path)
            if below is None or below[0] is not known:
                names = (name for name, stamp in known.unpacked().items() if stamp == FOLDER)
                below = known, [paths.join(path, name) for name in names]
            self._below[path] = below
            waiting += below[1]
            found.append((path, known))
        return found


def _changed(known: Folder, packed: bytes) -> list[bytes]:
    pairs = zip(known.unpacked().items(), array("q", packed), strict=True)
    return [name for (name, before), now in pairs if before != now]


def _came_or_went(absolute: bytes, known: Folder) -> list[bytes]:
    """The empty name stands for all of them."""
    try:
        return [*known.unpacked().keys() ^ set(fs.listdir(absolute))]
    except OSError:
        return [b""]
