"""Turning one file on disk into an entry: its content, or a gap with the reason."""

import contextlib
import os
import stat
import time
from collections.abc import Iterator

from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.model import file_names
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason, is_sealed
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.chunks import LARGEST_WHOLE
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.platform import reading
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.reading import Contents
from agent_time_machine.store.platform.stamps import is_fresh, stamp_of
from agent_time_machine.store.redaction.settings_files import holds_secret
from agent_time_machine.store.scanning import git_objects, sqlite_files
from agent_time_machine.store.scanning.index import Index
from agent_time_machine.store.scanning.large_saver import LargeSaver, ReadsLarge
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.scanning.scanned_file import (
    Saved,
    ScannedFile,
    file_gap,
    is_same_gap,
    reason_for,
)
from agent_time_machine.store.scanning.sealer import LARGEST_SEALED

# A larger ignored file counts as large. The smaller ones share the total.
IGNORED_FILE_LIMIT = 5 * MB
IGNORED_TOTAL_LIMIT = 256 * MB
# Reasons for a gap that can end while the file stays the same, so the next scan tries again.
TRANSIENT = (Reason.CHANGING, Reason.UNREADABLE, Reason.QUOTA)
_FILE = Kind.FILE  # Before Python 3.12, an enum's member is slow to reach.
# How a repository's config begins, also in `.git.bak` or in a bare repository.
_GIT_CONFIG = b"[core]"
_NEEDS_CARE = sqlite_files.MAGIC, _GIT_CONFIG
_SUFFIXES_NEEDING_CARE = *sqlite_files.SUFFIXES, git_objects.PACK


class Saver:
    def __init__(self, rules: Rules, known: Index, batch: Batch, reads_large: ReadsLarge) -> None:
        rules.fingerprints.refresh()
        self._fingerprints = rules.fingerprints
        self.limit = int(rules.settings.max_file_mb * MB)
        self._sealer = rules.sealer
        self._object_files = git_objects.ObjectFiles(rules.home, rules.fingerprints)
        self._settings_places = tuple(rules.settings_places())
        self._index = known
        self._largest_whole = min(self.limit, LARGEST_WHOLE)
        self._large = LargeSaver(rules, batch, reads_large, self._is_large, self._content)
        self._batch = batch

    def save(self, file: ScannedFile) -> Saved:
        """Usually gives one name. A SQLite database gives its log files as well."""
        name, status, area = file.name, file.status, file.area
        is_link = stat.S_ISLNK(status.st_mode)
        reason = None
        if not is_link:
            if not stat.S_ISREG(status.st_mode):
                return {name: (Entry(Kind.GAP, area=area, reason=Reason.SPECIAL), status)}
            if file_names.is_credential(file.absolute) or self._is_gits_credential(file):
                return {name: self._seal(file)}
            database = sqlite_files.database_name(name)
            if database != name and sqlite_files.is_database(file.folder, database):
                if name.endswith(sqlite_files.SHARED_MEMORY):
                    return {name: (Entry(Kind.GAP, area=area, reason=Reason.SHARED_MEMORY), status)}
                return self._save_database(file, database)
            if self._is_large(file, status.st_size):
                if sqlite_files.is_database(file.folder, name):
                    return self._save_database(file, name)
                return self._large.save(file, {name: status})
            reason = self._over_limit(file, status.st_size, status.st_size)
            was_saved = file.before is not None and file.before.is_content
            if reason is Reason.TOO_LARGE or (reason and not was_saved):
                if sqlite_files.is_database(file.folder, name):
                    return self._save_database(file, name)
                return {name: file_gap(reason, area, status)}
        try:
            if is_link:
                contents = Contents(file.folder.read_link(name), status)
            else:
                contents = reading.read_steady(file.folder, name, self._largest_whole)
        except FileNotFoundError:
            return {name: None}
        except (reading.Changing, OSError) as error:
            return {name: file_gap(reason_for(error), area, status)}
        if not is_link and (
            self._became_credential(file, contents.data) or self._holds_a_key(file, contents.data)
        ):
            return {name: self._seal(file)}
        # An ignored file that a call once named stays saved until it changes.
        if reason and file.before and object_id(BLOB, contents.data) == file.before.oid:
            reason = None
        elif not is_link and contents.data.startswith(sqlite_files.MAGIC):
            return self._save_database(file, name)
        return {name: file_gap(reason, area, status) if reason else self._content(file, contents)}

    def save_plain(
        self, folder: OpenFolder, files: dict[bytes, os.stat_result]
    ) -> Iterator[tuple[bytes, Entry, int]]:
        """What `save` gives for the ordinary files that are not fresh, with their stamps.

        It passes over any that needs more care.
        """
        now, limit, credential_sizes = time.time_ns(), self._largest_whole, self._fingerprints.sizes
        plain = [
            (name, status, stamp_of(status))
            for name, status in files.items()
            if status.st_nlink == 1
            and status.st_size <= limit
            and not name.endswith(_SUFFIXES_NEEDING_CARE)
            and len(name) not in git_objects.NAME_LENGTHS
            and not is_fresh(status, now)
            and status.st_size not in credential_sizes
        ]
        for name, status, stamp in (
            plain if not (self._batch.refused or self._settings_places) else ()
        ):
            data = reading.read_if_unchanged(folder, name, status.st_size, stamp)
            if data is not None and not data.startswith(_NEEDS_CARE):
                if (oid := self._batch.keep(data)) is None:
                    return
                yield name, Entry(_FILE, stat.S_IMODE(status.st_mode), oid), stamp

    def _became_credential(self, file: ScannedFile, data: bytes) -> bool:
        """Whether a file with an ordinary name is a copy of a credential.

        After `cp dev.conf .env` it is the credential that is the copy. The store has `dev.conf` in
        the clear already, so it goes on being saved, through later edits too.
        """
        is_copy, before = self._fingerprints.is_copy, file.before
        was_one = before is not None and (is_sealed(before) or before.reason is Reason.CREDENTIAL)
        if not is_copy(data, was_one=was_one and not file_names.is_template(file.name)):
            return False
        if was_one:
            return True
        saved = [object_id(BLOB, data), *([before.oid] if before and before.is_content else [])]
        for oid in saved:
            with contextlib.suppress(Damaged):
                if is_copy(self._batch.read(oid)):
                    return False
        return True

    def _is_gits_credential(self, file: ScannedFile) -> bool:
        may_be = len(file.name) in git_objects.NAME_LENGTHS or file.name.endswith(git_objects.PACK)
        return may_be and self._object_files.holds_credential(file.absolute)

    def _holds_a_key(self, file: ScannedFile, data: bytes) -> bool:
        """Whether it is git's or another program's settings, with a key. Others can be merged."""
        if data.startswith(_GIT_CONFIG) and b"repositoryformatversion" in data:
            return holds_secret(data)
        path = os.fsdecode(file.absolute)
        is_settings = path.startswith(self._settings_places)
        return is_settings and not data.startswith(sqlite_files.MAGIC) and holds_secret(data)

    def _seal(self, file: ScannedFile) -> tuple[Entry, os.stat_result] | None:
        if not self._sealer.has_key():
            return file_gap(Reason.CREDENTIAL, file.area, file.status)
        size = file.status.st_size
        if reason := Reason.TOO_LARGE if size > LARGEST_SEALED else self._over_limit(file, size, 0):
            return file_gap(reason, file.area, file.status)
        try:
            data, status = reading.read_steady(file.folder, file.name, LARGEST_SEALED)
        except FileNotFoundError:
            return None
        except (reading.Changing, OSError) as error:
            return file_gap(reason_for(error), file.area, file.status)
        mode = stat.S_IMODE(status.st_mode)
        sealed = self._sealer.seal(data, mode, file.before, self._batch.keep)
        return (
            file_gap(sealed, file.area, status) if isinstance(sealed, Reason) else (sealed, status)
        )

    def _save_database(self, file: ScannedFile, database: bytes) -> Saved:
        saved: Saved = {}
        statuses = {}
        for name in sqlite_files.members(database):
            saved[name] = None
            with contextlib.suppress(OSError):
                status = file.folder.status(name)
                if stat.S_ISREG(status.st_mode):
                    statuses[name] = status
                else:
                    del saved[name]
        sizes = [status.st_size for status in statuses.values()]
        if database in statuses and self._is_large(file, max(sizes)):
            return saved | self._large.save(file, statuses, database)
        reason = self._over_limit(file, max(sizes, default=0), sum(sizes))
        if reason is None:
            try:
                unit = sqlite_files.read_unit(file.folder, database, self._largest_whole)
            except (reading.Changing, OSError) as error:
                reason = reason_for(error)
            else:
                kept = {name: self._content(file, read) for name, read in unit.items()}
                if all(entry.is_content for entry, _ in kept.values()):
                    return saved | kept
                reason = Reason.QUOTA
        return saved | {name: file_gap(reason, file.area, one) for name, one in statuses.items()}

    def _is_large(self, file: ScannedFile, size: int) -> bool:
        if size <= IGNORED_FILE_LIMIT or size > self.limit:
            return False
        is_unasked = file.area is Area.IGNORED and not file.named
        # One that may be a credential's copy must not pass unexamined.
        return size > LARGEST_WHOLE or (is_unasked and size not in self._fingerprints.sizes)

    def _over_limit(self, file: ScannedFile, largest: int, total: int) -> Reason | None:
        if largest > self.limit:
            return Reason.TOO_LARGE
        # It was turned away before, and reading it again at every scan would be in vain.
        before = file.before
        if (
            before is not None
            and before.reason is Reason.QUOTA
            and is_same_gap(before, file_gap(Reason.QUOTA, file.area, file.status)[0])
            and not (file.named or self._batch.has_room_for(largest))
        ):
            self._batch.refused = True
            return Reason.QUOTA
        if file.area is not Area.IGNORED or file.named:
            return None
        if largest > IGNORED_FILE_LIMIT or self._index.ignored_bytes + total > IGNORED_TOTAL_LIMIT:
            return Reason.IGNORED_LIMIT
        return None

    def _content(self, file: ScannedFile, contents: Contents) -> tuple[Entry, os.stat_result]:
        data, status = contents
        is_edit = file.before is not None and file.before.is_content
        if (oid := self._batch.keep(data, is_edit=is_edit)) is None:
            return file_gap(Reason.QUOTA, file.area, status)
        if stat.S_ISLNK(status.st_mode):
            return Entry(Kind.LINK, 0, oid, file.area), status
        entry = Entry(Kind.FILE, stat.S_IMODE(status.st_mode), oid, file.area)
        if file.area is Area.IGNORED and len(data) > IGNORED_FILE_LIMIT:
            self._large.note(entry, status)
        return entry, status
