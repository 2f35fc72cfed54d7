"""Starting and ending processes, and the signals that end this one."""

from __future__ import annotations

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subprocess import Popen

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows import processes as _native
else:
    from agent_time_machine.store.platform.unix import processes as _native

# What a child needs of our environment, to start at all.
NEEDED_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", *_native.NEEDED_VARIABLES)
daemonize, lower_priority = _native.daemonize, _native.lower_priority
kill, is_alive = _native.kill, _native.is_alive


def start_detached(command: Sequence[str], **options: Any) -> Popen[bytes]:
    """Ctrl-C does not reach it, and it holds no stream or folder of ours unless it is given one."""
    return _native.spawn(command, **_holding_nothing() | options)


def start_daemon(command: Sequence[str], seconds: float, **options: Any) -> bool:
    """Detached too. Says whether it called `daemonize`, or ended well, in time."""
    return _native.start_daemon(command, seconds, **_holding_nothing() | options)


def _holding_nothing() -> dict[str, Any]:
    from subprocess import DEVNULL

    return {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": DEVNULL, "cwd": "/"}


def end_detached(child: Popen[bytes]) -> None:
    """Kill it, with whatever it has started."""
    _native.kill_group(child)
    child.wait()


def interrupt() -> None:
    raise KeyboardInterrupt


def on_terminate(action: Callable[[], object]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: action())


@contextlib.contextmanager
def on_any_ending(action: Callable[[], object]) -> Iterator[None]:
    """On Ctrl-C, a request to end, or a closed terminal. One that is ignored stays ignored."""
    handled = [each for each in _native.EXIT_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    earlier = {each: signal.signal(each, lambda *_: action()) for each in handled}
    try:
        yield
    finally:
        for each, previous in earlier.items():
            signal.signal(each, previous)
