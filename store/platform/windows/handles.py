"""Opening a name in an open folder, as `openat` does, and what can be done with the result.

Whatever we have open, other programs may still write, rename and delete.
"""

import contextlib
import ctypes
import errno
import msvcrt
import os
import stat
import struct
import sys
import time
from collections.abc import Callable, Iterator
from ctypes import byref, sizeof
from ctypes.wintypes import DWORD, HANDLE
from typing import Any, TypeVar

from agent_time_machine.store.platform.windows import api, names

assert sys.platform == "win32"

AnyPath = str | bytes | os.PathLike[str]
_Result = TypeVar("_Result")

# Rights. For a folder, the first is to list it.
READ, WRITE, APPEND, SET_ATTRIBUTES, DELETE = 0x1, 0x2 | 0x4, 0x4, 0x100, 0x10000
_ALWAYS = 0x100000 | 0x80  # To wait for it, and to read its attributes.
# What to do if it exists, or does not.
EXISTING, NEW, EITHER = 1, 2, 3
# Options. Without LINK_ITSELF, a link or junction is followed.
FOLDER, NOT_FOLDER, LINK_ITSELF = 0x1, 0x40, 0x200000
_BLOCKING, _ANY_CASE, _SHARE_ALL = 0x20, 0x40, 0x7
# Classes of information.
_NAMES = 12
_BASICS, _RENAME, _DELETE, _TAG, _DELETE_AS_POSIX, _RENAME_AS_POSIX = 4, 10, 13, 35, 64, 65
# The bit of a reparse point's tag that says "I stand for another name". Cloud files lack it.
_IS_LINK = 0x20000000

# A virus scanner or an indexer lets go of a file well within this.
PATIENCE_SECONDS = 1.0
_BRIEF_SECONDS = 0.02
_gave_up_at = -PATIENCE_SECONDS


def decoded(path: AnyPath) -> str:
    """A name from another system may be no text. Then it becomes one that cannot exist."""
    try:
        return os.fsdecode(path)
    except UnicodeDecodeError:
        return os.fsencode(path).decode("utf-8", "replace") + "?"


def absolute(path: AnyPath) -> str:
    text = decoded(path)
    is_whole = text[1:3] in (":\\", ":/") or text.startswith("\\\\")
    # Not `abspath`, which takes `nul` for the device, and `a.` for `a`.
    return names.extended(text if is_whole else os.path.join(os.getcwd(), text))


def open_fd(
    path: AnyPath, folder: int | None, rights: int = 0, how: int = EXISTING, options: int = 0
) -> int:
    """With a `folder`, `path` is one name in it, or "." for whatever that descriptor has open."""
    name = "\\??" + absolute(path)[3:] if folder is None else decoded(path)
    if folder is not None and how != EXISTING:
        check_new(name)
    if folder is not None and not names.can_exist(name):
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    text = b"" if name == "." else name.encode("utf-16-le", "surrogatepass")
    parent = None if folder is None else msvcrt.get_osfhandle(folder)
    spelt = ctypes.pointer(api.Name(len(text), len(text), text))
    place, handle = api.Place(sizeof(api.Place), parent, spelt, _ANY_CASE), HANDLE()
    manner = stat.FILE_ATTRIBUTE_NORMAL, _SHARE_ALL, how, options | _BLOCKING
    try:
        api.create_file(
            byref(handle), rights | _ALWAYS, byref(place), api.Outcome(), None, *manner, None, 0
        )
    except OSError as error:
        error.filename = path
        raise
    return msvcrt.open_osfhandle(handle.value or 0, os.O_NOINHERIT)


@contextlib.contextmanager
def opened(
    path: AnyPath, folder: int | None, rights: int = 0, options: int = LINK_ITSELF
) -> Iterator[int]:
    fd = open_fd(path, folder, rights, EXISTING, options)
    try:
        yield fd
    finally:
        os.close(fd)


def check_new(name: str) -> None:
    if not names.can_create(name):
        raise OSError(errno.EILSEQ, "Windows cannot hold this name", name)


def path_of(fd: int) -> str:
    """Where it is now, in the extended form, with each name as the disk spells it."""
    handle = msvcrt.get_osfhandle(fd)
    path = ctypes.create_unicode_buffer(1 << 15)
    api.final_path(handle, path, len(path), 0)
    return path.value


def names_in(fd: int) -> Iterator[str]:
    folder, page, from_start = msvcrt.get_osfhandle(fd), ctypes.create_string_buffer(1 << 16), True
    into = None, None, None, api.Outcome(), page, len(page), _NAMES
    # The root of an empty drive lacks even "." and "..", and says "no such file".
    with contextlib.suppress(FileNotFoundError):
        while api.list_folder(folder, *into, False, None, from_start):
            records, at, step, from_start = page.raw, 0, 1, False
            while step:
                step, length = struct.unpack_from("I4xI", records, at)
                name = records[at + 12 : at + 12 + length].decode("utf-16-le", "surrogatepass")
                if name not in (".", ".."):
                    yield name
                at += step


def basics(fd: int) -> api.Basics:
    found = api.Basics()
    api.query_file(msvcrt.get_osfhandle(fd), api.Outcome(), byref(found), sizeof(found), _BASICS)
    return found


def set_basics(fd: int, **fields: int) -> None:
    _set(fd, _BASICS, api.Basics(**fields))


def reparse_tag(fd: int) -> int:
    """0 for an ordinary file or folder."""
    found = (DWORD * 2)()
    with contextlib.suppress(OSError):  # FAT has none, and refuses the question.
        api.query_file(msvcrt.get_osfhandle(fd), api.Outcome(), found, sizeof(found), _TAG)
    return found[1] if found[0] & stat.FILE_ATTRIBUTE_REPARSE_POINT else 0


def is_link(tag: int) -> bool:
    return bool(tag & _IS_LINK)


def set_read_only(fd: int, wanted: bool) -> bool:
    """Says whether that changed anything. A folder's attribute means something else."""
    was: int = basics(fd).attributes
    new = was | stat.FILE_ATTRIBUTE_READONLY if wanted else was & ~stat.FILE_ATTRIBUTE_READONLY
    if new != was:
        with opened(".", fd, SET_ATTRIBUTES) as writable:
            set_basics(writable, attributes=new or stat.FILE_ATTRIBUTE_NORMAL)
    return new != was


def delete(fd: int) -> None:
    try:
        # At once, even if it is read-only or open. Only NTFS and ReFS can.
        _set(fd, _DELETE_AS_POSIX, DWORD(0x1 | 0x2 | 0x10))
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        with _writable(fd):
            _set(fd, _DELETE, DWORD(1))


def rename(fd: int, folder: int, name: str) -> None:
    """Over whatever file has that name."""
    check_new(name)
    text = name.encode("utf-16-le", "surrogatepass")
    # Even over one that is read-only or open, as in `delete`.
    new = api.NewName(0x1 | 0x2 | 0x40, msvcrt.get_osfhandle(folder), len(text))
    new.text[: len(text)] = text
    try:
        _set(fd, _RENAME_AS_POSIX, new)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        new.flags = 1
        with contextlib.ExitStack() as undo:
            with contextlib.suppress(FileNotFoundError), opened(name, folder) as old:
                if set_read_only(old, False):
                    undo.callback(_make_read_only, folder, name)
            _set(fd, _RENAME, new)
            undo.pop_all()


def patiently(act: Callable[[], _Result], *, briefly: bool = False) -> _Result:
    """Try again for as long as another program may only be passing by.

    A program that holds a thousand files does not cost a thousand seconds: right after one long
    wait has been in vain, the next ones are brief.
    """
    global _gave_up_at
    began, pause = time.monotonic(), 0.002
    is_long = not briefly and began - _gave_up_at > PATIENCE_SECONDS
    while True:
        try:
            return act()
        except OSError as error:
            # To replace an open file, or delete a running program, is "denied".
            if error.errno != errno.EBUSY and (briefly or error.errno != errno.EACCES):
                raise
            if time.monotonic() - began > (PATIENCE_SECONDS if is_long else _BRIEF_SECONDS):
                _gave_up_at = _gave_up_at if briefly else time.monotonic()
                is_busy = error.errno == errno.EBUSY
                why = "another program has it open" + ("" if is_busy else ", or access is denied")
                raise OSError(error.errno, why, error.filename) from error
        time.sleep(pause)
        pause = min(pause * 2, 0.1)


@contextlib.contextmanager
def _writable(fd: int) -> Iterator[None]:
    was_read_only = set_read_only(fd, False)
    try:
        yield
    except OSError:
        set_read_only(fd, was_read_only)
        raise


def _make_read_only(folder: int, name: str) -> None:
    with opened(name, folder) as fd:
        set_read_only(fd, True)


def _set(fd: int, kind: int, value: Any) -> None:
    api.set_file(msvcrt.get_osfhandle(fd), api.Outcome(), byref(value), sizeof(value), kind)
