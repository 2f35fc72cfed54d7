"""A scratch copy of the project, which can be turned into any state.

Saved files come from the store. What was never saved, such as dependencies, is copied from the
workspace once, so that nothing a command does in the copy can reach the originals.
"""

import contextlib
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_time_machine.store.finding.taking_out import Reverted
from agent_time_machine.store.history.edits import CACHES, is_cache
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason, is_folder, is_ignored
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.trees import unlisted
from agent_time_machine.store.platform import durable, fs, locating, system
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.platform.stamps import stamp_of
from agent_time_machine.store.scanning.rules import is_regenerable
from agent_time_machine.store.workspace import Workspace

_NEVER_COPIED = (
    *(Reason.VERSION_CONTROL, Reason.STORE, Reason.WORKTREE, Reason.SPECIAL),
    *(Reason.SHARED_MEMORY, Reason.UNWALKED),
)
_DEPENDENCIES = (b"node_modules", b".venv", b"venv")
_MOST_COPIED_BYTES = 4 << 30
# Where installers write absolute paths: launchers, and what an editable install leaves.
_POINTER = re.compile(rb"(?:^|/)(?:(?:\.?bin|Scripts)/|_+editable_)[^/]*$|\.(?:pth|egg-link)$")
_LARGEST_POINTER = 1 << 20
_PREFIX, _LOCK, _IN_USE = "tm-bisect-", "lock", "copy"
_LONG_AGO = 946_684_800


class Scratch:
    def __init__(self, workspace: Workspace, today: bytes, folder: Path) -> None:
        """`folder` is empty, and its owner's alone."""
        self.root = folder / workspace.root.name
        self._workspace = workspace
        self._top, self._original = os.fsencode(self.root), os.fsencode(workspace.root)
        self._today = workspace.trees.root(today)
        self._todays = {
            p: Reverted(e) for p, e in workspace.trees.walk(self._today) if _is_stored(e)
        }
        self._copied: set[bytes] = set()
        self._written: dict[bytes, tuple[Reverted, int | None]] = {}
        # What was never saved, and is too large or could not be read.
        self.left_out: list[bytes] = []

    def prepare(self, progress: Progress | None = None) -> None:
        os.mkdir(self._top)
        # In a monorepo, Node finds dependencies in a folder above the project.
        above = (folder / "node_modules" for folder in self._workspace.root.parents)
        if (hoisted := next(filter(Path.is_dir, above), None)) and self.root.name != hoisted.name:
            durable.make_link(self.root.parent / hoisted.name, hoisted)
        room = min(_MOST_COPIED_BYTES, shutil.disk_usage(self._top).free // 2)
        unsaved = [
            path
            for path, entry in self._workspace.trees.walk(self._today)
            if path and (entry.reason or entry.area is Area.SEALED) and not _is_stored(entry)
            if entry.reason not in _NEVER_COPIED and not is_cache(path)
        ]
        unsaved += self._made_since()
        for path in sorted(unsaved, key=lambda path: paths.split(path)[1] not in _DEPENDENCIES):
            source = paths.join(self._original, path)
            # CMake's build folders name the original sources, and would build those, over there.
            if paths.within(path, self._copied) or os.path.exists(source + b"/CMakeCache.txt"):
                continue
            listed = _listing(source)
            size = sum(status.st_size for _, status in listed)
            if size > room:
                self.left_out.append(path)
                continue
            room -= size
            self._copied.add(path)
            os.makedirs(paths.split(paths.join(self._top, path))[0], exist_ok=True)
            for done, (one, status) in enumerate(listed):
                if progress is not None:
                    progress(f"copying {paths.path_text(path)}", done, len(listed))
                try:
                    self._copy(one[len(self._original) + 1 :], status)
                except OSError:
                    self.left_out += [path] * (path not in self.left_out)

    def _made_since(self) -> Iterator[bytes]:
        """A new `.venv` or `node_modules` alone makes no snapshot, so today's state may lack it."""
        for folder, (entry, _) in self._todays.items():
            if is_folder(entry):
                known = self._workspace.trees.children(entry).keys()
                with contextlib.suppress(OSError):
                    names = set(fs.listdir(paths.join(self._original, folder))) - known - CACHES
                    new = (paths.join(folder, name) for name in sorted(names))
                    yield from (p for p in new if is_regenerable(paths.join(self._original, p)))

    def become(self, state: bytes | None, changed: Mapping[bytes, Reverted]) -> None:
        """Make the copy hold a state, or today's, with these paths changed, and nothing else."""
        trees, wanted = self._workspace.trees, dict(self._todays)
        if state is not None:
            for path, _, then in trees.diff(self._today, trees.root(state)):
                if then is None:
                    wanted.pop(path, None)
                elif _is_stored(then):  # Where the past was not saved, today's file stands in.
                    wanted[path] = Reverted(then)
        wanted |= changed
        wanted = {p: w for p, w in wanted.items() if w.entry and p not in self._copied}
        # A cache would make a past state behave as today's does.
        wanted = {p: w for p, w in wanted.items() if not is_cache(p)}
        needed = {up for path in (*wanted, *self._copied) for up in paths.parents(path)}
        self._sweep(b"", wanted, needed)
        for path, want in sorted(wanted.items()):
            if path and path not in self._written:
                self._write(path, want)

    def _sweep(self, folder: bytes, wanted: Mapping[bytes, Reverted], needed: set[bytes]) -> None:
        """Remove what differs, and what the last run made or changed."""
        if not folder:
            os.makedirs(self._top, exist_ok=True)
            self._written = {
                path: known
                for path, known in self._written.items()
                if wanted.get(path) == known[0] and self._stamp(path) == known[1]
            }
        os.chmod(paths.join(self._top, folder), 0o700)
        with os.scandir(paths.join(self._top, folder)) as entries:
            found = list(entries)
        for each in found:
            path = paths.join(folder, each.name)
            if path in self._copied or path in self._written:
                continue
            if not each.is_dir(follow_symlinks=False):
                fs.unlink(each.path)
            elif is_folder(wanted[path].entry) if path in wanted else path in needed:
                self._sweep(path, wanted, needed)
            else:
                _remove_tree(each.path)

    def _write(self, path: bytes, want: Reverted) -> None:
        entry, target = want.entry, paths.join(self._top, path)
        assert entry is not None
        for parent in reversed(list(paths.parents(path))[:-1]):
            folder = paths.join(self._top, parent)
            if not os.path.lexists(folder):
                os.mkdir(folder)
            elif not stat.S_ISDIR(fs.lstat(folder).st_mode):
                return  # A link could lead out of the copy.
        if entry.kind is Kind.FOLDER:
            with contextlib.suppress(FileExistsError):
                os.mkdir(target)
            return
        read = self._workspace.objects.read
        pieces = chunks.stream(entry.oid, read) if want.data is None else [want.data]
        with contextlib.suppress(FileNotFoundError):
            fs.unlink(target)  # It lies in a folder that was copied.
        if entry.kind is Kind.LINK:
            durable.make_link(target, self._relinked(path, b"".join(pieces)))
        else:
            with open(durable.create(target), "wb") as file:
                file.writelines(pieces)
                durable.set_mode(file.fileno(), entry.mode & 0o777)
            # Whatever was built must look older than its sources, to be built again.
            os.utime(target, (_LONG_AGO if is_ignored(entry) else time.time(),) * 2)
        self._written[path] = want, self._stamp(path)

    def _copy(self, path: bytes, status: os.stat_result) -> None:
        source, target = paths.join(self._original, path), paths.join(self._top, path)
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(target)
        elif stat.S_ISLNK(status.st_mode):
            durable.make_link(target, self._relinked(path, fs.readlink(source)))
        elif stat.S_ISREG(status.st_mode):
            if status.st_size <= _LARGEST_POINTER and _POINTER.search(path):
                with open(source, "rb") as original, open(target, "wb") as copy:
                    copy.write(self._repointed(original.read()))
            else:
                shutil.copyfile(source, target)
            os.chmod(target, status.st_mode & 0o777)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _repointed(self, text: bytes) -> bytes:
        """Otherwise `.venv/bin/pytest` would start the workspace's Python, on its sources."""
        # A `#!` line cannot quote a space.
        if b"\0" in text or (text.startswith(b"#!" + self._original) and b" " in self._top):
            return text
        name = rb"(?<![\w./-])%s(?![^/\\\r\n'\":;)])" % re.escape(self._original)
        return re.sub(name, lambda _: self._top, text)

    def _relinked(self, path: bytes, target: bytes) -> bytes:
        """A link into the workspace leads into the copy. Any other leads where it did."""
        folder = paths.split(paths.join(self._original, path))[0]
        absolute = os.path.normpath(os.path.join(folder, target))
        inside = locating.relative(self._original, absolute)
        if inside is None:
            return absolute
        return paths.join(self._top, inside) if os.path.isabs(target) else target

    def _stamp(self, path: bytes) -> int | None:
        try:
            return stamp_of(fs.lstat(paths.join(self._top, path)))
        except OSError:
            return None


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """It is locked while in use, so that one left by a killed process is known, and removed."""
    for old in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError, Busy):
            status = old.lstat()
            ours = stat.S_ISDIR(status.st_mode) and system.is_mine(old)
            if ours and (old / _IN_USE).exists():
                with file_lock(old / _LOCK, 0):
                    _remove_tree(os.fsencode(old))
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with file_lock(folder / _LOCK, 0):
            (folder / _IN_USE).mkdir()
            yield folder / _IN_USE
    finally:
        _remove_tree(os.fsencode(folder))


def _remove_tree(folder: bytes) -> None:
    """Even with read-only folders in it."""
    with contextlib.suppress(OSError):
        os.chmod(folder, 0o700)
    for parent, folders, _ in os.walk(folder):
        for name in folders:
            if not locating.is_link(inner := os.path.join(parent, name)):
                with contextlib.suppress(OSError):
                    os.chmod(inner, 0o700)
    durable.remove_tree(folder, ignore_errors=True)


def _is_stored(entry: Entry) -> bool:
    """Whether the store can supply it."""
    return unlisted(entry) is None and entry.area is not Area.SEALED


def _listing(top: bytes) -> list[tuple[bytes, os.stat_result]]:
    """Parents first, and without caches."""
    found = []
    waiting = [top]
    while waiting:
        path = waiting.pop()
        with contextlib.suppress(OSError):
            found.append((path, status := fs.lstat(path)))
            if stat.S_ISDIR(status.st_mode):
                names = set(fs.listdir(path)) - CACHES
                waiting += [paths.join(path, name) for name in names]
    return found
