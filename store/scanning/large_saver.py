"""What a scan makes of a large file: the content that it had before, or a gap to be filled in."""

import contextlib
import os
import stat
from collections.abc import Callable
from enum import Enum, auto

from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.model.entries import Entry, Kind, Reason
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.chunks import LARGEST_WHOLE
from agent_time_machine.store.platform import reading
from agent_time_machine.store.platform.reading import Contents
from agent_time_machine.store.platform.stamps import is_in_tick
from agent_time_machine.store.scanning import sqlite_files
from agent_time_machine.store.scanning.large_files import (
    KnownContent,
    Member,
    NoRoom,
    Unit,
    marks_of,
)
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.scanning.scanned_file import (
    Saved,
    ScannedFile,
    file_gap,
    is_same_gap,
    reason_for,
)


class ReadsLarge(Enum):
    """Which large files a scan reads itself. Any other is a gap until `store.large` has read it."""

    NONE = auto()
    NAMED = auto()
    ALL = auto()


class LargeSaver:
    def __init__(
        self,
        rules: Rules,
        batch: Batch,
        reads_large: ReadsLarge,
        is_large: Callable[[ScannedFile, int], bool],
        content: Callable[[ScannedFile, Contents], tuple[Entry, os.stat_result]],
    ) -> None:
        """`is_large` judges a size, and `content` stores a member of a database that is small."""
        self._limit = int(rules.settings.max_file_mb * MB)
        self._known_content = KnownContent(rules.timeline)
        self._batch = batch
        self._reads_large = reads_large
        self._is_large = is_large
        self._content = content

    def note(self, entry: Entry, status: os.stat_result) -> None:
        """For a file that was read whole, and that a later scan may take for a large one."""
        if not is_in_tick(status):
            self._known_content.note([Member(entry, status)])

    def save(
        self, file: ScannedFile, statuses: dict[bytes, os.stat_result], database: bytes = b""
    ) -> Saved:
        """One file, or the members of a database."""
        reads = self._reads_large
        try:
            if reads is ReadsLarge.ALL or (reads is ReadsLarge.NAMED and file.named):
                return self._read_large(file, database)
            if known := self._as_before(file, statuses, database):
                return known
            if not (reason := self._still_refused(file, statuses)):
                os.close(reading.open_file(file.folder, database or file.name))
                unread = Entry(Kind.GAP, area=file.area, reason=Reason.UNREAD)
                marks = marks_of(statuses, database)
                return {n: (unread._replace(mark=marks[n]), s) for n, s in statuses.items()}
        except NoRoom:
            reason = Reason.QUOTA
        except (reading.Changing, FileNotFoundError, PermissionError) as error:
            reason = reason_for(error)
        return {name: file_gap(reason, file.area, status) for name, status in statuses.items()}

    def _read_large(self, file: ScannedFile, database: bytes) -> Saved:
        unit = Unit(file.folder, database or file.name, is_database=bool(database))
        with contextlib.closing(unit):
            members, _, steady = unit.read(self._batch, self._limit, may_grow=True)
        self._known_content.note(steady)
        return {n: (entry._replace(area=file.area), s) for n, (entry, s) in members.items()}

    def _as_before(
        self, file: ScannedFile, statuses: dict[bytes, os.stat_result], database: bytes
    ) -> Saved:
        """Empty unless every large member is unchanged. A database's small log is read again."""
        saved: Saved = {}
        large = {
            n: status for n, status in statuses.items() if self._is_large(file, status.st_size)
        }
        for name, status in large.items():
            before = file.before_beside(name)
            if before is None or not self._known_content.holds(status, before.oid):
                return {}
            saved[name] = (
                Entry(Kind.FILE, stat.S_IMODE(status.st_mode), before.oid, file.area),
                status,
            )
        if small := statuses.keys() - large.keys():
            try:
                read = sqlite_files.read_beside(file.folder, database, small, large, LARGEST_WHOLE)
            except (reading.Changing, OSError):
                return {}
            kept = {name: self._content(file, contents) for name, contents in read.items()}
            if not all(entry.is_content for entry, _ in kept.values()):
                raise NoRoom
            saved |= kept
        return saved

    def _still_refused(
        self, file: ScannedFile, statuses: dict[bytes, os.stat_result]
    ) -> Reason | None:
        """Why this version was turned away, if reading it again would be in vain."""
        reason = file.before.reason if file.before and not file.named else None
        if reason is not Reason.QUOTA and reason is not Reason.IGNORED_LIMIT:
            return None
        room = self._batch.room.for_large(reason is Reason.IGNORED_LIMIT).bulk
        fits = sum(status.st_size for status in statuses.values()) <= room
        if fits or not is_same_gap(file.before, file_gap(reason, file.area, file.status)[0]):
            return None
        self._batch.refused |= reason is Reason.QUOTA
        return reason
