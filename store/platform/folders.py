"""An open folder, and what can be done to the names in it. No link is ever followed."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import time

from agent_time_machine.store.platform import fs

_FLAGS = os.O_RDONLY | fs.O_DIRECTORY | fs.O_NOFOLLOW


class OpenFolder:
    """It stays the same folder, even if a link takes its place or a parent's."""

    __slots__ = ("fd",)

    def __init__(self, name: bytes, parent: OpenFolder | None = None) -> None:
        self.fd: int = fs.open(name, _FLAGS, dir_fd=parent.fd if parent else None)

    def close(self) -> None:
        os.close(self.fd)

    def names(self) -> list[bytes]:
        return sorted(map(os.fsencode, fs.listdir(self.fd)))

    def status(self, name: bytes | None = None) -> os.stat_result:
        """With no name, the folder's own."""
        return fs.fstat(self.fd) if name is None else fs.lstat(name, dir_fd=self.fd)

    def statuses(self, names: list[bytes]) -> dict[bytes, os.stat_result]:
        """Of the names that exist. This is the scan's inner loop."""
        lstat, fd, found = fs.lstat, self.fd, {}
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
        return fs.readlink(name, dir_fd=self.fd)

    def create(self, name: bytes) -> int:
        return fs.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self.fd)

    def make_folder(self, name: bytes) -> None:
        fs.mkdir(name, 0o700, dir_fd=self.fd)

    def make_link(self, name: bytes, target: bytes) -> None:
        fs.symlink(target, name, dir_fd=self.fd)

    def make_hard_link(self, name: bytes, source: OpenFolder, target: bytes) -> None:
        fs.link(target, name, src_dir_fd=source.fd, dst_dir_fd=self.fd, follow_symlinks=False)

    def set_date(self, name: bytes, date_ns: int | None) -> None:
        """Its mtime. None stands for now."""
        if date_ns is None:
            fs.utime(name, dir_fd=self.fd, follow_symlinks=False)
        else:
            fs.utime(name, ns=(time.time_ns(), date_ns), dir_fd=self.fd, follow_symlinks=False)

    def rename(self, old: bytes, new: bytes, into: OpenFolder | None = None) -> None:
        fs.rename(old, new, src_dir_fd=self.fd, dst_dir_fd=(into or self).fd)

    def remove(self, name: bytes) -> None:
        fs.unlink(name, dir_fd=self.fd)

    def remove_folder(self, name: bytes) -> None:
        fs.rmdir(name, dir_fd=self.fd)

    def set_mode(self, mode: int) -> None:
        fs.fchmod(self.fd, mode)

    def set_owner(self, name: bytes, like: os.stat_result) -> None:
        """Root, as in a container, must not take a person's files from them."""
        if sys.platform != "win32" and os.geteuid() == 0 and (like.st_uid or like.st_gid):
            with contextlib.suppress(OSError):
                os.chown(name, like.st_uid, like.st_gid, dir_fd=self.fd, follow_symlinks=False)

    def pin(self, name: bytes) -> list[int]:
        """Descriptors that keep a file's blocks from being freed, where the system has such."""
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                return [fs.open(name, os.O_PATH | fs.O_NOFOLLOW, dir_fd=self.fd)]
        return []
