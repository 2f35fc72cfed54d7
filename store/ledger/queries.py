"""What to look for in the ledger, as values. A field that is left at None does not narrow.

SnapshotQuery(session="s1", changed=Changed(within=[b"src"]))
RunQuery(is_open=True)
"""

import json
from collections.abc import Collection, Iterable
from enum import Enum
from typing import Any, NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.timeline import Cause

Condition = tuple[str, list[Any]]
# SQLite uses its index for a chain of ORs, but limits how long that may be.
_MOST_PATHS_BY_INDEX = 50


class How(Enum):
    """Which of a snapshot's changes count."""

    ANY = "1"
    DELETED = "change = 'deleted'"
    FILE_ADDED = "change = 'added' AND kind = 'file'"
    # Not a path that was merely read for the first time.
    ON_DISK = "change != 'saved'"
    # Both sides were saved.
    COMPARABLE = "kind != 'gap' AND change NOT LIKE '%saved'"
    # A saved version began or ended.
    VERSIONED = "(kind != 'gap' OR change = 'unsaved')"


class Changed(NamedTuple):
    """Changes to some paths, or with neither list to any path."""

    # These paths, what is under them, and a folder above them that was saved whole.
    within: Collection[bytes] = ()
    exactly: Collection[bytes] = ()
    how: How = How.ANY


class SnapshotQuery(NamedTuple):
    after_seq: int | None = None
    before_seq: int | None = None
    since: float | None = None
    until: float | None = None
    causes: Collection[Cause] | None = None
    agent: str | None = None
    # "claude" finds "claude-code".
    agent_family: str | None = None
    session: str | None = None
    turn: str | None = None
    call: str | None = None
    plan: str | None = None
    # A subagent's id. Give its `session` too.
    subagent: str | None = None
    # Outside changes that one of these calls may have made.
    during: Collection[str] | None = None
    in_doubt: bool | None = None
    by_call: bool | None = None
    ignored_only: bool | None = None
    git_move: bool | None = None
    wrote_elsewhere: bool | None = None
    changed: Changed | None = None
    # With `ignored_only=False`: those that changed these paths count all the same.
    or_changed: Changed | None = None
    # With `changed`: those that changed git's own state count all the same.
    or_git: bool | None = None
    ids: Collection[str] | None = None
    # Not of these prompts, each given as its session, a space and its turn.
    other_turns: Collection[str] | None = None


class RunQuery(NamedTuple):
    before_seq: int | None = None
    ended_since: float | None = None
    # Still open, or ended since then.
    active_since: float | None = None
    id: str | None = None
    agent: str | None = None
    agent_family: str | None = None
    session: str | None = None
    by_subagent: str | None = None
    # The agent's own names for its calls.
    keys: Collection[str] | None = None
    is_open: bool | None = None
    # Whether it has a snapshot.
    changed: bool | None = None
    has_command: bool | None = None
    has_output: bool | None = None
    wrote_elsewhere: bool | None = None


_COMPARISONS = {
    "after_seq": "seq > ?",
    "before_seq": "seq < ?",
    "since": "time >= ?",
    "until": "time < ?",
    "ended_since": "ended >= ?",
    "active_since": "(ended >= ? OR ended IS NULL)",
    "plan": "json_extract(record, '$.plan') = ?",
    "agent_family": "instr(agent || '-', ? || '-') = 1",
    "subagent": "json_extract(record, '$.call.subagent.id') = ?",
    "by_subagent": "json_extract(record, '$.subagent.id') = ?",
    **{name: f"{name} = ?" for name in ("id", "agent", "session", "turn", "call")},
}
_AMONG = {
    "ids": "id",
    "causes": "cause",
    "keys": "key",
    "during": "json_extract(record, '$.during')",
}
_FLAGS = {
    "by_call": "call IS NOT NULL",
    "in_doubt": "json_extract(record, '$.during') IS NOT NULL",
    "ignored_only": "churn",
    "git_move": "coalesce(json_extract(record, '$.divider'), '') != ''",
    "is_open": "ended IS NULL",
    "changed": "changed",
    "has_command": """instr(record, '"command": ')""",
    "has_output": "output != ''",
    "wrote_elsewhere": """instr(record, '"elsewhere": ')""",
}


def condition_of(query: SnapshotQuery | RunQuery) -> Condition:
    """For the ledger's own modules."""
    terms = ["1"]
    values: list[Any] = []
    for name, value in zip(query._fields, query, strict=True):
        if value is None or name in ("or_changed", "or_git"):
            continue
        if isinstance(value, Changed):
            term = _has_changed(value)
            if isinstance(query, SnapshotQuery) and query.or_git:
                term = f"""({term} OR instr(record, '"git_changes": '))"""
        elif name in _FLAGS:
            term = _FLAGS[name] if value else f"NOT ({_FLAGS[name]})"
        elif name == "other_turns":
            term = "coalesce(session || ' ' || turn, '') NOT IN (SELECT value FROM json_each(?))"
            values.append(json.dumps(value))
        elif name in _AMONG:
            term = f"{_AMONG[name]} IN (SELECT value FROM json_each(?))"
            values.append(json.dumps(value))
        else:
            term = _COMPARISONS[name]
            # SQLite refuses a lone surrogate, and nothing that is stored has one.
            values.append(
                value.encode(errors="backslashreplace").decode()
                if isinstance(value, str)
                else value
            )
        if name == "ignored_only" and isinstance(query, SnapshotQuery) and query.or_changed:
            term = f"({term} OR {_has_changed(query.or_changed)})"
        terms.append(term)
    return " AND ".join(terms), values


def change_condition(changed: Changed) -> str:
    """On a row of `changes`. Paths are spelt in hex, since there may be thousands."""
    within, exactly, how = changed
    if b"" in within or not (within or exactly):
        return how.value
    terms = [f"path IN ({_spelt([*within, *exactly])})"]
    if within:
        above = {up for path in within for up in paths.parents(path)}
        terms.append(f"(path IN ({_spelt(above)}) AND change LIKE '%saved')")
        # "0" is the byte after "/".
        spans = [(_spelt([path + b"/"]), _spelt([path + b"0"])) for path in within]
        if len(spans) <= _MOST_PATHS_BY_INDEX:
            terms += [f"(path > {low} AND path < {high})" for low, high in spans]
        else:
            rows = ",".join(f"({low},{high})" for low, high in spans)
            terms.append(
                f"EXISTS (SELECT 1 FROM (VALUES {rows}) WHERE path > column1 AND path < column2)"
            )
    return f"({' OR '.join(terms)}) AND {how.value}"


def _has_changed(changed: Changed) -> str:
    """A few paths are found by their index. Otherwise the newest snapshots are tried in turn."""
    rows = f"FROM changes WHERE {change_condition(changed)}"
    named = len(changed.within) + len(changed.exactly)
    if named and b"" not in changed.within and len(changed.within) <= _MOST_PATHS_BY_INDEX:
        return f"seq IN (SELECT seq {rows})"
    return f"EXISTS (SELECT 1 {rows} AND changes.seq = snapshots.seq)"


def _spelt(blobs: Iterable[bytes]) -> str:
    return ",".join(f"x'{blob.hex()}'" for blob in blobs)
