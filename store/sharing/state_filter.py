"""Copying states from one store to another, without private files or version control folders.

Push and pull use the same filter, so a pull need not trust that the pushing side ran it. Whatever
is left out becomes a gap, which a restore on the other side never deletes.
"""

import re
from collections.abc import Callable

from agent_time_machine.store.home.settings import LARGEST_FILE_MB, MB
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    Area,
    Entry,
    Kind,
    Reason,
    is_chunked,
    is_ignored,
    split_chunked,
    without_size,
)
from agent_time_machine.store.model.errors import CannotWrite, Damaged
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.objects import chunks, layout
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.objects.layout import Add, Children, Read
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.scanning.rules import MAX_DEPTH

# Every spelling that some file system takes for these folders, once invisible characters are gone.
_VERSION_CONTROL = re.compile(rb"(?:\.git|\.jj|\.hg|git~\d)[ .]*(?:[:\\].*)?", re.I | re.S)
# Bounds a "git bomb": 40 trees, each of which lists the next twice, stand for 2**40 files.
_MAX_PATHS = 2_000_000

# Copies one file's content, given its path and id. Returns None, or why it was not copied.
CopyBlob = Callable[[bytes, bytes], Reason | None]
_GAPS = {
    Private.CREDENTIAL: Entry(Kind.GAP, area=Area.IGNORED, reason=Reason.CREDENTIAL),
    Private.SECRET: Entry(Kind.GAP, reason=Reason.NOT_PUSHED),
    Private.SETTINGS: Entry(Kind.GAP, reason=Reason.NOT_PUSHED),
    Private.EXCLUDED: Entry(Kind.GAP, reason=Reason.EXCLUDED),
    Private.IGNORED: Entry(Kind.GAP, area=Area.IGNORED, reason=Reason.NOT_PUSHED),
}


class StateFilter:
    def __init__(
        self, read: Read, add: Add, copy_blob: CopyBlob, privacy: Privacy | None = None
    ) -> None:
        """A push gives the `privacy` of its workspace. A pull has only names and areas to go by."""
        self._trees = Trees(read)
        self._add = add
        self._copy_blob = copy_blob
        self._privacy = privacy
        self._done: dict[tuple[bytes, bytes, int], tuple[bytes, int]] = {}
        self.paths: set[bytes] = set()
        # Files left out for their content and not their name, which the user is warned about.
        self.holding_secrets: set[bytes] = set()

    def state(self, state: bytes) -> bytes:
        root = self._trees.root(state)
        return layout.encode_state(self._entry(b"", root)[0], self._add)

    def _entry(self, path: bytes, entry: Entry | None) -> tuple[Entry | None, int]:
        """The filtered entry, and the number of paths in it."""
        if entry is None:
            return None, 1
        if _VERSION_CONTROL.fullmatch(layout.HIDDEN_ON_HFS.sub(b"", paths.split(path)[1])):
            return _gap(Reason.VERSION_CONTROL), 1
        if entry.kind is Kind.GAP:
            return entry._replace(mark=without_size(entry).mark[:16]), 1
        if why := self._why_private(path, entry):
            if why is Private.SECRET:
                self.holding_secrets.add(path)
            return _GAPS[why], 1
        if path.count(b"/") > MAX_DEPTH:
            return _gap(Reason.TOO_DEEP), 1
        # No setuid bit, and nothing that other users could write to.
        mode = entry.mode & 0o775
        if entry.is_content:
            refused = self._copy_blob(path, entry.oid)
            return _gap(refused) if refused else Entry(entry.kind, mode, entry.oid), 1
        # Copies of one folder are filtered once. Some credentials are known by their folder's name.
        # A push goes by the whole path, since it has to name every file that holds a secret.
        place = path if self._privacy else paths.split(path)[1]
        key = entry.oid, place, path.count(b"/")
        if key not in self._done:
            self._done[key] = self._folder(path, entry)
        handle, count = self._done[key]
        return layout.folder_entry(handle, mode, entry.reason), count

    def _why_private(self, path: bytes, entry: Entry) -> Private | None:
        if entry.area is Area.SEALED or (entry.kind is Kind.FILE and is_credential(path)):
            return Private.CREDENTIAL
        if path and is_ignored(entry):
            return Private.IGNORED
        if self._privacy is None or not path:
            return None
        if entry.is_content:
            return self._privacy.of_entry(path, entry) or self._privacy.of_chunks(entry.oid)
        return self._privacy.of_folder(path)

    def _folder(self, path: bytes, folder: Entry) -> tuple[bytes, int]:
        children: Children = {}
        total = 1
        for name, child in self._trees.children(folder).items():
            self.paths.add(below := paths.join(path, name))
            children[name], count = self._entry(below, child)
            total += count
        if total > _MAX_PATHS:
            raise Damaged(
                f"A snapshot claims over {_MAX_PATHS:,} paths.", hint="It cannot be carried."
            )
        return layout.encode_folder(children, Area.FILES, self._add), total


def filter_into(writer: Writer, read: Read) -> StateFilter:
    """Copies states into this writer's store, within the quota."""
    copied: set[bytes] = set()

    def keep(kind: int, data: bytes) -> bytes:
        kept = writer.batch.keep(data) if kind == BLOB else writer.add(kind, data)
        if kept is None:
            raise CannotWrite(
                "This timeline does not fit in the store's quota.", hint=Hint.MAKE_ROOM()
            )
        return kept

    def copy_blob(path: bytes, oid: bytes) -> Reason | None:
        if oid not in copied:
            if not is_chunked(oid):
                kept = keep(BLOB, read(oid))
            elif split_chunked(oid)[1] > LARGEST_FILE_MB * MB:
                return Reason.TOO_LARGE
            else:  # It is cut again, so that no tree is stored as it came.
                kept = chunks.store(chunks.stream(oid, read), keep)
            if kept != oid:
                return Reason.DAMAGED  # It is not a file at all.
            copied.add(oid)
        return None

    return StateFilter(read, writer.add, copy_blob)


def _gap(reason: Reason) -> Entry:
    return Entry(Kind.GAP, reason=reason)
