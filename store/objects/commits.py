"""A snapshot as git sees it: a commit of its after-state, on a commit of its before-state.

The pair hangs from the snapshot's own ref and from nothing else. So `git show` gives exactly
this change, and dropping one snapshot rewrites no other. The states of the user's
repositories are the parents of the before-commit, which keeps them alive.
"""

import json
from typing import NamedTuple

from dulwich import objects
from dulwich.errors import ObjectFormatException

from agent_time_machine.store import records
from agent_time_machine.store.model.errors import Damaged, NewerFormat
from agent_time_machine.store.model.formats import FORMAT
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.database import COMMIT
from agent_time_machine.store.objects.layout import Add, Read

_AUTHOR = b"time-machine <time-machine@localhost>"
# A git trailer after the record. A message without one is of format 1, whose readers refuse any.
_FORMAT_TRAILER = "\n\nTime-Machine-Format: "


class Commit(NamedTuple):
    tree: bytes
    parents: list[bytes]
    message: bytes

    @property
    def parent(self) -> bytes:
        """The first parent. Empty for a root commit."""
        return self.parents[0] if self.parents else b""


def write_commit(snapshot: Snapshot, add: Add) -> bytes:
    old, new, message = snapshot.git_before, snapshot.git_after, f"before {snapshot.id}"
    before = add(COMMIT, commit_text(snapshot.before, old, snapshot.time, message, new))
    return add(
        COMMIT, commit_text(snapshot.after, before, snapshot.time, snapshot_message(snapshot))
    )


def snapshot_message(snapshot: Snapshot) -> str:
    record = json.dumps(records.snapshot_record(snapshot), separators=(",", ":"))
    return f"{snapshot.cause} {snapshot.id}\n\n{record}"


def pushed_message(snapshot: Snapshot) -> str:
    """Away from the home, a snapshot has to say its own format."""
    return f"{snapshot_message(snapshot)}{_FORMAT_TRAILER}{FORMAT}"


def read_commit(commit: bytes, read: Read) -> Snapshot:
    try:
        message, _, found = parse_commit(read(commit)).message.partition(_FORMAT_TRAILER.encode())
        if found and int(found.split()[0]) > FORMAT:
            raise NewerFormat(
                f"The timeline has format {int(found.split()[0])}, "
                f"and this release reads format {FORMAT}.",
                hint="Upgrade agent-time-machine. Nothing was changed.",
            )
        _, record = message.split(b"\n\n", 1)
        return records.snapshot_from(json.loads(record))
    except (IndexError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise Damaged(
            f"Commit {commit.hex()} does not describe a snapshot.",
            hint=Hint.CHECK_STORE(),
        ) from error


def commit_text(
    tree: bytes, parent: bytes, time: float, message: str, second_parent: bytes = b""
) -> bytes:
    commit = objects.Commit()
    commit.tree = tree.hex().encode()
    parents = dict.fromkeys(filter(None, (parent, second_parent)))
    commit.parents = [objects.ObjectID(one.hex().encode()) for one in parents]
    commit.author = commit.committer = _AUTHOR
    commit.author_time = commit.commit_time = int(time)
    commit.author_timezone = commit.commit_timezone = 0
    commit.message = f"{message}\n".encode()
    return commit.as_raw_string()


def parse_commit(data: bytes) -> Commit:
    """Raises ValueError if it is not a commit."""
    try:
        commit = objects.Commit.from_string(data)
    except (ObjectFormatException, IndexError) as error:
        raise ValueError(error) from error
    tree, *parents = map(objects.hex_to_sha, [commit.tree, *commit.parents])
    return Commit(tree, [*parents], commit.message or b"")
