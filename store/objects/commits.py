"""A snapshot as git sees it: a commit of its after-state, on a commit of its before-state.

The pair hangs from the snapshot's own ref and from nothing else. So `git show` gives exactly
this change, and dropping one snapshot rewrites no other.
"""

from __future__ import annotations

import json

from agent_time_machine.store import records
from agent_time_machine.store.errors import Damaged
from agent_time_machine.store.model import Snapshot
from agent_time_machine.store.objects.database import COMMIT
from agent_time_machine.store.objects.layout import Add, Read


def write_commit(snapshot: Snapshot, add: Add) -> bytes:
    before = add(COMMIT, commit_text(snapshot.before, b"", snapshot.time, f"before {snapshot.id}"))
    return add(
        COMMIT, commit_text(snapshot.after, before, snapshot.time, snapshot_message(snapshot))
    )


def snapshot_message(snapshot: Snapshot) -> str:
    record = json.dumps(records.snapshot_record(snapshot), separators=(",", ":"))
    return f"{snapshot.cause} {snapshot.id}\n\n{record}"


def read_commit(commit: bytes, read: Read) -> Snapshot:
    try:
        return records.snapshot_from(json.loads(read(commit).split(b"\n\n", 2)[2]))
    except (IndexError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise Damaged(
            f"Commit {commit.hex()} does not describe a snapshot.",
            hint="Run `tm doctor` to check the store.",
        ) from error


def commit_text(tree: bytes, parent: bytes, time: float, message: str) -> bytes:
    signature = f"time-machine <time-machine@localhost> {int(time)} +0000"
    parents = f"parent {parent.hex()}\n" if parent else ""
    people = f"author {signature}\ncommitter {signature}\n"
    return f"tree {tree.hex()}\n{parents}{people}\n{message}\n".encode()
