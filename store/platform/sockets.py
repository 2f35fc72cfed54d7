"""Connections between one user's processes: Unix sockets, or named pipes."""

import sys

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows.sockets import (
        Listener,
        LocalSocket,
        address,
        connect,
        identity,
        is_private,
    )
else:
    from agent_time_machine.store.platform.unix.sockets import (
        Listener,
        LocalSocket,
        address,
        connect,
        identity,
        is_private,
    )

__all__ = ["Listener", "LocalSocket", "address", "connect", "identity", "is_private"]
