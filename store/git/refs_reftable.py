"""Git's "reftable" backend: a stack of tables that never change, named in `tables.list`.

An update adds one table. Git compacts the stack the next time that it writes.
"""

import contextlib
import heapq
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby, takewhile

from agent_time_machine.store.git import reftable
from agent_time_machine.store.git.errors import GitDamaged
from agent_time_machine.store.git.locks import Locks
from agent_time_machine.store.git.parsing import ParsedFile, parsing
from agent_time_machine.store.git.refs_model import (
    HEAD,
    SYMBOLIC,
    LogEntry,
    Transaction,
    is_per_worktree,
    is_ref_name,
)
from agent_time_machine.store.git.reftable import Table
from agent_time_machine.store.model.errors import BadInput


class ReftableBackend:
    """A linked worktree keeps its own refs in a second stack."""

    def __init__(self, git_dir: bytes, common_dir: bytes, hash_size: int) -> None:
        self._objects, self._hash_size = common_dir + b"/objects", hash_size
        self._common = _Stack(common_dir, hash_size)
        self._own = self._common if git_dir == common_dir else _Stack(git_dir, hash_size)
        self._stacks = list(dict.fromkeys((self._common, self._own)))

    def read(self) -> dict[bytes, bytes]:
        if self._own is self._common:
            return self._common.refs().copy()
        return {
            name: value
            for stack in self._stacks
            for name, value in stack.refs().items()
            if self._stack_of(name) is stack
        }

    def value(self, name: bytes) -> bytes | None:
        return self._stack_of(name).value(name)

    def values(self, names: Iterable[bytes]) -> dict[bytes, bytes | None]:
        refs = self.read()
        return {name: refs.get(name) for name in names}

    def names(self) -> Collection[bytes]:
        return self.read()

    def log(self, name: bytes) -> list[LogEntry]:
        return [entry for _, entry in self._entries(name)][::-1]

    def has_log(self, name: bytes) -> bool:
        return any(self._stack_of(name).log(name))

    def head_log_end(self) -> int:
        return next((update for update, _ in self._entries(HEAD)), 0)

    def head_log_between(self, start: int, end: int) -> list[LogEntry]:
        recent = takewhile(lambda found: found[0] > start, self._entries(HEAD))
        return [entry for update, entry in recent if update <= end][::-1]

    def sources(self) -> list[bytes]:
        return [path for stack in self._stacks for path in (stack.folder, stack.list_file)]

    def lock(self, locks: Locks, names: Collection[bytes], *, deleting: bool) -> None:
        wanted = set(map(self._stack_of, names))
        for stack in self._stacks:
            if stack in wanted:
                locks.take(stack.list_file)

    def write(self, locks: Locks, transaction: Transaction) -> None:
        peeled = _peel_tags(self._objects, self._hash_size, transaction.values)
        staged = []
        for stack in self._stacks:
            values, appended, logs = transaction
            share = Transaction(
                {name: new for name, new in values.items() if self._stack_of(name) is stack},
                {name: new for name, new in appended.items() if self._stack_of(name) is stack},
                {name: new for name, new in logs.items() if self._stack_of(name) is stack},
            )
            staged += stack.stage(locks, share, peeled)
        for path in staged:
            locks.commit(path)
            locks.sync()  # a list must never name a table that a power cut could lose

    def tidy(self, names: Collection[bytes]) -> None:
        pass

    def _stack_of(self, name: bytes) -> "_Stack":
        return self._own if is_per_worktree(name) else self._common

    def _entries(self, name: bytes) -> Iterator[tuple[int, LogEntry]]:
        """Without the entry of two zero ids, by which git notes that an empty log exists."""
        log = self._stack_of(name).log(name)
        return ((update, entry) for update, entry in log if (entry.old + entry.new).strip(b"0"))


class _Stack:
    def __init__(self, git_dir: bytes, hash_size: int) -> None:
        self.folder = git_dir + b"/reftable"
        self.list_file = self.folder + b"/tables.list"
        self._hash_size = hash_size
        self._list = ParsedFile(self.list_file, _parse_list)
        self._files: dict[bytes, ParsedFile[Table]] = {}
        self._merged: tuple[dict[bytes, Table], dict[bytes, bytes]] = {}, {}

    def tables(self) -> dict[bytes, Table]:
        """By name, oldest first. A compaction may delete one after we have read the list."""
        names = self._list.get() or []
        parse = partial(Table, hash_size=self._hash_size)
        while True:
            files = self._files = {
                name: self._files.get(name) or ParsedFile(self._path(name), parse) for name in names
            }
            tables = {name: table for name, file in files.items() if (table := file.get())}
            if len(tables) == len(files):
                return tables
            tried, names = names, self._list.get() or []
            if names == tried:
                raise GitDamaged(self._path(min(files.keys() - tables.keys())))

    def refs(self) -> dict[bytes, bytes]:
        tables = self.tables()
        if tables != self._merged[0]:
            merged: dict[bytes, bytes | None] = {}
            for name, table in tables.items():
                with parsing(self._path(name)):
                    merged |= table.refs
            self._merged = tables, {n: v for n, v in merged.items() if v and is_ref_name(n)}
        return self._merged[1]

    def value(self, name: bytes) -> bytes | None:
        tables = self.tables()
        if tables == self._merged[0]:
            return self._merged[1].get(name)
        for file, table in reversed(tables.items()):
            with parsing(self._path(file)):
                if found := table.ref(name):
                    return found[0]
        return None

    def log(self, name: bytes) -> Iterator[tuple[int, LogEntry]]:
        """Newest first. Where several tables have an entry of one number, the newest decides."""

        def log_in(file: bytes, table: Table) -> Iterator[tuple[int, LogEntry | None]]:
            with parsing(self._path(file)):
                yield from table.log(name)

        logs = [log_in(file, table) for file, table in reversed(self.tables().items())]
        merged = heapq.merge(*logs, key=lambda found: -found[0])
        for update, versions in groupby(merged, key=lambda found: found[0]):
            if entry := next(versions)[1]:
                yield update, entry

    def stage(self, locks: Locks, share: Transaction, peeled: Mapping[bytes, bytes]) -> list[bytes]:
        """Stage a new table and the list that names it. Gives the paths to commit, in order."""
        tables = self.tables()
        newest = next(reversed(tables.values()), None)
        first = newest.last_update + 1 if newest else 1
        logs: dict[tuple[bytes, int], LogEntry | None] = {}
        for name, entries in share.logs.items():
            logs |= {(name, update): None for update, _ in self.log(name)}
            logs |= {(name, update): entry for update, entry in enumerate(entries, first)}
        logs |= {(name, first): entry for name, entry in share.appended.items()}
        if not share.values and not logs:
            return []
        updates = range(first, first + max([1, *map(len, share.logs.values())]))
        block_size = (newest and newest.block_size) or reftable.DEFAULT_BLOCK_SIZE
        try:
            data = reftable.encode(share.values, peeled, logs, updates, self._hash_size, block_size)
        except ValueError:
            raise BadInput("A ref's name or log entry is too long for this repository.") from None
        name = b"0x%012x-0x%012x-%s.ref" % (first, updates[-1], os.urandom(4).hex().encode())
        locks.stage(self._path(name), data)
        locks.stage(self.list_file, b"".join(one + b"\n" for one in (*tables, name)))
        return [self._path(name), self.list_file]

    def _path(self, name: bytes) -> bytes:
        return self.folder + b"/" + name


def _parse_list(data: bytes) -> list[bytes]:
    *names, unfinished = data.split(b"\n")
    if unfinished or b"/" in data or b"\0" in data:
        raise ValueError("not a list of tables")
    return [name for name in names if name]


def _peel_tags(
    objects: bytes, hash_size: int, values: Mapping[bytes, bytes | None]
) -> dict[bytes, bytes]:
    """What annotated tags point to. Git 2.45 takes a tag that is stored without it for a plain one.

    A tag whose object cannot be read is still set.
    """
    ids = [
        value
        for name, value in values.items()
        if name.startswith(b"refs/tags/") and value and not value.startswith(SYMBOLIC)
    ]
    if not ids:
        return {}
    from dulwich.object_format import SHA1, SHA256
    from dulwich.object_store import DiskObjectStore
    from dulwich.objects import ObjectID, Tag

    peeled: dict[bytes, bytes] = {}
    store = DiskObjectStore(os.fsdecode(objects), object_format=SHA1 if hash_size == 20 else SHA256)
    with contextlib.closing(store):
        for oid in ids:
            # dulwich's errors for a damaged object or pack have no common base.
            with contextlib.suppress(Exception):
                found = store[ObjectID(oid)]
                while isinstance(found, Tag):
                    kind, peeled[oid] = found.object
                    if kind is not Tag:
                        break
                    found = store[ObjectID(peeled[oid])]
    return peeled
