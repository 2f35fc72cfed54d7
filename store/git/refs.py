"""A repository's refs and their logs, as one of its worktrees sees them, whatever the backend."""

import os
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from agent_time_machine.store.git.errors import GitDamaged, RefMoved
from agent_time_machine.store.git.locks import Locks, locked
from agent_time_machine.store.git.parsing import ParsedFile
from agent_time_machine.store.git.refs_files import FilesBackend
from agent_time_machine.store.git.refs_model import (
    HEAD,
    STASH,
    SYMBOLIC,
    Backend,
    LogEntry,
    RefUpdate,
    Transaction,
    is_ref_name,
    parents_of,
)
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.platform import durable

__all__ = ["Format", "LogEntry", "RefStore", "RefUpdate", "create_ref_storage"]

_WHO = b"time-machine <time-machine@localhost>"
_LOGGED_BY_DEFAULT = (b"refs/heads/", b"refs/remotes/", b"refs/notes/")
_MAX_DEPTH = 5  # of symbolic refs
_FALSE = (b"false", b"no", b"off", b"0", b"")
_SETTING = lazy_pattern(
    rb'(?im)^[ \t]*(?:\[([^\]\n]*)\][ \t]*)?(?:([a-z]+)[ \t]*(?:(=)[ \t]*"?([^\s"#;]*))?)?'
)


class Format(NamedTuple):
    """What a repository's config says of its ids and refs."""

    hash_size: int = 20
    ref_format: str = "files"
    bare: bool = False
    # core.logAllRefUpdates, if it is set.
    logging: bytes | None = None


class RefStore:
    """Symbolic refs are values like any other. Only `head` follows them."""

    def __init__(self, git_dir: bytes, common_dir: bytes) -> None:
        self._git_dir, self._common_dir = git_dir, common_dir
        self._config = ParsedFile(common_dir + b"/config", _parse_format)
        self._chosen: tuple[tuple[int, str], Backend] | None = None

    def format(self) -> Format:
        """As of now: `git refs migrate`, or a new `git init`, changes it under a recorder."""
        if found := self._config.get():
            return found
        is_reftable = os.path.isdir(self._common_dir + b"/reftable")
        return Format(ref_format="reftable" if is_reftable else "files")

    def read(self) -> dict[bytes, bytes]:
        """Those of `ROOT_REFS` that exist, and every ref under refs/."""
        return self._backend().read()

    def log(self, name: bytes) -> list[LogEntry]:
        """Oldest first."""
        return self._backend().log(name) if is_ref_name(name) else []

    def sources(self) -> list[bytes]:
        """Files and folders whose stamps change when `read` or the stash's log does.

        The list is as of the last `read`. Some of them may not exist, and count if they appear.
        """
        return [self._config.path, *(self._chosen[1].sources() if self._chosen else ())]

    def head(self) -> tuple[bytes, bytes | None, int]:
        """The ref that HEAD leads to, which is HEAD if detached; its id; and the end of HEAD's log.

        That end grows with each entry, and is for `head_log_between`.
        """
        backend = self._backend()
        names, oid = _follow(HEAD, backend.value)
        return names[-1], oid, backend.head_log_end()

    def head_log_between(self, start: int, end: int) -> list[LogEntry]:
        return self._backend().head_log_between(start, end)

    def update(
        self,
        updates: Sequence[RefUpdate],
        *,
        logs: Mapping[bytes, Sequence[LogEntry]] = {},
        message: bytes = b"",
    ) -> None:
        """Compare and swap, under git's locks. On `RefMoved` or `GitLocked`, nothing has changed.

        A ref named in `logs` gets that as its whole log. Others get a line where git would add
        one. After a kill, each ref is either old or new.
        """
        _check_input(updates, logs, self.format().hash_size)
        backend = self._backend()
        values = {name: new for name, old, new in updates if new != old}
        names = {update.name for update in updates} | logs.keys()
        if not names:
            return
        if values.keys() & _follow(HEAD, backend.value)[0]:
            names.add(HEAD)
        try:
            with Locks(self._common_dir) as locks:
                backend.lock(locks, names, deleting=None in values.values())
                found = backend.values(names)
                for name, old, _ in updates:
                    if found[name] != old:
                        raise RefMoved(name)
                if created := [name for name in values if found[name] is None]:
                    _check_nothing_in_the_way(created, values, backend.names())
                after = found | values
                whole = {name: logs.get(name, ()) if after[name] else () for name in logs}
                whole |= {name: () for name, value in values.items() if value is None}
                appended = self._log_entries(backend, found, values, whole, message)
                backend.write(locks, Transaction(values, appended, whole))
        finally:
            backend.tidy(names)

    def _backend(self) -> Backend:
        hash_size, ref_format = key = self.format()[:2]
        if self._chosen is None or self._chosen[0] != key:
            if ref_format == "files":
                self._chosen = key, FilesBackend(self._git_dir, self._common_dir, hash_size)
            elif ref_format == "reftable":
                from agent_time_machine.store.git.refs_reftable import ReftableBackend

                self._chosen = key, ReftableBackend(self._git_dir, self._common_dir, hash_size)
            else:
                raise GitDamaged(self._config.path)
        return self._chosen[1]

    def _log_entries(
        self,
        backend: Backend,
        found: Mapping[bytes, bytes | None],
        values: Mapping[bytes, bytes | None],
        replaced: Collection[bytes],
        message: bytes,
    ) -> dict[bytes, LogEntry]:
        def before(name: bytes) -> bytes | None:
            return found[name] if name in found else backend.value(name)

        def after(name: bytes) -> bytes | None:
            return values[name] if name in values else before(name)

        form = self.format()
        zero = b"00" * form.hash_size
        now = time.localtime()
        said = _WHO, int(time.time()), time.strftime("%z", now).encode(), b" ".join(message.split())
        entries = {}
        for name in found.keys() & {*values, HEAD}:
            old, new = _follow(name, before)[1], _follow(name, after)[1]
            moved = new is not None if name in values else new != old
            if moved and name not in replaced and (self._logs(name, form) or backend.has_log(name)):
                entries[name] = LogEntry(old or zero, new or zero, *said)
        return entries

    def _logs(self, name: bytes, form: Format) -> bool:
        """Whether git would start a log for this ref. The stash is nothing without one."""
        if name == STASH or form.logging == b"always":
            return True
        if form.logging in _FALSE:
            return False
        if form.logging is None and form.bare and self._git_dir == self._common_dir:
            return False
        return name == HEAD or name.startswith(_LOGGED_BY_DEFAULT)


def create_ref_storage(git_dir: bytes, ref_format: str, hash_size: int, *, is_common: bool) -> None:
    """The empty layout that git makes for a repository or a linked worktree. What exists stays.

    It is the same for every `hash_size`. HEAD is absent until an `update` sets it.
    """
    if ref_format == "reftable":
        folders = [b"refs", b"reftable"]
        # The first two make a git that knows no reftables refuse the repository.
        files = {
            b"HEAD": b"ref: refs/heads/.invalid\n",
            b"refs/heads": b"this repository uses the reftable format\n",
            b"reftable/tables.list": b"",
        }
    else:
        folders, files = [b"refs", *([b"refs/heads", b"refs/tags"] if is_common else [])], {}
    os.makedirs(git_dir, exist_ok=True)
    with Locks(git_dir) as locks:
        for folder in folders:
            locks.make_folder(git_dir + b"/" + folder)
    for name, data in files.items():
        with locked(git_dir + b"/" + name) as file:
            if not os.path.lexists(file.path):
                file.commit(data)
    durable.sync(os.fsdecode(os.path.dirname(git_dir)))


def _parse_format(config: bytes) -> Format:
    """dulwich's parser would add its import to every hook. Git reads no include for the format."""
    settings = {}
    section = b""
    for header, name, equals, value in _SETTING.findall(
        config.removeprefix(b"\xef\xbb\xbf").lower()
    ):
        section = header or section
        settings[section + b"." + name] = value if equals else b"true"
    return Format(
        32 if settings.get(b"extensions.objectformat") == b"sha256" else 20,
        settings.get(b"extensions.refstorage", b"files").decode(errors="replace"),
        settings.get(b"core.bare", b"") not in _FALSE,
        settings.get(b"core.logallrefupdates"),
    )


def _follow(
    name: bytes, value_of: Callable[[bytes], bytes | None]
) -> tuple[list[bytes], bytes | None]:
    """The names on the way from this one to an id, and the id, if there is one."""
    names = [name]
    while (value := value_of(names[-1])) and value.startswith(SYMBOLIC):
        if len(names) > _MAX_DEPTH:
            return [name], None
        names.append(value.removeprefix(SYMBOLIC))
    return names, value


def _check_input(
    updates: Sequence[RefUpdate], logs: Mapping[bytes, Sequence[LogEntry]], hash_size: int
) -> None:
    names = [update.name for update in updates]
    oid = re.compile(rb"[0-9a-f]{%d}" % (2 * hash_size)).fullmatch
    for name in (*names, *logs):
        if not is_ref_name(name):
            raise BadInput(f"{os.fsdecode(name)!r} is not a name that git allows for a ref.")
    if len(set(names)) < len(names):
        raise BadInput("A ref can be updated only once at a time.")
    for name, _, new in updates:
        if new is None or (oid(new) and new.strip(b"0")):
            continue
        if not new.startswith(SYMBOLIC) or not is_ref_name(new.removeprefix(SYMBOLIC)):
            raise BadInput(f"{os.fsdecode(name)} cannot be set to {os.fsdecode(new)!r}.")
    for name, entries in logs.items():
        for old, new, who, seconds, zone, message in entries:
            rest = b"%s %d %s\t%s" % (who, seconds, zone, message)
            line = re.fullmatch(rb"[^<>\n]*<[^<>\n]*> \d{1,19} [+-]\d{4}\t.*", rest)
            if not (line and oid(old) and oid(new)):
                raise BadInput(f"An entry for the log of {os.fsdecode(name)} is malformed.")


def _check_nothing_in_the_way(
    created: Sequence[bytes], values: Mapping[bytes, bytes | None], names: Collection[bytes]
) -> None:
    """No backend lets `a` and `a/b` both be refs."""
    staying = {name for name in (*names, *created) if values.get(name, name) is not None}
    folders = {parent for name in staying for parent in parents_of(name)}
    for name in created:
        if name in folders or not staying.isdisjoint(parents_of(name)):
            raise RefMoved(name)
