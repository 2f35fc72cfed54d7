"""Writes that survive a crash. Everything in the home is for its owner alone."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

TEMPORARY_PREFIX = "tmp_"


def create(path: str | Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(fd, view) :]


def sync(path: str | Path) -> None:
    """Flush a file, or the names in a folder."""
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def start_sync(fd: int) -> None:
    """Send a file on its way to the disk, so that many can be waited for together."""
    if hasattr(os, "posix_fadvise"):
        with contextlib.suppress(OSError):
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)


def sync_all(paths: Sequence[str]) -> None:
    """Flush those of these files and folders that still exist."""
    for flush in (start_sync, os.fsync):
        for path in paths:
            try:
                fd = os.open(path, os.O_RDONLY)
            except (FileNotFoundError, NotADirectoryError):
                continue
            try:
                flush(fd)
            finally:
                os.close(fd)


def temporary_name(folder: str | Path) -> str:
    # `git fsck` passes over a leftover of this name.
    return f"{folder}/{TEMPORARY_PREFIX}obj_{os.urandom(6).hex()}"


def replace(
    path: str | Path, data: bytes, *, synced: bool = True, scratch: str | Path | None = None
) -> None:
    """Put a whole file in place. A crash leaves the old one, and perhaps a temporary file."""
    folder = os.path.dirname(path)
    temporary = temporary_name(scratch or folder)
    fd = create(temporary)
    try:
        try:
            write_all(fd, data)
            if synced:
                os.fsync(fd)
        finally:
            os.close(fd)
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    if synced:
        sync(folder)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(mode=0o700, exist_ok=True)
        sync(path.parent)
