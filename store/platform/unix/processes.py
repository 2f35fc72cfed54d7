"""Starting and ending processes, by fork and signals."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subprocess import Popen

assert sys.platform != "win32"

EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
NEEDED_VARIABLES = ("LD_LIBRARY_PATH", "HOME")


def spawn(command: Sequence[str], **options: Any) -> Popen[bytes]:
    from subprocess import Popen

    return Popen(command, start_new_session=True, **options)


def kill_group(child: Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def daemonize() -> None:
    """Fork and go on as the child. The caller sees an exit status of 0, and has nothing to reap."""
    if os.fork():
        os._exit(0)


def start_daemon(command: Sequence[str], seconds: float, **options: Any) -> bool:
    from subprocess import TimeoutExpired

    child = spawn(command, **options)
    try:
        return child.wait(seconds) == 0
    except TimeoutExpired:
        child.kill()
        child.wait()
    return False


def lower_priority() -> None:
    os.nice(10)


def kill(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def is_alive(pid: int) -> bool:
    """False for another user's process."""
    with contextlib.suppress(OverflowError, OSError):
        os.kill(pid, 0)
        return pid > 0
    return False
