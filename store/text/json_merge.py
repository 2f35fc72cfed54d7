"""Three-way merging of JSON by its structure, so that the result is always valid."""

import json
from collections.abc import Collection
from typing import Any

_ABSENT = object()


class _Conflict(Exception):
    pass


def merge_json(
    base: bytes | None, ours: bytes, theirs: bytes, volatile: Collection[str] = ()
) -> bytes | None:
    """None if both sides changed one value differently, or if one of them is not JSON.

    Objects merge key by key, and lists of objects by their `id`. Any other list is one value.
    A field named in `volatile` never conflicts: where both sides changed it, ours stays.
    """
    try:
        mine, other = json.loads(ours), json.loads(theirs)
        merged = _merge(_ABSENT if base is None else json.loads(base), mine, other, volatile)
        for value, data in ((mine, ours), (other, theirs)):
            if _same(merged, value):
                return data
        return json.dumps(merged, indent=2, ensure_ascii=False).encode() + b"\n"
    except (_Conflict, ValueError, RecursionError):
        return None


def without(value: Any, fields: Collection[str]) -> Any:
    """The value with these fields taken out of every object in it."""
    if isinstance(value, dict):
        return {key: without(one, fields) for key, one in value.items() if key not in fields}
    return [without(one, fields) for one in value] if isinstance(value, list) else value


def _merge(base: Any, ours: Any, theirs: Any, volatile: Collection[str]) -> Any:
    if _same(ours, theirs) or _same(base, theirs):
        return ours
    if _same(base, ours):
        return theirs
    if ours is _ABSENT or theirs is _ABSENT:
        # A job that was removed on one side, and has merely run on the other, is removed.
        kept = theirs if ours is _ABSENT else ours
        if _same(without(base, volatile), without(kept, volatile)):
            return _ABSENT
        raise _Conflict
    base = type(ours)() if base is _ABSENT else base
    if all(isinstance(side, dict) for side in (base, ours, theirs)):
        merged = {}
        for key in theirs | ours:
            was, mine, other = (side.get(key, _ABSENT) for side in (base, ours, theirs))
            if key in volatile:
                merged[key] = other if _same(was, mine) else mine
            else:
                merged[key] = _merge(was, mine, other, volatile)
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if _same(without(ours, volatile), without(theirs, volatile)) and not _has_ids(ours):
        return ours
    return [*_merge(_by_id(base), _by_id(ours), _by_id(theirs), volatile).values()]


def _has_ids(rows: Any) -> bool:
    return isinstance(rows, list) and all(isinstance(row, dict) and "id" in row for row in rows)


def _by_id(rows: Any) -> dict[str, Any]:
    if _has_ids(rows):
        found = {json.dumps(row["id"]): row for row in rows}
        if len(found) == len(rows):
            return found
    raise _Conflict


def _same(one: Any, other: Any) -> bool:
    """Unlike `==`, this tells `true` from `1`."""
    if one is _ABSENT or other is _ABSENT:
        return one is other
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
