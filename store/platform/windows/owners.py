"""Access lists: making a file or a pipe its owner's alone, and seeing whether it is."""

import _winapi
import contextlib
import ctypes
import functools
import os
import struct
import sys
from collections.abc import Iterator
from ctypes import byref, c_void_p
from ctypes.wintypes import BOOL, DWORD, HANDLE
from pathlib import Path

from agent_time_machine.store.platform.windows import api

assert sys.platform == "win32"

_FILE, _OWNER, _ACCESS_LIST, _NOT_INHERITED = 1, 0x1, 0x4, 0x80000000
_ALLOWS = 0
# The system and the administrators are root. The other two stand for whoever owns the file.
_ADMINISTRATORS = "S-1-5-32-544"
_TRUSTED = {"S-1-5-18", _ADMINISTRATORS, "S-1-3-0", "S-1-3-4"}


@functools.cache
def me() -> str:
    """The user's security identifier, as in S-1-5-21-1-2-3-1001."""
    token, user, query, token_user = HANDLE(), (c_void_p * 32)(), 0x8, 1
    api.open_token(_winapi.GetCurrentProcess(), query, byref(token))
    try:
        api.query_token(token, token_user, user, ctypes.sizeof(user), byref(DWORD()))
    finally:
        api.close(token)
    return _text(user[0])


@contextlib.contextmanager
def only_me(*, inheritable: bool = False) -> Iterator[api.Security]:
    """For a new object that the user and the system may open, and nobody else."""
    flags, descriptor = "OICI" if inheritable else "", c_void_p()
    text = f"D:P(A;{flags};FA;;;{me()})(A;{flags};FA;;;SY)"
    api.parse_security(text, 1, byref(descriptor), None)
    try:
        yield api.Security(ctypes.sizeof(api.Security), descriptor, False)
    finally:
        api.free(descriptor)


def make_private(path: Path) -> None:
    """What is in a folder, or is made there later, inherits this."""
    if is_private(path):
        return
    with only_me(inheritable=path.is_dir()) as security:
        entries = c_void_p()
        api.access_list_of(security.descriptor, byref(BOOL()), byref(entries), byref(BOOL()))
        what = _ACCESS_LIST | _NOT_INHERITED
        api.set_security(str(path), _FILE, what, None, None, entries, None)


def is_private(path: Path) -> bool:
    return _owner_and_users(path)[1] <= {me(), *_TRUSTED}


def is_mine(path: Path) -> bool:
    """What an elevated program creates belongs to the administrators."""
    return _owner_and_users(path)[0] in (me(), _ADMINISTRATORS)


def _owner_and_users(path: Path) -> tuple[str, set[str]]:
    owner, entries, descriptor = c_void_p(), c_void_p(), c_void_p()
    wanted = byref(owner), None, byref(entries), None, byref(descriptor)
    api.get_security(os.fspath(path), _FILE, _OWNER | _ACCESS_LIST, *wanted)
    try:
        if not owner or not entries:  # As on FAT.
            return "", {"everyone"}
        users, entry = set(), c_void_p()
        # A list counts its entries at byte 4. An entry has its kind at 0, and its user at 8.
        for index in range(struct.unpack("4xH", ctypes.string_at(entries, 6))[0]):
            api.access_entry(entries, index, byref(entry))
            if ctypes.string_at(entry, 1)[0] == _ALLOWS:
                users.add(_text((entry.value or 0) + 8))
        return _text(owner), users
    finally:
        api.free(descriptor)


def _text(identifier: object) -> str:
    text = ctypes.c_wchar_p()
    api.sid_as_text(identifier, byref(text))
    try:
        return text.value or ""
    finally:
        api.free(text)
