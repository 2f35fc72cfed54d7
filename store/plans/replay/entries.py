"""What a replay wants at each path: content copied into this store, modes, folders, databases."""

from agent_time_machine.store.changes import Action, Lineage, Oid, Resolved
from agent_time_machine.store.history.steps import is_opaque
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    Area,
    Entry,
    Kind,
    alike,
    is_chunked,
    is_folder,
    is_sealed,
)
from agent_time_machine.store.model.errors import CannotWrite, Damaged
from agent_time_machine.store.model.kinds import Conflict, Hint
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.plans import databases
from agent_time_machine.store.plans.draft import Draft, Want
from agent_time_machine.store.plans.replay.work import Work
from agent_time_machine.store.recording.states import with_entries
from agent_time_machine.store.scanning.sqlite_files import database_name


class Entries:
    def __init__(self, draft: Draft, work: Work, lineage: Lineage) -> None:
        self.draft, self._work, self._lineage = draft, work, lineage
        self._relatives, self._writer = work.relatives, draft.tracker.writer
        # The work's own name for a new file, by the place that it gets here.
        self.own_names: dict[bytes, bytes] = {}
        self._copied: set[bytes] = set()

    def want(self, resolved: Resolved) -> None:
        draft, work = self.draft, self._work
        own = {one.path: one.hunks[0].path for one in resolved.applied}
        for path, oid in resolved.files.items():
            name = own.get(path, path)
            net = work.nets.get(self.own_names.get(name, name))
            left = net.after if net else None
            entry = self.entry(path, oid, draft.now(resolved.renamed.get(path, path)), left)
            merged = bool(entry and draft.now(path) and left and entry.oid != left.oid)
            if oid or not is_folder(draft.now(path)):
                draft.want(path, Want(entry, None, merged=merged))
        self._modes(resolved)
        self._folders()
        for database in {database_name(path) for path in resolved.files}:
            self._database(database)
        for path, gap in work.unsaved.items():
            if gap and gap.area is Area.FILES:
                draft.lost(path, gap)

    def entry(self, path: bytes, oid: Oid, *like: Entry | None) -> Entry | None:
        """For a version that the engine gave. A file has the mode of the first file in `like`."""
        if oid is None:
            return None
        across = self._relatives.across
        files = [side for side in like if side and side.kind is Kind.FILE]
        if is_opaque(oid):
            entry = across.entries[oid]
            self.copy(entry.oid)
            return entry._replace(mode=files[0].mode) if files and entry.mode else entry
        if oid in across.blobs.made:
            self._copied.add(oid := self._writer.add(BLOB, across.blobs.made[oid]))
        self.copy(oid)
        model = files[0] if files else Entry(Kind.FILE, 0o644)
        return Entry(Kind.FILE, model.mode, oid, Area.IGNORED if is_sealed(model) else model.area)

    def copy(self, oid: bytes) -> None:
        """Even shared packs leave out what is still loose, so each object is asked for."""
        if not oid or oid in self._copied:
            return
        self._copied.add(oid)
        if not is_chunked(oid) and self._is_made(oid):
            return
        for kind, part in chunks.parts(oid, self._relatives.read):
            data = self._relatives.read(part)
            if kind != BLOB:
                self._writer.add(kind, data)
            elif self._writer.batch.keep(data, is_edit=True) is None:
                raise CannotWrite(
                    "That work does not fit in the store's quota.", hint=Hint.MAKE_ROOM()
                )

    def _is_made(self, oid: bytes) -> bool:
        """Whether the writer has it, perhaps from a merge that no store holds yet."""
        try:
            self._writer.batch.read(oid)
        except Damaged:
            return False
        return True

    def _modes(self, resolved: Resolved) -> None:
        """The bits that the work changed are set as it left them, wherever the file is here."""
        draft, work = self.draft, self._work
        renames = (hunk.file for hunk in work.delta.hunks if hunk.action is Action.RENAME)
        old_names = {file.path: file.old_path for file in renames}
        new_names = {today: to for to, today in resolved.renamed.items()}
        for path, (_, _, after) in work.nets.items():
            old = work.nets.get(old_names.get(path, path))
            before = old and old.before
            if not (old and before and after and before.kind is after.kind is Kind.FILE):
                continue
            if not (changed := before.mode ^ after.mode):
                continue
            version = self._relatives.across.version(old.path, before)
            legs = [*self._lineage.history(old.path, version)]
            place = legs[-1].change.path if legs else old.path
            place = new_names.get(place, place)
            if place in draft.conflicts or any(one.path == place for one in resolved.conflicts):
                continue
            now = draft.current(place)
            if now is None or now.kind is not Kind.FILE or any(leg.is_doubtful for leg in legs):
                draft.conflict(place, Conflict.NOT_HERE())
            else:
                entry = now._replace(mode=now.mode & ~changed | after.mode & changed)
                draft.want(place, Want(entry, None, merged=now.oid not in (before.oid, after.oid)))

    def _folders(self) -> None:
        """A new folder with files in it comes with those, wherever they land."""
        draft, nets = self.draft, self._work.nets
        filled = {up for path, net in nets.items() if net.after for up in paths.parents(path)}
        for path, before, after in nets.values():
            now = draft.current(path)
            if not path or alike(before, after) or path in draft.conflicts:
                continue
            if after and is_folder(after):
                is_new = now is None and not is_folder(before) and path not in filled
                if is_new or (is_folder(now) and is_folder(before)):
                    draft.want(path, Want(Entry(Kind.FOLDER, after.mode, area=after.area), None))
            elif is_folder(before) and after is None and is_folder(now):
                draft.want(path, Want(None, None))

    def _database(self, database: bytes) -> None:
        """One that has a log comes whole, and only in the place of the one that the work found."""
        draft, work, lookup = self.draft, self._work, self._relatives.trees.lookup
        members = databases.members(database)
        found, left = ([lookup(root, m) for m in members] for root in (work.start, work.end))
        here = [*map(draft.now, members)]
        if not any(side for each in (found, left, here) for side in each[1:]):
            if (wanted := draft.current(database)) and draft.database_of(database, None):
                draft.want(database, Want(wanted, self._state({database: wanted})))
            elif draft.database_of(database, None):
                draft.want(database, Want(None, self._state({database: None})))
            return
        sides = zip(members, found, here, strict=True)
        if draft.force or all(alike(*(databases.telling(m, e) for e in two)) for m, *two in sides):
            for file in filter(None, left):
                self.copy(file.oid)
            state = self._state(dict(zip(members, left, strict=True)))
            for member, entry in zip(members, left, strict=True):
                draft.want(member, Want(entry, state))
        else:
            for member in members[1:]:
                draft.want(member, Want(draft.now(member), draft.present))
            draft.conflict(database, Conflict.DIFFERS_HERE(0, ""))

    def _state(self, entries: dict[bytes, Entry | None]) -> Entry | None:
        """The draft takes all of a database's files from one state."""
        return with_entries(self._writer, self.draft.present, entries)
