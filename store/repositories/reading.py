"""One git directory, read from disk. Nothing in it is written, and no lock is taken."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from agent_time_machine.store.git.errors import GitDamaged
from agent_time_machine.store.git.index import read_staged
from agent_time_machine.store.git.refs import LogEntry, RefStore
from agent_time_machine.store.git.refs_model import HEAD, STASH
from agent_time_machine.store.model.entries import Entry, Kind, Reason
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.objects.layout import Add
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.locating import relative
from agent_time_machine.store.platform.reading import read_or_empty
from agent_time_machine.store.redaction.settings_files import holds_secret, patches_credential
from agent_time_machine.store.repositories import names, tables
from agent_time_machine.store.repositories.credentials import masked
from agent_time_machine.store.repositories.state import LINK, GitDir, States
from agent_time_machine.store.scanning.rules import Rules

_LARGEST_FILE = 16 << 20
_LONGEST_POINTER = 4096
# Git replaces a ref by a rename, which its folder shows. A script may write into the file.
_MOST_REF_FILES_WATCHED = 30


class ReadDir(NamedTuple):
    git_dir: GitDir
    # While none of these has changed, the directory would read the same.
    sources: list[bytes]


def read_pointer(marker: bytes) -> bytes | None:
    """What `GitState.pointers` has for this `.git`. None if it is a folder, or is gone."""
    with contextlib.suppress(OSError):
        return LINK + fs.readlink(marker)
    if os.path.isdir(marker) or not os.path.exists(marker):
        return None
    return read_or_empty(marker, _LONGEST_POINTER).lstrip(LINK)


def dirs_below(git_dir: bytes, common: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Itself, and those of its worktrees and submodules, each with its common directory."""
    yield git_dir, common
    for worktree in _folders_in(git_dir + b"/worktrees") if git_dir == common else ():
        yield from dirs_below(worktree, common)
    todo = _folders_in(git_dir + b"/modules")
    while todo:  # A submodule's name may have slashes.
        folder = todo.pop()
        if os.path.isfile(folder + b"/HEAD") or os.path.isfile(folder + b"/config"):
            yield from dirs_below(folder, folder)
        else:
            todo += _folders_in(folder)


class DirReader:
    def __init__(self, states: States, add: Add, rules: Rules) -> None:
        self._states, self._add, self._rules = states, add, rules

    def read(self, path: bytes, common: bytes, known: GitDir, same_index: bool) -> ReadDir:
        """`known` is what it held last, with today's places. What is damaged is saved as a file."""
        store, damaged = RefStore(path, common), []
        with contextlib.suppress(GitDamaged):
            hash_size, ref_format = store.format()[:2]
            known = known._replace(hash_size=hash_size, ref_format=ref_format)
        found, sources = _saved_files(path)
        try:
            refs, log = _refs(store, is_common=path == common, applying=b"rebase-apply" in found)
            stash = tuple(masked(log, known.stash, self._rules.fingerprints) if log else ())
            table = self._states.store_refs(refs, self._add, known.refs)
            damaged += [HEAD] * (HEAD not in refs)
        except GitDamaged as error:
            refs, stash, table = {}, (), None
            damaged.append(relative(path, error.path) or b"refs")
        index = known.staged
        try:
            if not same_index or index is None:
                staged = read_staged(path, known.hash_size) or []
                index = tables.store_table(staged, self._add, set(index or ()))
        except GitDamaged:
            index = None
            damaged.append(b"index")
        entries = ((name, self._entry(path, name, known)) for name in {*found, *damaged})
        files = {name: entry for name, entry in entries if entry}
        loose = [name for name in refs if name.startswith(b"refs/heads/")][:_MOST_REF_FILES_WATCHED]
        sources += [path + b"/" + name for name in (HEAD, b"index", *damaged, *loose)]
        sources += [one for one in store.sources() if relative(path, one) is not None]
        read = known._replace(refs=table, staged=index, stash=stash, files=files)
        return ReadDir(read._replace(damaged=tuple(damaged)), [*dict.fromkeys(sources)])

    def _entry(self, git_dir: bytes, name: bytes, known: GitDir) -> Entry | None:
        path, before = git_dir + b"/" + name, known.files.get(name)
        try:
            status = fs.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                return Entry(Kind.LINK, 0, self._add(BLOB, fs.readlink(path)))
            if not stat.S_ISREG(status.st_mode):
                return None
            if status.st_size > _LARGEST_FILE:
                return Entry(Kind.GAP, reason=Reason.TOO_LARGE, mark=f"{status.st_size:x}")
            with open(path, "rb") as file:
                data = file.read(_LARGEST_FILE)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return Entry(Kind.GAP, reason=Reason.UNREADABLE)
        return self.store_file(name, data, stat.S_IMODE(status.st_mode), before)

    def store_file(self, name: bytes, data: bytes, mode: int, before: Entry | None) -> Entry:
        """It is sealed if it holds a credential: a token in a URL, or a patch to `.env`."""
        plain = Entry(Kind.FILE, mode, object_id(BLOB, data))
        if plain == before:
            return plain
        is_setting = name in names.CONFIGS or name.startswith((b"hooks/", b"info/"))
        if not (holds_secret(data) if is_setting else patches_credential(data)):
            return plain._replace(oid=self._add(BLOB, data))
        sealed = self._rules.sealer.seal(data, mode, before, lambda text: self._add(BLOB, text))
        if isinstance(sealed, Reason):
            return Entry(Kind.GAP, reason=sealed, mark=f"{len(data):x}")
        return sealed


def _refs(
    store: RefStore, *, is_common: bool, applying: bool
) -> tuple[dict[bytes, bytes], list[LogEntry]]:
    # Many commands that change nothing write ORIG_HEAD, and only `git am --abort` needs it.
    passing = (b"AUTO_MERGE", b"refs/prefetch/", *[b"ORIG_HEAD"] * (not applying))
    refs = {
        name: value
        for name, value in store.read().items()
        if not name.startswith(passing) and (is_common or not names.is_shared_ref(name))
    }
    log = store.log(STASH) if STASH in refs else []
    if log:
        del refs[STASH]
    return refs, log


def _saved_files(git_dir: bytes) -> tuple[set[bytes], list[bytes]]:
    """The names that may be saved, with folders among them, and the paths that they depend on."""
    listed = set(_names_in(git_dir))
    found = set(listed & names.SAVED_FILES)
    todo = [*listed & names.SAVED_FOLDERS]
    while todo:
        found.add(name := todo.pop())
        if not os.path.islink(path := git_dir + b"/" + name):
            below = (name + b"/" + one for one in _names_in(path))
            todo += [one for one in below if not names.is_remade(one)]
    if os.path.exists(git_dir + b"/" + names.ALTERNATES):
        found.add(names.ALTERNATES)
    return found, [git_dir, *(git_dir + b"/" + name for name in sorted(found))]


def _names_in(folder: bytes) -> list[bytes]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _folders_in(folder: bytes) -> list[bytes]:
    inside = (folder + b"/" + name for name in _names_in(folder))
    return [path for path in inside if os.path.isdir(path) and not os.path.islink(path)]
