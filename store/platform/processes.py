"""Starting and ending processes, and the signals that end this one."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subprocess import Popen

_EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def start_detached(command: Sequence[str], **options: Any) -> Popen[bytes]:
    """Ctrl-C does not reach it, and it holds no stream or folder of ours unless it is given one."""
    from subprocess import DEVNULL, Popen

    defaults: dict[str, Any] = {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": DEVNULL, "cwd": "/"}
    return Popen(command, start_new_session=True, **defaults | options)


def end_detached(child: Popen[bytes]) -> None:
    """Kill it, with whatever it has started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def daemonize() -> None:
    """Fork and go on as the child. The caller sees an exit status of 0, and has nothing to reap."""
    if os.fork():
        os._exit(0)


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


def interrupt() -> None:
    raise KeyboardInterrupt


def on_terminate(action: Callable[[], object]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: action())


@contextlib.contextmanager
def on_any_ending(action: Callable[[], object]) -> Iterator[None]:
    """On Ctrl-C, a request to end, or a closed terminal. One that is ignored stays ignored."""
    handled = [each for each in _EXIT_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    earlier = {each: signal.signal(each, lambda *_: action()) for each in handled}
    try:
        yield
    finally:
        for each, previous in earlier.items():
            signal.signal(each, previous)
