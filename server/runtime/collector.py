"""Python's cycle collector, set for processes that start often and make few cycles."""

import gc

# The default, 700, spends a sixth of a command's time on what its imports made.
_ALLOCATIONS = 50_000


def collect_rarely() -> None:
    gc.set_threshold(_ALLOCATIONS)


def skip_at_exit() -> None:
    """Every file is closed by its owner, so the last collection would only cost time."""
    gc.freeze()
