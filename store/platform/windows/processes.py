"""Starting and ending processes, with neither fork nor signals."""

from __future__ import annotations

import _winapi
import contextlib
import errno
import os
import signal
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from agent_time_machine.store.platform.windows import api, forwarder

if TYPE_CHECKING:
    from subprocess import Popen

assert sys.platform == "win32"

EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
# Without the first, Python has no sockets. The others say where a user's folders are.
NEEDED_VARIABLES = ("SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP")
_MAY_JOIN_JOB, _MAY_WAIT = 0x100 | 0x1, 0x100000
# A job is to Windows what a process group is to Unix.
_jobs: weakref.WeakKeyDictionary[Popen[bytes], int] = weakref.WeakKeyDictionary()


def spawn(command: Sequence[str], **options: Any) -> Popen[bytes]:
    from subprocess import Popen

    command = [_found(command[0], options["cwd"], options.get("env") or os.environ), *command[1:]]
    try:
        child = Popen(command, creationflags=forwarder.DETACHED | forwarder.OUTSIDE_JOB, **options)
    except PermissionError:  # Our own job lets nobody leave.
        child = Popen(command, creationflags=forwarder.DETACHED, **options)
    with contextlib.suppress(OSError), _process(child.pid, _MAY_JOIN_JOB) as process:
        job = api.create_job(None, None)
        weakref.finalize(child, api.close, job)
        api.join_job(job, process)
        _jobs[child] = job
    return child


def _found(program: str, folder: str | os.PathLike[str], environment: Mapping[str, str]) -> str:
    """Windows would look in our own folder and PATH, and would not find `npm.cmd` for `npm`."""
    has_folder = os.path.basename(program) != program
    places = [""] if has_folder else filter(None, environment.get("PATH", "").split(";"))
    endings = [""] * ("." in os.path.basename(program)) + [".exe", ".com", ".cmd", ".bat"]
    files = (os.path.join(folder, place, program + end) for place in places for end in endings)
    if found := next(filter(os.path.lexists, files), None):
        return found
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)


def kill_group(child: Popen[bytes]) -> None:
    if child in _jobs:
        api.end_job(_jobs[child], 1)
    child.kill()


def daemonize() -> None:
    """Tell the parent that we are ready. This process itself goes on."""
    with contextlib.suppress(OSError):
        os.write(1, b".")
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), 1)


def start_daemon(command: Sequence[str], seconds: float, **options: Any) -> bool:
    from subprocess import PIPE

    child, said = spawn(command, **options | {"stdout": PIPE}), []

    def listen() -> None:
        assert child.stdout is not None
        with child.stdout:
            said.append(bool(child.stdout.read(1)) or child.wait() == 0)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    listener.join(seconds)
    if not said:
        kill_group(child)
        return False
    child.returncode = 0  # Or Python would warn that nobody has waited for it.
    return said[0]


def lower_priority() -> None:
    api.set_priority(_winapi.GetCurrentProcess(), _winapi.BELOW_NORMAL_PRIORITY_CLASS)


def kill(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGTERM)


def is_alive(pid: int) -> bool:
    """Here `os.kill(pid, 0)` would send a Ctrl-C."""
    with contextlib.suppress(OverflowError, OSError), _process(pid, _MAY_WAIT) as process:
        return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
    return False


@contextlib.contextmanager
def _process(pid: int, rights: int) -> Iterator[int]:
    process = _winapi.OpenProcess(rights, False, pid)
    try:
        yield process
    finally:
        _winapi.CloseHandle(process)
