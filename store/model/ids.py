"""Random ids for snapshots, plans and calls."""

import os

from agent_time_machine.store.model.patterns import lazy_pattern

# The first letter is never a hex digit, so no id can be taken for a commit hash or a time.
_FIRST = "ghjkmnpqrstvwxyz"
_REST = "23456789abcdefghijkmnpqrstuvwxyz"
ID_PREFIX = lazy_pattern(f"[{_FIRST}][{_REST}]{{0,7}}")


def new_id() -> str:
    first, *rest = os.urandom(8)
    return _FIRST[first % 16] + "".join(_REST[byte % 32] for byte in rest)
