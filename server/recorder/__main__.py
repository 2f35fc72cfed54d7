"""The recorder's process. It exits with 0 once a recorder is listening, and its fork serves."""

import contextlib
import os
import sys
import time

from agent_time_machine.server.runtime import address, collector
from agent_time_machine.server.runtime.children import home_from
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform import processes, sockets
from agent_time_machine.store.platform.locking import file_lock

_HANDOVER_SECONDS = 10


def main() -> int:
    collector.collect_rarely()
    home = home_from(sys.argv[1:])
    path = address.socket_path(home.path)
    if not sockets.is_private(path):
        print(f"{path.parent} is open to other users, so no recorder runs.", file=sys.stderr)
        return 1
    deadline = time.monotonic() + _HANDOVER_SECONDS
    while time.monotonic() < deadline:
        try:
            with file_lock(address.lock_path(home.path), 0.05) as lock:
                os.ftruncate(lock, 0)
                listener = sockets.Listener(path)
                processes.daemonize()
                os.write(lock, b"%d" % os.getpid())
                from agent_time_machine.server.recorder.serving import Recorder

                Recorder(home, listener).serve()
                return 0
        except Busy:  # Another is starting, running or stopping.
            with contextlib.suppress(OSError), sockets.connect(path, None):
                return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
