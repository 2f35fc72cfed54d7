"""Git's own state as a value, and how it is stored.

A state is a commit, so that a snapshot's commit can keep it alive as a parent. Its tree has a
JSON blob, `record`, and beside it, under their ids, the objects that the record names.
"""

from __future__ import annotations

import json
from binascii import hexlify
from collections.abc import Iterable, Mapping
from stat import S_IFDIR, S_IFREG
from typing import Any, NamedTuple

from dulwich.objects import serialize_tree, sorted_tree_items

from agent_time_machine.store import records
from agent_time_machine.store.git.refs import LogEntry
from agent_time_machine.store.git.refs_model import HEAD, SYMBOLIC
from agent_time_machine.store.model.codec import decode, encode
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.objects.commits import commit_text, parse_commit
from agent_time_machine.store.objects.database import BLOB, COMMIT, TREE
from agent_time_machine.store.objects.layout import Add, Read, tree_rows
from agent_time_machine.store.repositories import tables
from agent_time_machine.store.repositories.tables import Table

# In `GitDir.damaged`: commits that the refs need are gone.
OBJECTS = b"objects"
LINK = b"\0"
Refs = dict[bytes, bytes]

_RECORD = b"record"
_MOST_SYMBOLIC_HOPS = 5


class GitDir(NamedTuple):
    """One git directory: a `.git`, or that of a submodule or a linked worktree.

    Places are relative to the workspace if they lie inside it, and otherwise absolute.
    """

    # The git directory that holds its objects and branches. Only a linked worktree's is another.
    common: bytes
    # Where its files are checked out. None if that is another workspace's business.
    checkout: bytes | None
    hash_size: int
    ref_format: str
    # The key of the pool that keeps its objects.
    pool: str
    # None if they could not be read. A linked worktree has only its own refs, such as HEAD.
    refs: Table | None = ()
    staged: Table | None = ()
    # Oldest first, each with an empty `old`, and with any secret in its message masked.
    stash: tuple[LogEntry, ...] = ()
    # The config, hooks, an operation in progress, and whatever is damaged.
    files: Mapping[bytes, Entry] = {}
    damaged: tuple[bytes, ...] = ()

    @property
    def formats(self) -> tuple[int, str]:
        """Directories that differ in these cannot be compared item by item."""
        return self.hash_size, self.ref_format

    def emptied(self) -> GitDir:
        return GitDir(*self[:5])

    def holds_the_same(self, other: GitDir) -> bool:
        return self.formats == other.formats and self[5:] == other[5:]


class GitState(NamedTuple):
    """All that a workspace's snapshot knows of git."""

    dirs: Mapping[bytes, GitDir] = {}
    # The text of each `.git` that is a file and points at its git directory, by its path.
    # For one that is a symbolic link: `LINK` and its target.
    pointers: Mapping[bytes, bytes] = {}

    def covers(self, path: bytes) -> bool:
        return path in self.dirs or path in self.pointers


class States:
    """Reads and stores states. It remembers what it has read, so it is for one job."""

    def __init__(self, read: Read) -> None:
        self.read = read
        self._states = {b"": GitState()}
        self._refs: dict[Table, Refs] = {}

    def get(self, state: bytes) -> GitState:
        if state not in self._states:
            try:
                record = self._record(parse_commit(self.read(state)).tree)
                dirs = {
                    encode_path(place): _dir_from(self._record(bytes.fromhex(tree)))
                    for place, tree in record["dirs"].items()
                }
                self._states[state] = GitState(dirs, dict(decode(record["pointers"])))
            except (KeyError, ValueError, TypeError) as error:
                raise Damaged(
                    f"{state.hex()} does not describe a repository.", hint=Hint.CHECK_STORE()
                ) from error
        return self._states[state]

    def store(self, state: GitState, add: Add) -> bytes:
        trees = {
            decode_path(place): _store_record(
                _dir_record(one), _blobs_of(one), S_IFREG | 0o644, add
            )
            for place, one in state.dirs.items()
        }
        record = {
            "dirs": {place: tree.hex() for place, tree in trees.items()},
            "pointers": encode(sorted(state.pointers.items())),
        }
        tree = _store_record(record, trees.values(), S_IFDIR, add)
        commit = add(COMMIT, commit_text(tree, b"", 0, "git's own state"))
        self._states[commit] = state
        return commit

    def refs(self, git_dir: GitDir | None) -> Refs:
        """The result must not be changed."""
        table = (git_dir and git_dir.refs) or ()
        if table not in self._refs:
            pairs = (one.partition(b"\0") for one in tables.records_in(table, self.read))
            self._refs[table] = {name: value for name, _, value in pairs}
        return self._refs[table]

    def store_refs(self, refs: Refs, add: Add, stored: Table | None = None) -> Table:
        rows = [name + b"\0" + value for name, value in sorted(refs.items())]
        table = tables.store_table(rows, add, set(stored or ()))
        self._refs[table] = refs
        return table

    def changed_refs(
        self, old: GitDir | None, new: GitDir | None
    ) -> dict[bytes, tuple[bytes | None, bytes | None]]:
        was, now = ((one and one.refs) or () for one in (old, new))
        found = tables.differences(was, now, self.read)
        return {
            name: (_value(name, before), _value(name, after))
            for name, (before, after) in found.items()
        }

    def changed_entries(
        self, old: GitDir | None, new: GitDir | None
    ) -> dict[bytes, tuple[tuple[bytes, ...], tuple[bytes, ...]]]:
        """The paths whose records in the index differ."""
        was, now = ((one and one.staged) or () for one in (old, new))
        return tables.differences(was, now, self.read)

    def head_commit(self, state: GitState, place: bytes) -> bytes | None:
        own = state.dirs.get(place)
        return own and resolve(self.refs(own).get(HEAD), self.refs(state.dirs.get(own.common)))

    def _record(self, tree: bytes) -> Any:
        rows = {name: oid for _, name, oid in tree_rows(self.read(tree))}
        return json.loads(self.read(rows[_RECORD]))


def resolve(value: bytes | None, refs: Refs) -> bytes | None:
    """The object that a ref's value leads to. None on a branch that has no commit yet."""
    for _ in range(_MOST_SYMBOLIC_HOPS):
        if (name := target_of(value)) is None:
            return value
        value = refs.get(name)
    return None


def target_of(value: bytes | None) -> bytes | None:
    """The ref that a symbolic one names."""
    return value[len(SYMBOLIC) :] if value and value.startswith(SYMBOLIC) else None


def changed_files(
    old: GitDir | None, new: GitDir | None
) -> dict[bytes, tuple[Entry | None, Entry | None]]:
    before, after = (one.files if one else {} for one in (old, new))
    sides = ((name, (before.get(name), after.get(name))) for name in sorted({*before, *after}))
    return {name: pair for name, pair in sides if pair[0] != pair[1]}


def _value(name: bytes, rows: tuple[bytes, ...]) -> bytes | None:
    return rows[0][len(name) + 1 :] if rows else None


def _blobs_of(one: GitDir) -> list[bytes]:
    files = (entry.oid for entry in one.files.values() if entry.is_content)
    return [*(one.refs or ()), *(one.staged or ()), *files]


def _store_record(record: dict[str, Any], named: Iterable[bytes], mode: int, add: Add) -> bytes:
    blob = add(BLOB, json.dumps(record, sort_keys=True, separators=(",", ":")).encode())
    rows: dict[bytes, tuple[int, Any]] = {hexlify(oid): (mode, hexlify(oid)) for oid in named}
    rows[_RECORD] = S_IFREG | 0o644, hexlify(blob)
    return add(TREE, b"".join(serialize_tree(sorted_tree_items(rows, False))))


def _dir_record(one: GitDir) -> dict[str, Any]:
    files = {decode_path(name): records.entry_record(entry) for name, entry in one.files.items()}
    record: dict[str, Any] = encode(one._asdict() | {"files": None, "refs": None, "staged": None})
    for name, table in (("refs", one.refs), ("staged", one.staged)):
        record[name] = table and [oid.hex() for oid in table]
    return record | {"files": files}


def _dir_from(record: dict[str, Any]) -> GitDir:
    fields = decode(record | {"files": None})
    for name in ("refs", "staged"):
        fields[name] = None if record[name] is None else tuple(map(bytes.fromhex, record[name]))
    fields["stash"] = tuple(map(LogEntry._make, fields["stash"]))
    files = record["files"].items()
    fields["files"] = {encode_path(name): records.entry_from(entry) for name, entry in files}
    return GitDir(**fields)
