"""How likely an edit is to change the result for any one input.

`==` to `!=` changes it for every input, and `<` to `<=` for almost none. So a failure is far
likelier to come from the first.
"""

import re

from agent_time_machine.store.finding.code.behaviour import EditKind, Region
from agent_time_machine.store.finding.placing import PlacedHunk

_NEW_EXIT, _EXIT_WITH_NOTHING = 4.0, 10.0
_FLIPPED, _DELETED = 2.5, 1.4
_BOUNDARY, _WORDING = 0.25, 0.3
_FLIPS = ({"not", "!"}, {"==", "!=", "===", "!=="})
_BOUNDS = ({"<", "<="}, {">", ">="})
_EXITS = {"return", "continue", "break"}
# Past this, an edit is new work and not one slip.
_MOST_TOKENS = 25
_NOTHING = re.compile(r"None|undefined|\bnull\b|\bnil\b")
_RETURNS_NOTHING = re.compile(r"\breturn(?: (?:None|undefined|null|nil))?;?\s*+$")


def impact(changed: PlacedHunk, region: Region, said: str) -> float:
    """A factor for its score. `said` is the failure's own words."""
    tokens = {*region.removed, *region.added}
    if (
        region.edit_kind not in (EditKind.CHANGE, EditKind.ADDITION)
        or not 0 < len(tokens) <= _MOST_TOKENS
    ):
        return 1.0
    if not _EXITS.isdisjoint(region.added) and not changed.defines:
        empty = any(map(_RETURNS_NOTHING.search, changed.became)) and _NOTHING.search(said)
        return _EXIT_WITH_NOTHING if empty else _NEW_EXIT
    if not region.added and not "".join(changed.became).strip():
        return _DELETED
    if any(tokens <= flip for flip in _FLIPS):
        return _FLIPPED
    if tokens in _BOUNDS:
        return _BOUNDARY
    texts = [token[1:-1].strip() for token in tokens if token[0] in "\"'"]
    is_wording = len(texts) == len(tokens) and all(" " in text for text in texts)
    return _WORDING if is_wording and not any(text in said for text in texts) else 1.0
