"""The calls of Windows that Python lacks. Each raises OSError when it fails."""

import ctypes
import errno
import sys
from collections.abc import Callable
from ctypes import c_int64, c_ubyte, c_void_p, c_wchar_p
from ctypes.wintypes import BOOL, DWORD, HANDLE, LONG, USHORT
from typing import Any

assert sys.platform == "win32"

_LIBRARIES = {n: ctypes.WinDLL(n, use_last_error=True) for n in ("kernel32", "advapi32", "ntdll")}
# Python would call the first three "Permission denied", and the last "Invalid argument".
_ERRNO_OF_STATUS = {
    0xC0000043: errno.EBUSY,  # STATUS_SHARING_VIOLATION
    0xC0000056: errno.ENOENT,  # STATUS_DELETE_PENDING
    0xC00000BA: errno.EISDIR,  # STATUS_FILE_IS_A_DIRECTORY
    0xC0000033: errno.ENOENT,  # STATUS_OBJECT_NAME_INVALID
}
_NO_MORE_FILES = 0x80000006


class Name(ctypes.Structure):
    """UNICODE_STRING"""

    _fields_ = (("length", USHORT), ("room", USHORT), ("text", ctypes.c_char_p))


class Place(ctypes.Structure):
    """OBJECT_ATTRIBUTES"""

    _fields_ = (
        ("size", DWORD),
        ("folder", HANDLE),
        ("name", ctypes.POINTER(Name)),
        ("flags", DWORD),
        ("security", c_void_p),
        ("quality", c_void_p),
    )


class Basics(ctypes.Structure):
    """FILE_BASIC_INFORMATION. In one that is set, 0 leaves a field as it is."""

    _fields_ = (
        ("created", c_int64),
        ("accessed", c_int64),
        ("written", c_int64),
        ("changed", c_int64),
        ("attributes", DWORD),
    )


class NewName(ctypes.Structure):
    """FILE_RENAME_INFORMATION, with room for any one name."""

    _fields_ = (("flags", DWORD), ("folder", HANDLE), ("length", DWORD), ("text", c_ubyte * 1024))


class Offset(ctypes.Structure):
    """OVERLAPPED"""

    _fields_ = (("outcome", c_void_p * 2), ("offset", c_int64), ("event", HANDLE))


class Security(ctypes.Structure):
    """SECURITY_ATTRIBUTES"""

    _fields_ = (("size", DWORD), ("descriptor", c_void_p), ("inherit", BOOL))


# IO_STATUS_BLOCK
Outcome = c_void_p * 2


def _unless_zero(result: int, *_: object) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _as_error_code(code: int, *_: object) -> None:
    if code:
        raise ctypes.WinError(code)


def _as_status(status: int, *_: object) -> bool:
    """False at the end of a listing."""
    if status < 0 and status & 0xFFFFFFFF != _NO_MORE_FILES:
        error = ctypes.WinError(_LIBRARIES["ntdll"].RtlNtStatusToDosError(status))
        number = _ERRNO_OF_STATUS.get(status & 0xFFFFFFFF, error.errno)
        raise OSError(number, str(error.strerror).rstrip("."))
    return status >= 0


def _bind(
    name: str, *arguments: Any, result: Any = BOOL, check: Any = _unless_zero
) -> Callable[..., Any]:
    library, _, function = name.partition(".")
    call = getattr(_LIBRARIES[library], function)
    call.argtypes, call.restype = arguments, result
    if check is not None:
        call.errcheck = check
    return call  # type: ignore[no-any-return]


IS_WINE = hasattr(_LIBRARIES["ntdll"], "wine_get_version")

_P, _TEXT = c_void_p, c_wchar_p
_NT: dict[str, Any] = {"result": LONG, "check": _as_status}
_CODE: dict[str, Any] = {"result": DWORD, "check": _as_error_code}

create_file = _bind("ntdll.NtCreateFile", _P, DWORD, _P, _P, _P, *[DWORD] * 4, _P, DWORD, **_NT)
query_file = _bind("ntdll.NtQueryInformationFile", HANDLE, _P, _P, DWORD, DWORD, **_NT)
set_file = _bind("ntdll.NtSetInformationFile", HANDLE, _P, _P, DWORD, DWORD, **_NT)
list_folder = _bind(
    "ntdll.NtQueryDirectoryFile", HANDLE, *[_P] * 5, DWORD, DWORD, BOOL, _P, BOOL, **_NT
)
read_file = _bind("kernel32.ReadFile", HANDLE, _P, DWORD, _P, _P)
write_file = _bind("kernel32.WriteFile", HANDLE, _P, DWORD, _P, _P)
lock_file = _bind("kernel32.LockFileEx", HANDLE, DWORD, DWORD, DWORD, DWORD, _P)
final_path = _bind("kernel32.GetFinalPathNameByHandleW", HANDLE, _TEXT, DWORD, DWORD)
short_path = _bind("kernel32.GetShortPathNameW", _TEXT, _TEXT, DWORD)
close = _bind("kernel32.CloseHandle", HANDLE)
free = _bind("kernel32.LocalFree", _P, result=_P, check=None)
get_console_mode = _bind("kernel32.GetConsoleMode", HANDLE, _P)
set_console_mode = _bind("kernel32.SetConsoleMode", HANDLE, DWORD)

create_event = _bind("kernel32.CreateEventW", _P, BOOL, BOOL, _TEXT, result=HANDLE)
set_event = _bind("kernel32.SetEvent", HANDLE)
reset_event = _bind("kernel32.ResetEvent", HANDLE)
create_mutex = _bind("kernel32.CreateMutexW", _P, BOOL, _TEXT, result=HANDLE)
release_mutex = _bind("kernel32.ReleaseMutex", HANDLE)

create_job = _bind("kernel32.CreateJobObjectW", _P, _TEXT, result=HANDLE)
join_job = _bind("kernel32.AssignProcessToJobObject", HANDLE, HANDLE)
end_job = _bind("kernel32.TerminateJobObject", HANDLE, DWORD)
set_priority = _bind("kernel32.SetPriorityClass", HANDLE, DWORD)

open_token = _bind("advapi32.OpenProcessToken", HANDLE, DWORD, _P)
query_token = _bind("advapi32.GetTokenInformation", HANDLE, DWORD, _P, DWORD, _P)
sid_as_text = _bind("advapi32.ConvertSidToStringSidW", _P, _P)
parse_security = _bind(
    "advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW", _TEXT, DWORD, _P, _P
)
access_list_of = _bind("advapi32.GetSecurityDescriptorDacl", _P, _P, _P, _P)
access_entry = _bind("advapi32.GetAce", _P, DWORD, _P)
get_security = _bind("advapi32.GetNamedSecurityInfoW", _TEXT, DWORD, DWORD, *[_P] * 5, **_CODE)
set_security = _bind("advapi32.SetNamedSecurityInfoW", _TEXT, DWORD, DWORD, *[_P] * 4, **_CODE)
