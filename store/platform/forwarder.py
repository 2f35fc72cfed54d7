"""The hook that agents run, for our own processes that pass on an event."""

import sys

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows.forwarder import (
        HELPER,
        WAIT_SECONDS,
        ask_recorder,
        main,
    )
else:
    from agent_time_machine.store.platform.unix.forwarder import (
        HELPER,
        WAIT_SECONDS,
        ask_recorder,
        main,
    )

__all__ = ["HELPER", "WAIT_SECONDS", "ask_recorder", "main"]
