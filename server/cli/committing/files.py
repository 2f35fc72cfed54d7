"""Files as git stores them and as they are on disk, which line-end rules and LFS make differ.

The timeline has the bytes on disk. So git's blobs are read through its filters, the work is
applied to that, and the result goes back through them.
"""

import os
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.cli.committing.git import Git
from agent_time_machine.store.changes import version_of
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, is_chunked, is_sealed
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.layout import git_mode
from agent_time_machine.store.plans.commits import Head

_LINK, _SUBMODULE, _PLAIN = b"120000", b"160000", b"100644"
_MOST_COMMITS = 200
_DIFF_TREE = ("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames")


class Stored(NamedTuple):
    """In a commit or the index."""

    mode: bytes
    id: bytes


class Files:
    """It takes the workspace's paths. The repository's top may be above its root, or below."""

    def __init__(self, git: Git, timeline: Timeline, commit: str) -> None:
        self._git, self.timeline = git, timeline
        self._root, self._top = bytes(timeline.workspace.root), bytes(git.top)
        self._latest = timeline.workspace.snapshots.latest()
        self.status = git.status()
        self.committed = self.tree(commit)
        self._commit = commit
        self.entry, self._changed_since = cache(self._entry), cache(self._versions_since)
        self._differences = cache(self._diff)

    def head(self) -> Head:
        changed = {path for name in self.status.changed if (path := self.path_of(name))}
        untracked = {
            name: path
            for name in self.status.unlisted
            if (path := self.path_of(name)) and _is_file(self.folder_of(name))
        }
        return Head(
            lambda path: self.entry(path, self._in_head(path)),
            *(self._covers, changed, self._since, self._between, untracked),
        )

    def name_of(self, path: bytes) -> bytes:
        """Git's name for one of the workspace's paths. Empty if it is outside the repository."""
        return _below(self._top, self._root + b"/" + path)

    def path_of(self, name: bytes) -> bytes:
        return _below(self._root, self._top + b"/" + name)

    def on_disk(self, path: bytes) -> Entry | None:
        """When the commits were planned."""
        return self.timeline.trees.at(self._latest.after, path) if self._latest else None

    def tree(self, commit: str) -> dict[bytes, Stored]:
        listed = self._git.run("ls-tree", "-rz", commit) if commit else b""
        return {name: Stored(fields[0], fields[2]) for fields, name in _records(listed)}

    def index(self) -> dict[bytes, Stored]:
        listed = self._git.run("ls-files", "--stage", "-z")
        return {name: Stored(fields[0], fields[1]) for fields, name in _records(listed)}

    def store(self, path: bytes, entry: Entry | None) -> Stored | None:
        """Writes the blob, as `git add` would."""
        if entry is None:
            return None
        old, mode = self._in_head(path), git_mode(entry)
        if mode != _LINK and not self._has_modes:
            mode = old.mode if old and old.mode != _LINK else _PLAIN
        was = self.entry(path, old)
        # Git leaves the line ends of a file that it already has with CRLF.
        is_as_on_disk = old and was and was.oid.hex().encode() == old.id
        is_exact = is_as_on_disk and was and b"\r\n" in self.timeline.blobs.data(was.oid)
        filters = "--no-filters" if mode == _LINK or is_exact else b"--path=" + self.name_of(path)
        return Stored(mode, self._git.blob_id(self._content(entry), "-w", filters))

    def _in_head(self, path: bytes) -> Stored | None:
        return self.committed.get(self.name_of(path))

    def _since(self, commit: str, path: bytes) -> Iterator[Entry | None]:
        versions = dict.fromkeys(self._changed_since(commit).get(self.name_of(path), ()))
        return (self.entry(path, one) for one in versions if one != self._in_head(path))

    def _versions_since(self, commit: str) -> dict[bytes, list[Stored | None]]:
        """Nothing if git no longer has that commit."""
        found: dict[bytes, list[Stored | None]] = {}
        if self._commit not in ("", commit):
            span = f"{commit}..{self._commit}" if commit else self._commit
            commits = self._git.attempt("rev-list", f"-{_MOST_COMMITS}", span, "--").stdout
            for name, _, new in _changes(self._git.run(*_DIFF_TREE, "--stdin", stdin=commits)):
                found.setdefault(name, []).append(new)
        return found

    def _between(self, old: str, new: str, path: bytes) -> tuple[Entry | None, Entry | None] | None:
        sides = self._differences(old, new).get(self.name_of(path))
        return sides and (self.entry(path, sides[0]), self.entry(path, sides[1]))

    def _diff(self, old: str, new: str) -> dict[bytes, tuple[Stored | None, Stored | None]]:
        """Nothing if git no longer has those commits."""
        listed = self._git.attempt(*_DIFF_TREE, *filter(None, (old, new)), "--").stdout
        return {name: (was, now) for name, was, now in _changes(listed)}

    def _entry(self, path: bytes, stored: Stored | None) -> Entry | None:
        """As it would be on disk."""
        if stored is None or stored.mode == _SUBMODULE:
            return None
        blobs, name = self.timeline.blobs, self.name_of(path)
        if stored.mode == _LINK:
            target = self._git.run("cat-file", "blob", stored.id)
            return Entry(Kind.LINK, oid=version_of(target, blobs))
        mode, today = int(stored.mode, 8) & 0o777, self.on_disk(path)
        if today and is_chunked(today.oid) and (large := self._large_version(path, stored)):
            return large._replace(mode=mode)
        is_plain = today and today.kind is Kind.FILE and not is_chunked(today.oid)
        on_disk = blobs.data(today.oid) if today and is_plain and not is_sealed(today) else None
        content = self._git.run("cat-file", "--filters", b"--path=" + name, stored.id)
        if on_disk is not None and _is_crlf(content) != _is_crlf(on_disk):
            # With `text=auto`, a file may have either ending on disk, and be the same to git.
            ending = b"\r\n" if _is_crlf(on_disk) else b"\n"
            other = content.replace(b"\r\n", b"\n").replace(b"\n", ending)
            if self._git.blob_id([other], b"--path=" + name) == stored.id:
                content = other
        return Entry(Kind.FILE, mode, version_of(content, blobs))

    def _large_version(self, path: bytes, stored: Stored) -> Entry | None:
        """A large file is never loaded, so it is looked for among the saved versions."""
        workspace, option = self.timeline.workspace, b"--path=" + self.name_of(path)
        changing = workspace.snapshots.where(SnapshotQuery(changed=Changed(exactly=[path])))
        sides = (workspace.trees.at(s, path) for one in changing for s in (one.after, one.before))
        large = dict.fromkeys(side for side in sides if side and is_chunked(side.oid))
        same = (one for one in large if self._git.blob_id(self._content(one), option) == stored.id)
        return next(same, None)

    def _content(self, entry: Entry) -> Iterator[bytes]:
        if is_chunked(entry.oid):
            yield from chunks.stream(entry.oid, self.timeline.workspace.objects.read)
        else:
            yield self.timeline.blobs.data(entry.oid)

    def _covers(self, path: bytes) -> bool:
        name = self.name_of(path)
        is_nested = any(map(self._is_nested, filter(None, paths.parents(name))))
        return bool(name) and not is_nested and name not in self._unwatched

    @cached_property
    def _unwatched(self) -> set[bytes]:
        """Marked skip-worktree or assume-unchanged, as people do to keep local edits out."""
        listed = self._git.run("ls-files", "-vz").split(b"\0")
        return {one[2:] for one in listed if one[:1] == b"S" or one[:1].islower()}

    def _is_nested(self, folder: bytes) -> bool:
        stored = self.committed.get(folder)
        return folder in self.status.nested or bool(stored and stored.mode == _SUBMODULE)

    @cached_property
    def _has_modes(self) -> bool:
        return self._git.line("config", "--type=bool", "core.fileMode") != "false"

    def folder_of(self, name: bytes) -> Path:
        return self._git.top / os.fsdecode(name)


def _below(folder: bytes, path: bytes) -> bytes:
    return path[len(folder) + 1 :] if path.startswith(folder + b"/") else b""


def _records(listed: bytes) -> Iterator[tuple[list[bytes], bytes]]:
    for record in listed.split(b"\0")[:-1]:
        fields, _, name = record.partition(b"\t")
        yield fields.split(), name


def _changes(listed: bytes) -> Iterator[tuple[bytes, Stored | None, Stored | None]]:
    fields = listed.split(b"\0")
    for change, name in zip(fields[::2], fields[1::2], strict=False):
        old_mode, mode, old_id, id, how = change[1:].split()
        old, new = Stored(old_mode, old_id), Stored(mode, id)
        yield name, None if how == b"A" else old, None if how == b"D" else new


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _is_crlf(data: bytes) -> bool:
    return b"\r\n" in data
