"""Waiting for a connection, a watcher, another thread or the person."""

import sys

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows.waiting import Waker, wait_for_typing
else:
    from agent_time_machine.store.platform.unix.waiting import Waker, wait_for_typing

__all__ = ["Waker", "wait_for_typing"]
