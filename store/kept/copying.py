"""Copying into a pool what cannot be linked. It may stop anywhere, and goes on from there."""

import contextlib
import os
from collections.abc import Callable
from typing import NamedTuple

from agent_time_machine.store.kept.keeping import Unlinked
from agent_time_machine.store.kept.layout import PoolFolder, size_of, unit_of
from agent_time_machine.store.kept.locks import locked
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform import durable, fs, linking
from agent_time_machine.store.platform.reading import read_at

_CHUNK_BYTES = 1 << 20
_SYNCED_TOGETHER = 64
_BLOCK_BYTES = 4096


class _Unit(NamedTuple):
    """A loose object, or a pack with its index: of no use unless all of it fits."""

    files: list[Unlinked]
    size: int
    written_ns: int


class Copier:
    def __init__(self, pool: PoolFolder, room: int, stop: Callable[[], bool]) -> None:
        self._pool = pool
        self._room = room
        self._stop = stop
        self._can_reflink = True
        self._locks = contextlib.ExitStack()
        # The descriptor, temporary path and name of each copy that waits to be synced.
        self._finished: list[tuple[int, bytes, bytes]] = []
        self.written = 0
        self.was_stopped = False

    def copy(self, files: list[Unlinked]) -> bool:
        """Says whether nothing was left for want of time or room, or to another process."""
        with contextlib.suppress(FileExistsError):
            os.mkdir(self._pool.partial, 0o700)
        is_done = True
        with self._locks:
            for unit in _in_order(files):
                if self._must_stop():
                    is_done = False
                    break
                is_done &= self._copy_unit(unit)
                if len(self._finished) >= _SYNCED_TOGETHER or unit.size > _CHUNK_BYTES:
                    self._put_in_place()
            self._put_in_place()
        return is_done

    def _copy_unit(self, unit: _Unit) -> bool:
        begun = sum(size_of(self._partial(file)) for file in unit.files)
        fits = unit.size - begun <= self._room - self.written
        try:
            return (fits or self._can_reflink) and all(self._copy(f, fits) for f in unit.files)
        except FileNotFoundError:  # The next pass finds where git moved its objects.
            return True
        except (Busy, PermissionError):
            return False

    def _copy(self, file: Unlinked, fits: bool) -> bool:
        if os.path.exists(self._pool.file(file.name)):
            return True
        partial = self._partial(file)
        with contextlib.ExitStack() as lock, open(file.source, "rb", buffering=0) as source:
            fd = lock.enter_context(locked(partial, 0))
            if not self._reflink(source.fileno(), fd) and not (
                fits and self._append(source.fileno(), fd)
            ):
                return False
            self._finished.append((fd, partial, file.name))
            self._locks.push(lock.pop_all())
        return True

    def _reflink(self, source: int, fd: int) -> bool:
        self._can_reflink = self._can_reflink and linking.reflink(source, fd)
        if self._can_reflink:
            os.close(durable.open_private(os.fsdecode(self._pool.reflinked)))
        return self._can_reflink

    def _append(self, source: int, fd: int) -> bool:
        offset = os.lseek(fd, 0, os.SEEK_END)
        while chunk := read_at(source, _CHUNK_BYTES, offset):
            durable.write_all(fd, chunk)
            self.written += max(len(chunk), _BLOCK_BYTES)
            offset += len(chunk)
            if len(chunk) == _CHUNK_BYTES:
                durable.start_writing(fd, offset - len(chunk), len(chunk))
                if self._must_stop():
                    return False
        return True

    def _must_stop(self) -> bool:
        self.was_stopped = self.was_stopped or self._stop()
        return self.was_stopped

    def _put_in_place(self) -> None:
        durable.sync_open([fd for fd, _, _ in self._finished])
        for _, partial, name in self._finished:
            place = self._pool.file(name)
            with contextlib.suppress(FileNotFoundError):
                os.stat(partial)
                os.makedirs(os.path.dirname(place), 0o700, exist_ok=True)
                fs.replace(partial, place)
        self._finished.clear()
        self._locks.close()

    def _partial(self, file: Unlinked) -> bytes:
        """An unfinished copy is not synced, so one from before a restart is not continued."""
        return b"%s/%s-%s" % (self._pool.partial, linking.boot_id(), file.name.replace(b"/", b"-"))


def _in_order(files: list[Unlinked]) -> list[_Unit]:
    """Small ones from the newest, which is what an agent just did. Then the rest by size."""
    units: dict[bytes, _Unit] = {}
    for file in {file.name: file for file in files}.values():
        with contextlib.suppress(FileNotFoundError):
            status, stem = os.stat(file.source), unit_of(file.name)
            before = units.get(stem, _Unit([], 0, 0))
            size = before.size + max(status.st_size, _BLOCK_BYTES)
            units[stem] = _Unit([*before.files, file], size, status.st_mtime_ns)
    return sorted(units.values(), key=lambda unit: (max(unit.size, _CHUNK_BYTES), -unit.written_ns))
