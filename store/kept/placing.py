"""Adding files to an object folder, so that none is ever seen half written."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

from agent_time_machine.store.kept import layout
from agent_time_machine.store.kept.loose import CHUNK_BYTES
from agent_time_machine.store.platform import durable, fs, linking

# Git passes over such a name, and `git gc` deletes one that is left behind.
_TEMPORARY = b"tmp_tm_"
_READ_ONLY = 0o444


class NewFiles:
    """Only one process at a time may use a scratch folder, since it clears what the last left."""

    def __init__(self, path_of: Callable[[bytes], bytes], scratch: bytes = b"") -> None:
        """`path_of` says where the file of a name belongs."""
        self.path_of = path_of
        self._scratch = scratch or path_of(b"pack")
        self._unsynced: dict[bytes, None] = {}
        for name in layout.names_in(self._scratch):
            if name.startswith(_TEMPORARY):
                fs.unlink(self._scratch + b"/" + name)

    @contextlib.contextmanager
    def temporary(self) -> Iterator[tuple[BinaryIO, bytes]]:
        self._make_folder(self._scratch)
        path = self._scratch + b"/" + _TEMPORARY + os.urandom(6).hex().encode()
        try:
            with os.fdopen(durable.create(path), "w+b") as file:
                yield file, path
        finally:
            with contextlib.suppress(FileNotFoundError):
                fs.unlink(path)

    def finish(self, file: BinaryIO, temporary: bytes, name: bytes) -> None:
        file.flush()
        durable.set_mode(file.fileno(), _READ_ONLY)
        linking.give_to_folder_owner(temporary)
        durable.sync_file(file.fileno())
        fs.replace(temporary, self._prepare(name))

    def write(self, name: bytes, data: bytes) -> None:
        with self.temporary() as (file, temporary):
            file.write(data)
            self.finish(file, temporary, name)

    def link_or_copy(self, source: bytes, name: bytes) -> None:
        """Takes the place of any file of that name."""
        place = self._prepare(name)
        with contextlib.suppress(OSError):
            linking.hard_link(source, place)
            linking.give_to_folder_owner(place)
            self._unsynced[place] = None
            return
        with open(source, "rb") as original, self.temporary() as (file, temporary):
            if not linking.reflink(original.fileno(), file.fileno()):
                while chunk := original.read(CHUNK_BYTES):
                    file.write(chunk)
            self.finish(file, temporary, name)

    def sync(self) -> None:
        durable.sync_all([os.fsdecode(path) for path in self._unsynced])
        self._unsynced.clear()

    def _prepare(self, name: bytes) -> bytes:
        place = self.path_of(name)
        self._make_folder(folder := os.path.dirname(place))
        self._unsynced[folder] = None
        return place

    def _make_folder(self, folder: bytes) -> None:
        if not os.path.isdir(folder):
            self._make_folder(parent := os.path.dirname(folder))
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder)
            linking.give_to_folder_owner(folder)
            self._unsynced[parent] = None
