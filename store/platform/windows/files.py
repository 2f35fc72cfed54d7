"""The file calls of `os` as POSIX means them. It is `fs` on Windows.

Unlike Python's own, they are binary, take `dir_fd` and long paths, treat a junction as a link, wait
for a file that is held open, and give as `st_ctime` the last change and not the creation.
"""

import _winapi
import contextlib
import ctypes
import errno
import msvcrt
import os
import stat as modes
import sys
import time
from ctypes.wintypes import DWORD

from agent_time_machine.store.platform.windows import api, handles, names

assert sys.platform == "win32"

AnyPath = handles.AnyPath
O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK = 1 << 24, 1 << 25, 0
# Windows counts tenths of a microsecond from 1601.
_UNIX_EPOCH = 116_444_736_000_000_000
_END_OF_FILE, _NO_PRIVILEGE = 38, 1314
_LARGEST_READ = 1 << 30


def open(path: AnyPath, flags: int, mode: int = 0o666, *, dir_fd: int | None = None) -> int:
    """A new file takes its folder's access list, whatever the mode."""
    rights = 0 if flags & os.O_WRONLY else handles.READ
    if flags & (os.O_WRONLY | os.O_RDWR):
        rights |= handles.APPEND if flags & os.O_APPEND else handles.WRITE
    how = handles.EXISTING
    if flags & os.O_CREAT:
        how = handles.NEW if flags & os.O_EXCL else handles.EITHER
    kind = handles.FOLDER if flags & O_DIRECTORY else handles.NOT_FOLDER * (rights != handles.READ)

    def attempt(options: int) -> int:
        return handles.patiently(
            lambda: handles.open_fd(path, dir_fd, rights, how, kind | options), briefly=True
        )

    fd = attempt(handles.LINK_ITSELF if flags & O_NOFOLLOW else 0)
    try:
        if flags & O_NOFOLLOW and (tag := handles.reparse_tag(fd)):
            if handles.is_link(tag):
                raise OSError(errno.ELOOP, "It is a link or a junction", path)
            # A cloud or compressed file has its content only when opened in the ordinary way.
            with contextlib.ExitStack() as stack:
                placeholder, fd = fd, attempt(0)
                stack.callback(os.close, placeholder)
                if not os.path.sameopenfile(placeholder, fd):
                    raise OSError(errno.ELOOP, "It was replaced", path)
        if dir_fd is not None and flags & O_DIRECTORY:
            _refuse_short_name(os.fsdecode(path), fd)
        if flags & os.O_TRUNC:
            os.ftruncate(fd, 0)
    except BaseException:
        os.close(fd)
        raise
    return fd


def _refuse_short_name(name: str, fd: int) -> None:
    """`GIT~1` opens `.git`."""
    if "~" in name and os.path.basename(handles.path_of(fd)).upper() != name.upper():
        raise OSError(errno.EILSEQ, "Windows takes this name for another folder's", name)


def pread(fd: int, size: int, offset: int) -> bytes:
    buffer, count = ctypes.create_string_buffer(min(size, _LARGEST_READ)), DWORD()
    place, position = api.Offset(offset=offset), os.lseek(fd, 0, os.SEEK_CUR)
    try:
        api.read_file(
            msvcrt.get_osfhandle(fd), buffer, len(buffer), ctypes.byref(count), ctypes.byref(place)
        )
    except OSError as error:
        if error.winerror != _END_OF_FILE:
            raise
    finally:
        os.lseek(fd, position, os.SEEK_SET)
    return ctypes.string_at(buffer, count.value)


def pwrite(fd: int, data: bytes, offset: int) -> int:
    count, place, position = DWORD(), api.Offset(offset=offset), os.lseek(fd, 0, os.SEEK_CUR)
    api.write_file(
        msvcrt.get_osfhandle(fd), data, len(data), ctypes.byref(count), ctypes.byref(place)
    )
    os.lseek(fd, position, os.SEEK_SET)
    return count.value


def fsync(fd: int) -> None:
    """Windows flushes only through a handle that may write, which not everything can have."""
    try:
        os.fsync(fd)
    except OSError as error:
        if error.errno not in (errno.EBADF, errno.EACCES):
            raise
        try:
            writable = handles.open_fd(".", fd, handles.APPEND)
        except OSError:
            return
        try:
            os.fsync(writable)
        except OSError:
            if not modes.S_ISDIR(os.fstat(fd).st_mode):  # A network folder cannot be flushed.
                raise
        finally:
            os.close(writable)


def fstat(fd: int) -> os.stat_result:
    """The modes are git's: 755 for a folder and 644 for a file, or 444 if it is read-only."""
    status = os.fstat(fd)
    if not modes.S_ISREG(status.st_mode) and not modes.S_ISDIR(status.st_mode):
        return status
    changed = handles.basics(fd).changed
    changed_ns = (changed - _UNIX_EPOCH) * 100 if changed > 0 else status.st_mtime_ns
    is_special = status.st_file_attributes & modes.FILE_ATTRIBUTE_REPARSE_POINT
    if is_special and handles.is_link(handles.reparse_tag(fd)):
        mode = modes.S_IFLNK | 0o777
    elif modes.S_ISDIR(status.st_mode):
        mode = modes.S_IFDIR | 0o755
        # FAT keeps no such time, and a folder's other times there ignore what happens in it.
        changed_ns = changed_ns if changed > 0 else time.time_ns()
    else:
        mode = modes.S_IFREG | (0o644 if status.st_mode & 0o200 else 0o444)
    times = {
        "st_atime": status.st_atime,
        "st_mtime": status.st_mtime,
        "st_ctime": changed_ns / 1e9,
        "st_atime_ns": status.st_atime_ns,
        "st_mtime_ns": status.st_mtime_ns,
        "st_ctime_ns": changed_ns,
    }
    return os.stat_result((mode, *status[1:9], changed_ns // 10**9), times)


def stat(
    path: AnyPath, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> os.stat_result:
    fd = handles.open_fd(path, dir_fd, options=0 if follow_symlinks else handles.LINK_ITSELF)
    try:
        return fstat(fd)
    finally:
        os.close(fd)


def lstat(path: AnyPath, *, dir_fd: int | None = None) -> os.stat_result:
    return stat(path, dir_fd=dir_fd, follow_symlinks=False)


def born_ns(path: AnyPath) -> int:
    """Wine gives the last write for this, which would make every folder seem replaced."""
    with handles.opened(path, None, options=0) as fd:
        created: int = handles.basics(fd).created
    return 0 if api.IS_WINE or not created else (created - _UNIX_EPOCH) * 100


def access(path: AnyPath, mode: int) -> bool:
    with contextlib.suppress(ValueError):
        return os.access(handles.absolute(path), mode)
    return False


def listdir(folder: bytes | int) -> list[bytes]:
    if isinstance(folder, int):
        return [*map(os.fsencode, handles.names_in(folder))]
    with handles.opened(folder, None, handles.READ, handles.FOLDER) as fd:
        return listdir(fd)


def fchmod(fd: int, mode: int) -> None:
    """A folder has no mode: its read-only attribute only tells Explorer to customise it."""
    if modes.S_ISREG(os.fstat(fd).st_mode):
        handles.set_read_only(fd, not mode & 0o200)


def utime(
    path: AnyPath,
    *,
    ns: tuple[int, int] | None = None,
    dir_fd: int | None = None,
    follow_symlinks: bool = True,
) -> None:
    accessed, written = (each // 100 + _UNIX_EPOCH for each in ns or (time.time_ns(),) * 2)
    with handles.opened(
        path, dir_fd, handles.SET_ATTRIBUTES, 0 if follow_symlinks else handles.LINK_ITSELF
    ) as fd:
        handles.set_basics(fd, accessed=accessed, written=written)


def mkdir(path: AnyPath, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    os.close(handles.open_fd(path, dir_fd, handles.READ, handles.NEW, handles.FOLDER))


def unlink(path: AnyPath, *, dir_fd: int | None = None) -> None:
    _delete(path, dir_fd, is_folder=False)


def rmdir(path: AnyPath, *, dir_fd: int | None = None) -> None:
    _delete(path, dir_fd, is_folder=True)


def _delete(path: AnyPath, folder: int | None, *, is_folder: bool) -> None:
    def attempt() -> None:
        with handles.opened(path, folder, handles.DELETE) as fd:
            if modes.S_ISDIR(fstat(fd).st_mode) != is_folder:
                number = errno.ENOTDIR if is_folder else errno.EISDIR
                raise OSError(number, os.strerror(number), path)
            handles.delete(fd)

    handles.patiently(attempt)


def remove_tree(path: AnyPath, *, dir_fd: int | None = None, ignore_errors: bool = False) -> None:
    try:
        folder = open(path, O_DIRECTORY | O_NOFOLLOW, dir_fd=dir_fd)
    except OSError:
        if ignore_errors:
            return
        raise
    passed_over = contextlib.suppress(*[OSError] * ignore_errors)
    try:
        for name in listdir(folder):
            with passed_over:
                if modes.S_ISDIR(lstat(name, dir_fd=folder).st_mode):
                    remove_tree(name, dir_fd=folder, ignore_errors=ignore_errors)
                else:
                    unlink(name, dir_fd=folder)
    finally:
        os.close(folder)
    with passed_over:
        rmdir(path, dir_fd=dir_fd)


def replace(
    old: AnyPath, new: AnyPath, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None
) -> None:
    def attempt() -> None:
        with contextlib.ExitStack() as stack:
            folder, name = dst_dir_fd, handles.decoded(new)
            if folder is None:
                above, name = os.path.split(handles.absolute(new))
                folder = stack.enter_context(
                    handles.opened(above, None, handles.READ, handles.FOLDER)
                )
            with handles.opened(old, src_dir_fd, handles.DELETE) as fd:
                handles.rename(fd, folder, name)

    handles.patiently(attempt)


rename = replace


def readlink(path: bytes, *, dir_fd: int | None = None) -> bytes:
    try:
        target = os.readlink(_whole(path, dir_fd))
    except ValueError as error:  # A link of WSL's, for one.
        raise OSError(errno.EINVAL, str(error), path) from None
    return os.fsencode(names.plain(target).replace("\\", "/"))


def symlink(target: AnyPath, path: AnyPath, *, dir_fd: int | None = None) -> None:
    """A link to a folder by its whole path becomes a junction, which anyone may create."""
    place, leads_to = _whole(path, dir_fd), os.fsdecode(target).replace("/", "\\")
    handles.check_new(os.path.basename(place))
    if os.path.lexists(place):
        raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), path)
    # Asking about a network path would send the user's password hash there.
    is_local = not leads_to.startswith("\\\\")
    is_folder = is_local and os.path.isdir(os.path.join(names.plain(place), "..", leads_to))
    try:
        if is_folder and leads_to[1:3] == ":\\":
            _winapi.CreateJunction(leads_to, place)
        else:
            os.symlink(leads_to, place, is_folder)
        os.lstat(place)  # Wine reports success, and makes nothing.
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        needs_mode = error.winerror == _NO_PRIVILEGE
        why = "a symlink needs Developer Mode" if needs_mode else "this disk cannot hold the link"
        raise OSError(errno.EPERM, why, path) from error


def link(
    source: AnyPath,
    path: AnyPath,
    *,
    src_dir_fd: int | None = None,
    dst_dir_fd: int | None = None,
    follow_symlinks: bool = False,
) -> None:
    """Windows always links to a link itself."""
    os.link(_whole(source, src_dir_fd), _whole(path, dst_dir_fd))


def _whole(path: AnyPath, folder: int | None) -> str:
    if folder is None:
        return handles.absolute(path)
    if not names.can_exist(name := handles.decoded(path)):
        handles.check_new(name)
    return os.path.join(handles.path_of(folder), name)
