"""Whether another program has a file locked or open. Each takes an absolute path."""

import sys

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows.locks import is_locked, is_open

    # Every lock there is on a range.
    is_range_locked = is_locked
else:
    from agent_time_machine.store.platform.unix.holders import is_locked, is_open, is_range_locked

__all__ = ["is_locked", "is_open", "is_range_locked"]
