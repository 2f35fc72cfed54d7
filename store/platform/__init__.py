"""Every call that depends on the operating system.

`fs` is the file calls of `os`, with the meaning that POSIX gives them. Use it for a person's files,
and for any status that becomes a stamp.
"""

import sys

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows import files as fs
else:
    import os as fs

__all__ = ["fs"]
