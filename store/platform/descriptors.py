"""How many files this process may have open."""

import contextlib
import functools
import sys

# macOS allows no more, whatever its hard limit says.
_WANTED = 10_240


@functools.cache
def raise_limit() -> None:
    """macOS starts a process with 256. A workspace holds about 8, and an undo over 100 more."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED if hard == resource.RLIM_INFINITY else min(hard, _WANTED)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
