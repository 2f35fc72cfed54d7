"""Standard output that behaves as it does elsewhere."""

import contextlib
import ctypes
import io
import msvcrt
import sys
from ctypes.wintypes import DWORD
from typing import IO

from agent_time_machine.store.platform.windows import api

assert sys.platform == "win32"

_OBEYS_ESCAPES = 0x4


def is_other_device(stream: IO[str]) -> bool:
    """To `isatty`, NUL is a terminal too."""
    try:
        handle = msvcrt.get_osfhandle(stream.fileno())
    except OSError:
        return False
    try:
        api.get_console_mode(handle, ctypes.byref(DWORD()))
    except OSError:
        return True
    return False


def prepare(stream: io.TextIOWrapper) -> None:
    """A console shows colours. A pipe or a file gets UTF-8, and no added CR to spoil a patch."""
    try:
        handle, mode = msvcrt.get_osfhandle(stream.fileno()), DWORD()
        api.get_console_mode(handle, ctypes.byref(mode))
    except OSError:
        stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")
    else:
        with contextlib.suppress(OSError):
            api.set_console_mode(handle, mode.value | _OBEYS_ESCAPES)
