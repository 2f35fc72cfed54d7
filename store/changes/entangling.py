"""A later edit right beside a hunk, which no merge of lines can judge: does one rest on the other?

Git refuses all of these. We take back the hunk unless one of the signs here says not to.
"""

from __future__ import annotations

import re
from collections import Counter

from agent_time_machine.store.changes.names import bound_in, keys_in
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.changes.tokens import NAME
from agent_time_machine.store.model.patterns import lazy_pattern

_CONSTANT = lazy_pattern(rb"\b(?:const|final|val|readonly)\b[^=\n]*?(\w+)\s*(?::[^=\n]+)?=")
_ASSIGNS = rb"(?<![\w.])%s\s*(?:[-+*/|&]?=(?![=>])|\+\+|--)"


def _gained(removed: bytes, added: bytes) -> set[bytes]:
    return set(Counter(NAME.findall(added)) - Counter(NAME.findall(removed)))


def is_relied_on(path: bytes, patch: Patch, removed: bytes, added: bytes) -> bool:
    """The later edit, from `removed` to `added`, has begun to use what the patch takes away."""
    gained = _gained(removed, added)
    going = set(NAME.findall(patch.base)).difference(NAME.findall(patch.wanted))
    if b"async" in going and b"await" in gained:
        return True
    if gained & going and (gained & going & bound_in(path, patch.base)) - _rebound(path, added):
        return True
    constants = {*_CONSTANT.findall(patch.wanted)}.difference(_CONSTANT.findall(patch.base))
    return any(re.search(_ASSIGNS % name, added) for name in constants & gained)


def is_set_again(path: bytes, patch: Patch, removed: bytes, added: bytes) -> bool:
    """The patch would bring back a key or a variable that the later edit has written anew."""
    keys = (keys_in(patch.wanted) - keys_in(patch.base)) & (keys_in(added) - keys_in(removed))
    return any(
        added.count(key) > removed.count(key) or key in bound_in(path, added) for key in keys
    )


def _rebound(path: bytes, text: bytes) -> set[bytes]:
    """The names that it gives a value of its own before any use."""
    found: set[bytes] = set()
    seen: set[bytes] = set()
    for line in text.splitlines():
        words = NAME.findall(line)
        found |= {name for name in bound_in(path, line) - seen if words.count(name) == 1}
        seen.update(words)
    return found
