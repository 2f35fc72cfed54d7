"""An open folder, and what can be done to the names in it. No link is ever followed."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import time

_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class OpenFolder:
    """It stays the same folder, even if a link takes its place or a parent's."""

    __slots__ = ("fd",)

    def __init__(self, name: bytes, parent: OpenFolder | None = None) -> None:
        self.fd: int = os.open(name, _FLAGS, dir_fd=parent.fd if parent else None)

    def close(self) -> None:
        os.close(self.fd)

    def names(self) -> list[bytes]:
        return sorted(map(os.fsencode, os.listdir(self.fd)))

    def status(self, name: bytes | None = None) -> os.stat_result:
        """With no name, the folder's own."""
        return os.fstat(self.fd) if name is None else os.lstat(name, dir_fd=self.fd)

    def statuses(self, names: list[bytes]) -> dict[bytes, os.stat_result]:
        """Of the names that exist. This is the scan's inner loop."""
        lstat, fd, found = os.lstat, self.fd, {}
        for name in names:
            try:
                found[name] = lstat(name, dir_fd=fd)
            except (FileNotFoundError, ValueError):
                continue
            except OSError as error:
                if error.errno != errno.ENAMETOOLONG:
                    raise
        return found

    def read_link(self, name: bytes) -> bytes:
        return os.readlink(name, dir_fd=self.fd)

    def create(self, name: bytes) -> int:
        return os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self.fd)

    def make_folder(self, name: bytes) -> None:
        os.mkdir(name, 0o700, dir_fd=self.fd)

    def make_link(self, name: bytes, target: bytes) -> None:
        os.symlink(target, name, dir_fd=self.fd)

    def make_hard_link(self, name: bytes, source: OpenFolder, target: bytes) -> None:
        os.link(target, name, src_dir_fd=source.fd, dst_dir_fd=self.fd, follow_symlinks=False)

    def set_date(self, name: bytes, date_ns: int | None) -> None:
        """Its mtime. None stands for now."""
        if date_ns is None:
            os.utime(name, dir_fd=self.fd, follow_symlinks=False)
        else:
            os.utime(name, ns=(time.time_ns(), date_ns), dir_fd=self.fd, follow_symlinks=False)

    def rename(self, old: bytes, new: bytes, into: OpenFolder | None = None) -> None:
        os.rename(old, new, src_dir_fd=self.fd, dst_dir_fd=(into or self).fd)

    def remove(self, name: bytes) -> None:
        os.unlink(name, dir_fd=self.fd)

    def remove_folder(self, name: bytes) -> None:
        os.rmdir(name, dir_fd=self.fd)

    def set_mode(self, mode: int) -> None:
        os.fchmod(self.fd, mode)

    def set_owner(self, name: bytes, like: os.stat_result) -> None:
        """Root, as in a container, must not take a person's files from them."""
        if os.geteuid() == 0 and (like.st_uid or like.st_gid):
            with contextlib.suppress(OSError):
                os.chown(name, like.st_uid, like.st_gid, dir_fd=self.fd, follow_symlinks=False)

    def pin(self, name: bytes) -> list[int]:
        """Descriptors that keep a file's blocks from being freed, where the system has such."""
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                return [os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=self.fd)]
        return []
