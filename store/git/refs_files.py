"""Git's "files" backend: a file for each ref and for each log, over `packed-refs`."""

import contextlib
import os
import re
from collections.abc import Collection, Iterable
from functools import partial

from agent_time_machine.store.git.errors import GitDamaged, GitLocked, RefMoved
from agent_time_machine.store.git.locks import Locks
from agent_time_machine.store.git.parsing import ParsedFile, read_file
from agent_time_machine.store.git.refs_model import (
    HEAD,
    ROOT_REFS,
    STASH,
    SYMBOLIC,
    LogEntry,
    Transaction,
    is_per_worktree,
    is_ref_name,
    parents_of,
)
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.platform.reading import read_or_empty

_LOG_LINE = lazy_pattern(
    rb"(?m)^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) ([^>\n]*>) (\d{1,19}) ([+-]\d{4})\t?(.*)\n"
)


class FilesBackend:
    """Loose refs are always read before packed ones.

    `git pack-refs` writes the pack and then deletes the loose files, so that order misses none.
    """

    def __init__(self, git_dir: bytes, common_dir: bytes, hash_size: int) -> None:
        self._git_dir, self._common_dir = git_dir, common_dir
        self._digits = 2 * hash_size
        self._packed_file = common_dir + b"/packed-refs"
        self._packed = ParsedFile(self._packed_file, self._parse_packed)
        # One name, nearly always HEAD's branch, is found without parsing all the others.
        self._one_packed: tuple[bytes, ParsedFile[bytes | None]] | None = None
        self._loose: dict[bytes, ParsedFile[bytes]] = {}
        self._sources: list[bytes] = []

    def read(self) -> dict[bytes, bytes]:
        names, folders = self._list_loose()
        names += ROOT_REFS
        self._loose = {name: self._loose[name] for name in names if name in self._loose}
        loose = {name: value for name in names if (value := self._loose_value(name))}
        # Scripts sometimes write to the current branch in place, which leaves its folder alone.
        branch = loose.get(HEAD, b"").removeprefix(SYMBOLIC)
        watched = (*ROOT_REFS, branch) if branch in loose else ROOT_REFS
        self._sources = [*folders, *map(self._path, watched)]
        return (self._packed.get() or {}) | loose

    def value(self, name: bytes) -> bytes | None:
        if (value := self._loose_value(name)) or is_per_worktree(name):
            return value
        one = self._one_packed
        if one is None or one[0] != name:
            one = self._one_packed = name, ParsedFile(self._packed_file, partial(self._find, name))
        return one[1].get()

    def values(self, names: Iterable[bytes]) -> dict[bytes, bytes | None]:
        loose = {name: self._loose_value(name) for name in names}
        packed = self._packed.get() or {}
        return {name: value or packed.get(name) for name, value in loose.items()}

    def names(self) -> Collection[bytes]:
        return {*self._list_loose()[0], *(self._packed.get() or ())}

    def log(self, name: bytes) -> list[LogEntry]:
        found = read_file(self._log_path(name))
        return self._parse_log(found.data) if found else []

    def has_log(self, name: bytes) -> bool:
        return os.path.isfile(self._log_path(name))

    def head_log_end(self) -> int:
        try:
            return os.stat(self._git_dir + b"/logs/HEAD").st_size
        except OSError:
            return 0

    def head_log_between(self, start: int, end: int) -> list[LogEntry]:
        return self._parse_log(read_or_empty(self._log_path(HEAD), end - start, offset=start))

    def sources(self) -> list[bytes]:
        return [*self._sources, self._packed_file, self._log_path(STASH)]

    def lock(self, locks: Locks, names: Collection[bytes], *, deleting: bool) -> None:
        for name in sorted(names):
            # While `a` is a file, there can be no `a/b.lock`, ours or anyone's.
            if not any(os.path.isfile(self._path(parent)) for parent in parents_of(name)):
                locks.take(self._path(name))
        if deleting:
            locks.take(os.path.realpath(self._packed_file))

    def write(self, locks: Locks, transaction: Transaction) -> None:
        """All content is written before the first rename, so a full disk changes nothing.

        A ref's log goes before the ref, so that after a kill the same update can be made again.
        """
        values, appended, logs = transaction
        new_logs = {name: _log_lines(entries) for name, entries in logs.items() if entries}
        for name, entry in appended.items():
            found = read_file(self._log_path(name))
            whole_lines = found.data[: found.data.rfind(b"\n") + 1] if found else b""
            new_logs[name] = whole_lines + _log_lines([entry])
        for name, data in new_logs.items():
            locks.stage(self._log_path(name), data)
        written = {name: value for name, value in values.items() if value}
        for name, value in written.items():
            locks.stage(self._path(name), value + b"\n")
        deleted = values.keys() - written.keys()
        going = set(map(self._path, deleted))
        below = [path for name in written for path in _files_below(self._path(name))]
        for path in below:
            if not path.endswith(b".lock"):
                if path not in going:
                    raise GitDamaged(path)
            elif not locks.holds(path.removesuffix(b".lock")):
                raise GitLocked(path)
        self._delete(locks, deleted, logs.keys() - new_logs.keys())
        for path in below:
            locks.release(path.removesuffix(b".lock"))
        for name in written:
            if not locks.holds(self._path(name)):
                locks.take(self._path(name))
                if self._loose_value(name):
                    raise RefMoved(name)
            _remove_empty_folders(self._path(name))
        for name in new_logs:
            self._clear_way_for_log(locks, name)
            locks.commit(self._log_path(name))
        # Last, so that HEAD never names a branch that is yet to come.
        for name in sorted(written, key=lambda name: written[name].startswith(SYMBOLIC)):
            locks.commit(self._path(name))

    def tidy(self, names: Collection[bytes]) -> None:
        """Like git, remove the folders that are left empty, down to those such as refs/heads."""
        for name in names:
            for top in (self._home(name) + b"/", self._home(name) + b"/logs/"):
                with contextlib.suppress(OSError):
                    for parent in parents_of(name)[:-2]:
                        os.rmdir(top + parent)

    def _delete(self, locks: Locks, names: set[bytes], logs: set[bytes]) -> None:
        packed_file = os.path.realpath(self._packed_file)
        packed = read_file(packed_file) if names & (self._packed.get() or {}).keys() else None
        if packed:
            # A ref's line may be followed by one that gives what a tag points to.
            entry = re.compile(rb"(?m)^[0-9a-fA-F]+ (.*)\n(?:\^.*\n)?")
            rest = entry.sub(lambda found: b"" if found[1] in names else found[0], packed.data)
            locks.stage(packed_file, rest)
        for name in logs:
            locks.delete(self._log_path(name))
        if packed:
            # First, or deleting the loose file would bare an older value.
            locks.commit(packed_file)
            locks.sync()
        for name in names:
            locks.delete(self._path(name))
            locks.release(self._path(name))

    def _clear_way_for_log(self, locks: Locks, name: bytes) -> None:
        """A log that outlived its ref may lie above or below this one."""
        for parent in parents_of(name):
            locks.delete(self._home(name) + b"/logs/" + parent)
        for path in _files_below(self._log_path(name)):
            locks.delete(path)
        _remove_empty_folders(self._log_path(name))

    def _home(self, name: bytes) -> bytes:
        return self._git_dir if is_per_worktree(name) else self._common_dir

    def _path(self, name: bytes) -> bytes:
        return self._home(name) + b"/" + name

    def _log_path(self, name: bytes) -> bytes:
        return self._home(name) + b"/logs/" + name

    def _list_loose(self) -> tuple[list[bytes], list[bytes]]:
        """The names of the loose refs under refs/, and the folders that were listed."""
        names, listed = [], []
        pending = [(home, b"refs") for home in {self._common_dir, self._git_dir}]
        while pending:
            home, folder = pending.pop()
            listed.append(home + b"/" + folder)
            try:
                with os.scandir(listed[-1]) as entries:
                    found = [(folder + b"/" + entry.name, entry.is_dir()) for entry in entries]
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise GitDamaged(listed[-1]) from error
            for name, is_folder in found:
                if is_ref_name(name) and self._home(name + b"/" * is_folder) == home:
                    pending.append((home, name)) if is_folder else names.append(name)
        return names, listed

    def _loose_value(self, name: bytes) -> bytes | None:
        file = self._loose.get(name)
        if file is None:
            file = self._loose[name] = ParsedFile(self._path(name), self._parse_loose)
        # With core.preferSymlinkRefs, a symbolic ref is a symbolic link.
        if name.endswith(HEAD):
            with contextlib.suppress(OSError):
                if (target := os.readlink(file.path)).startswith(b"refs/") and is_ref_name(target):
                    return SYMBOLIC + target
        return file.get()

    def _parse_loose(self, data: bytes) -> bytes:
        if data.startswith(b"ref:"):
            if is_ref_name(target := data[4:].strip()):
                return SYMBOLIC + target
        elif re.match(rb"(?!0+\b)[0-9a-fA-F]{%d}(?:\s|\Z)" % self._digits, data):
            return data[: self._digits].lower()
        raise ValueError("not a ref")

    def _parse_packed(self, data: bytes) -> dict[bytes, bytes]:
        oid = rb"[0-9a-fA-F]{%d}" % self._digits
        found = re.findall(rb"(?m)^(%s) (.+)\n(\^%s\n)?" % (oid, oid), data)
        header = data.find(b"\n") + 1 if data.startswith(b"# pack-refs with:") else 0
        if header + sum(len(a) + len(b) + len(c) + 2 for a, b, c in found) != len(data):
            raise ValueError("a line that is no ref")
        return {
            name: value.lower()
            for value, name, _ in found
            if is_ref_name(name) and not is_per_worktree(name)
        }

    def _find(self, name: bytes, packed: bytes) -> bytes | None:
        end = packed.find(b" " + name + b"\n")
        return None if end < 0 else self._parse_loose(packed[packed.rfind(b"\n", 0, end) + 1 : end])

    def _parse_log(self, data: bytes) -> list[LogEntry]:
        """Like git, this passes over a line that it cannot read."""
        return [
            LogEntry(old, new, who, int(time), zone, message)
            for old, new, who, time, zone, message in _LOG_LINE.findall(data)
            if len(old) == len(new) == self._digits
        ]


def _log_lines(entries: Iterable[LogEntry]) -> bytes:
    return b"".join(
        b"%s %s %s %d %s" % entry[:5] + (b"\t" + entry.message if entry.message else b"") + b"\n"
        for entry in entries
    )


def _files_below(top: bytes) -> list[bytes]:
    return [folder + b"/" + file for folder, _, files in os.walk(top) for file in files]


def _remove_empty_folders(top: bytes) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        with contextlib.suppress(FileNotFoundError):
            os.rmdir(folder)
