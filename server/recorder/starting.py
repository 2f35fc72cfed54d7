"""Starting a recorder, and ending one that no longer answers."""

import contextlib
import os

from agent_time_machine.server.runtime import address
from agent_time_machine.server.runtime.children import child_command
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform import durable, processes
from agent_time_machine.store.platform.locking import file_lock

_START_SECONDS = 20
_LONGEST_LOG = 1 << 20


def start(home: Home) -> bool:
    """Returns once a recorder is listening, or says False if none can be had."""
    try:
        home.create()
        folder = address.run_folder(home.path)
        folder.mkdir(0o700, exist_ok=True)
        address.socket_path(home.path).parent.mkdir(0o700, exist_ok=True)
        log = folder / "recorder.log"
        too_long = log.exists() and log.stat().st_size > _LONGEST_LOG
        with open(log, "wb" if too_long else "ab", opener=durable.open_private) as errors:
            # An agent's secrets are not passed on.
            passed_on = os.environ.keys() & processes.NEEDED_VARIABLES
            environment = {name: os.environ[name] for name in passed_on}
            command = child_command(__package__, home)
            return processes.start_daemon(command, _START_SECONDS, stderr=errors, env=environment)
    except OSError:
        return False


def has_ended(home: Home, timeout: float) -> bool:
    try:
        with file_lock(address.lock_path(home.path), timeout):
            return True
    except Busy:
        return False
    except OSError:
        return True


def running(home: Home) -> int | None:
    """The recorder's process id, found without waking it."""
    with contextlib.suppress(OSError, ValueError):
        return None if has_ended(home, 0) else int(address.lock_path(home.path).read_bytes())
    return None


def kill(home: Home) -> bool:
    """Says whether it ended one. The pid comes from a lock that is held, so it is not stale."""
    if has_ended(home, 0):
        return False
    if pid := running(home):
        processes.kill(pid)
    return has_ended(home, 2)
