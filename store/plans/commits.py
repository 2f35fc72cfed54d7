"""Plans one commit for each prompt, holding the part of its work that HEAD lacks.

Only values are made here. The command that asked runs git, so that the person's settings apply.

Each prompt's sum is rebased onto the commit before it. Prompts go in the order in which they
ended, except that one waits for another whose lines it changed.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from agent_time_machine.store.changes import FileChange, Hunk, Lineage, Oid, Rebase, changed_lines
from agent_time_machine.store.history.beside_git import (
    Between,
    EditsAmidMove,
    moves_files,
    untracked_by,
)
from agent_time_machine.store.history.git_moves import written_by_git
from agent_time_machine.store.history.own_diff import FileDiff, entry_of, withheld
from agent_time_machine.store.history.own_work import OwnWork, still_standing
from agent_time_machine.store.history.selection import work_of
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.history.uncommitted import has_hunk, sort_hunks
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model.entries import Change, Entry, Kind, is_chunked, is_sealed
from agent_time_machine.store.model.git_changes import GitPart
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.redaction.redacting import issued_secrets

# An agent, its session and its turn.
_Prompt = tuple[str, str, str]
_EXECUTABLE = 0o100
# Of the newest calls that switched, pulled or stashed. Git is asked about each.
_MOST_MOVES = 50


class Head(NamedTuple):
    """The commit to build on, in the workspace's paths."""

    # As it would be on disk, with the content in the timeline's blobs.
    entry: Callable[[bytes], Entry | None]
    # Whether this repository takes the path, and not one that is nested in it or beside it.
    covers: Callable[[bytes], bool]
    # The paths that may differ on disk.
    changed: Collection[bytes]
    # A path as the commits between some commit and this one had it, where that differs from now.
    since: Callable[[str, bytes], Iterator[Entry | None]]
    between: Between
    # By git's name, the paths that it has and the index lacks, though they are on disk.
    untracked: Mapping[bytes, bytes]


class Commit(NamedTuple):
    # The prompt's, oldest first.
    snapshots: list[Snapshot]
    files: list[FileDiff]
    # The files in which it changed others' uncommitted lines, and who wrote those. Nobody is named
    # for what is older than the history.
    resting: list[bytes]
    authors: list[Snapshot]
    # Those lines, as a commit to go before it. What others wrote amid its own lines is in `files`.
    beneath: list[FileDiff]
    # What it took out of git and left on disk, as `git rm --cached` does.
    untracked: list[bytes]


class Series:
    """`wanted` says which calls' work is meant. With `with_others`, nothing is held back."""

    def __init__(
        self, timeline: Timeline, head: Head, wanted: SnapshotQuery, *, with_others: bool = False
    ) -> None:
        self.commits: list[Commit] = []
        # The prompts that rest on others' uncommitted work.
        self.held: list[Commit] = []
        self.withheld: dict[bytes, Private] = {}
        self.gaps: dict[bytes, Entry] = {}
        # Files that a commit would have with a key in them, which has been taken out since.
        self.with_keys: dict[bytes, None] = {}
        # Files that a call edited while it switched, pulled or stashed, which is all one change.
        self.amid_moves: dict[bytes, None] = {}
        self._timeline, self._wanted = timeline, wanted
        self._snapshots, self._privacy = timeline.workspace.snapshots, Privacy(timeline.workspace)
        takers = untracked_by(timeline, self._snapshots.where(), head.untracked)
        self._untracked = {head.untracked[n]: by for n, by in takers.items() if self._is_wanted(by)}
        # What was written in a file that leaves git has nowhere to go.
        covers = head.covers
        self._head = head = head._replace(
            changed={*head.changed} - self._untracked.keys(),
            covers=lambda path: path not in self._untracked and covers(path),
        )
        # What the commits so far have made of HEAD.
        self._entries: dict[bytes, Entry | None] = {}
        self._waiting: dict[_Prompt, list[Snapshot]] = {}
        self._seen: set[_Prompt] = set()
        first, last = self._snapshots.oldest(), self._snapshots.latest()
        if first and last:
            self._lineage = Lineage(timeline.steps(first, until=last), timeline.blobs)
            self._today = timeline.root(last.after)
            self._vanished = {path for path in head.changed if not self._todays_version(path)}
            for path in {*head.changed, *self._earlier_names()}:
                self._queue_writers(path)
            for snapshot in {*self._untracked.values()}:
                self._queue(snapshot)
            self._plan(with_others)
            self._find_edits_amid_moves()

    def _plan(self, with_others: bool) -> None:
        stuck: dict[_Prompt, Commit] = {}
        while self._waiting:
            untried = self._waiting.keys() - stuck.keys()
            possible = [p for p in stuck if with_others or not stuck[p].resting]
            if not untried and not possible:
                self.held = [*stuck.values()]
                return
            # Of those that are stuck, one that waits for none of the others goes first.
            free = [p for p in possible if not stuck.keys() & map(_prompt_of, stuck[p].authors)]
            prompt = min(untried or free or possible, key=lambda key: self._waiting[key][-1].seq)
            commit, reverters = self._commit_of(self._waiting[prompt])
            waits = commit.resting or self._waiting.keys() & map(_prompt_of, commit.authors)
            if waits and untried:
                stuck[prompt] = commit
                for author in commit.authors:
                    self._queue(author)
                continue
            del self._waiting[prompt]
            stuck.pop(prompt, None)
            if commit.files or commit.untracked:
                self.commits.append(commit)
                for file in (*commit.beneath, *commit.files):
                    self._entries[file.old_path] = None
                    self._entries[file.change.path] = file.change.after
                for reverter in reverters:
                    self._queue(reverter)
                stuck.clear()

    def _earlier_names(self) -> Iterator[bytes]:
        """Of new files. One that was made as a and renamed to b is in neither HEAD nor the disk."""
        back = self._lineage.reversed()
        for path in (path for path in self._head.changed if not self._entry(path)):
            if oid := self._todays_version(path):
                yield from (leg.change.path for leg in back.history(path, oid))

    def _queue_writers(self, path: bytes) -> None:
        """The prompts that changed the file since it first was as HEAD has it."""
        entry, steps = self._entry(path), self._lineage.steps
        committed, since = self._timeline.version(path, entry), 0
        if entry:
            places = (at for at in self._lineage.touching(path))
            same = next((at for at in places if steps[at].changes[path][1] == committed), None)
            reached = None if same is None else self._snapshots.get(steps[same].id or "")
            is_same_mode = (self._on_disk(path) or entry).mode & _EXECUTABLE == _bit(entry)
            since = reached.seq if reached and is_same_mode else 0
        query = self._wanted._replace(after_seq=since, changed=Changed(exactly=[path]))
        for snapshot in self._snapshots.where(query._replace(by_call=True)):
            self._queue(snapshot)

    def _find_edits_amid_moves(self) -> None:
        sides = {
            path: (self._version(path), self._todays_version(path)) for path in self._head.changed
        }
        left = [p for p, (old, new) in sorted(sides.items()) if old != new and self._head.covers(p)]
        query = self._wanted._replace(by_call=True, changed=Changed(exactly=left), or_git=True)
        calls = self._snapshots.where(query) if left else ()
        for snapshot in islice(filter(moves_files, calls), _MOST_MOVES):
            edits = EditsAmidMove(self._timeline, snapshot, self._head.between)
            self.amid_moves |= {path: None for path in left if edits.are_in(path, *sides[path])}

    def _queue(self, snapshot: Snapshot) -> None:
        prompt = _prompt_of(snapshot)
        if prompt and prompt not in self._seen and self._is_wanted(snapshot):
            self._seen.add(prompt)
            query = work_of(snapshot, "turn")._replace(subagent=self._wanted.subagent)
            calls, takers = self._snapshots.where(query), {*self._untracked.values()}
            if own := [one for one in calls if one in takers or not written_by_git(one)]:
                self._waiting[prompt] = own[::-1]

    def _is_wanted(self, snapshot: Snapshot) -> bool:
        query = self._wanted._replace(ids=[snapshot.id], by_call=True, git_move=False)
        return self._snapshots.newest(query) is not None

    def _commit_of(self, snapshots: list[Snapshot]) -> tuple[Commit, list[Snapshot]]:
        """Also the later calls that take back some of it, whose prompts have to follow."""
        works = [*self._stretches([one for one in snapshots if not written_by_git(one)])]
        rebase, reverters = self._rebased(works, to_today=False)
        if rebase.rests_on or rebase.is_in_doubt:
            # Today's files have both its lines and those that HEAD got since, as by a pull.
            again = self._rebased(works, to_today=True)
            rebase, reverters = (rebase, reverters) if again[0].rests_on else again
        modes = {path: sides for work in works for path, sides in work.modes.items()}
        files, beneath = self._files(rebase, modes)
        own = {one.id for one in snapshots}
        # Lines that it deleted need no commit, unless their own prompt's is about to bring them.
        deleted = () if rebase.rests_on else self._deletions(works)
        authors = (
            a for one in (*rebase.rests_on, *deleted) for a in self._authors(one) if a.id not in own
        )
        names = {name for file in (*files, *beneath) for name in (file.old_path, file.change.path)}
        resting = sorted(names.intersection(one.path for one in rebase.rests_on))
        untracked = sorted(path for path, by in self._untracked.items() if by.id in own)
        commit = Commit(snapshots, files, resting, [*dict.fromkeys(authors)], beneath, untracked)
        return commit, reverters

    def _deletions(self, works: Sequence[OwnWork]) -> Iterator[FileChange]:
        """Each as a change that writes the deleted lines. Only an earlier writer can matter."""
        last = max((work.snapshots[-1].seq for work in works), default=0)
        # Its own prompt is among those that wait.
        if sum(some[0].seq <= last for some in self._waiting.values()) > 1:
            for hunk in (hunk for work in works for hunk in work.hunks()):
                if hunk.removed.strip() and not hunk.added.strip():
                    lines = self._timeline.blobs.keep(hunk.removed)
                    yield FileChange(hunk.path, hunk.path, None, lines)

    def _stretches(self, snapshots: list[Snapshot]) -> Iterator[OwnWork]:
        """A commit in the midst of a prompt took part of it, so each side is summed by itself."""
        standing = sorted(still_standing(self._timeline.workspace, snapshots), key=lambda s: s.seq)
        for _, group in groupby(standing, lambda s: (s.position.head, _moves_a_ref(s) and s.id)):
            some = [*group]
            if any(one.cause is Cause.CALL for one in some):
                work = OwnWork(self._timeline, self._privacy, some)
                self.withheld |= {p: why for p, why in work.withheld if p in self._head.changed}
                self.gaps |= {p: gap for p, gap in work.gaps if p in self._head.changed}
                yield work

    def _rebased(
        self, works: Sequence[OwnWork], *, to_today: bool
    ) -> tuple[Rebase, list[Snapshot]]:
        timeline, lineage = self._timeline, self._lineage
        deleted = {c.path for work in works for c in work.changes.values() if c.after is None}
        rebase = Rebase(
            self._version, self._todays_version, timeline.blobs, self._vanished - deleted
        )
        reverters: list[Snapshot] = []
        for work in works:
            later = timeline.steps(work.snapshots[-1])[1:] if to_today else ()
            hunks = [h for h in work.hunks(later=later) if all(map(self._head.covers, h.file[:2]))]
            pending, committed, reverted = sort_hunks(hunks, rebase, lineage, work.snapshots[0].id)
            pending = [one for one in pending if not self._was_committed(one, work)]
            chosen = set(pending)
            # One prompt adds a helper and uses it, and the next inlines it: each commit is whole.
            for hunk, id in reverted.items() if pending and not committed else ():
                cause = self._snapshots.get(id or "")
                if cause and self._is_wanted(cause) and cause.call and not _among(cause, works):
                    chosen.add(hunk)
                    reverters.append(cause)
            rebase.apply(hunk for hunk in hunks if hunk in chosen)
        return rebase, reverters

    def _was_committed(self, hunk: Hunk, work: OwnWork) -> bool:
        """If a commit had it and a later one took it out, it is here by someone else's edit."""
        path, first = hunk.file.old_path, work.snapshots[0]
        timeline = self._timeline

        def is_in(entry: Entry | None) -> bool:
            return has_hunk(timeline.version(path, entry), hunk, self._lineage)

        def has(state: bytes) -> bool:
            return is_in(timeline.trees.at(state, path))

        if not any(map(is_in, self._head.since(first.position.head, path))):
            return False
        # What a redo or a restore has brought back is the prompt's again.
        query = SnapshotQuery(first.seq, causes=[Cause.RESTORE], changed=Changed(exactly=[path]))
        return not any(
            has(one.after) and not has(one.before) for one in self._snapshots.where(query)
        )

    def _has_removed_key(self, file: FileDiff) -> bool:
        """Whether either side has a key that neither HEAD nor today's file has."""

        def text(entry: Entry | None) -> str:
            if (
                not entry
                or entry.kind is not Kind.FILE
                or is_chunked(entry.oid)
                or is_sealed(entry)
            ):
                return ""
            return self._timeline.blobs.data(entry.oid).decode("latin-1")

        path, sides = file.change.path, file.change[1:]
        keys = {key for side in sides for key in issued_secrets(text(side))}
        known = (self._head.entry(file.old_path), self._on_disk(path)) if keys else ()
        return bool(keys.difference(*(issued_secrets(text(entry)) for entry in known)))

    def _files(
        self, rebase: Rebase, modes: dict[bytes, tuple[int | None, int]]
    ) -> tuple[list[FileDiff], list[FileDiff]]:
        files, beneath = [], []
        for old_path, path in rebase.names(filter(self._head.covers, modes)):
            base, today = self._entry(old_path), self._on_disk(path)
            was, now = modes.get(path, (0, 0))
            mode = next((e.mode for e in (base, today) if e and e.kind is Kind.FILE), now)
            # A mode that was set back since is no part of the work.
            is_set = (was or 0) & _EXECUTABLE != now & _EXECUTABLE == (today and _bit(today))
            under = entry_of(
                self._timeline, rebase.before.get(old_path, rebase.now(old_path)), mode
            )
            new = entry_of(self._timeline, rebase.now(path), now if is_set else mode)
            own = FileDiff(Change(path, under, new), old_path)
            if own.is_nothing:
                continue
            if why := withheld(self._privacy, self._timeline, own):
                self.withheld[path] = why
                continue
            if self._has_removed_key(own):
                self.with_keys[path] = None
                continue
            files.append(own)
            beneath.append(FileDiff(Change(old_path, base, under), old_path))
        for path, made in rebase.in_the_way.items():
            if any(file.change.path in made for file in files):
                beneath.append(FileDiff(Change(path, self._entry(path), None), path))
        return files, [file for file in beneath if not file.is_nothing]

    def _authors(self, taken: FileChange) -> Iterator[Snapshot]:
        """The steps that wrote any of these lines, or made or deleted the file."""
        blobs, lineage = self._timeline.blobs, self._lineage
        sides = [changed_lines(taken, blobs, added=added).keys() for added in (True, False)]
        for at in lineage.touching(taken.path):
            step = lineage.steps[at]
            change = FileChange(taken.path, taken.path, *step.changes[taken.path])
            own = (changed_lines(change, blobs, added=added).keys() for added in (True, False))
            if any(sides):
                is_author = any(a & b for a, b in zip(own, sides, strict=True))
            else:
                is_author = change.after == taken.after
            snapshot = self._snapshots.get(step.id or "") if is_author else None
            if snapshot and snapshot.seq > 1:
                yield snapshot

    def _entry(self, path: bytes) -> Entry | None:
        return self._entries[path] if path in self._entries else self._head.entry(path)

    def _version(self, path: bytes) -> Oid:
        return self._timeline.version(path, self._entry(path))

    def _todays_version(self, path: bytes) -> Oid:
        return self._timeline.version(path, self._on_disk(path))

    def _on_disk(self, path: bytes) -> Entry | None:
        return self._timeline.trees.lookup(self._today, path)


def _prompt_of(snapshot: Snapshot) -> _Prompt | None:
    call = snapshot.call
    return call and (call.agent, call.session, call.turn)


def _moves_a_ref(snapshot: Snapshot) -> bool:
    return any(one.part in (GitPart.REF, GitPart.HEAD) for one in snapshot.git_changes)


def _bit(entry: Entry) -> int:
    return entry.mode & _EXECUTABLE


def _among(snapshot: Snapshot, works: Sequence[OwnWork]) -> bool:
    return any(snapshot in work.snapshots for work in works)
