"""Python's cycle collector, set for processes that start often and make few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# The default, 700, spends a sixth of a command's time on what its imports made.
_ALLOCATIONS = 50_000


def collect_rarely() -> None:
    gc.set_threshold(_ALLOCATIONS)


@contextmanager
def loading() -> Iterator[None]:
    """For a large import. What it makes stays to the end, so it is never searched for cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def skip_at_exit() -> None:
    """Every file is closed by its owner, so the last collection would only cost time."""
    gc.freeze()
