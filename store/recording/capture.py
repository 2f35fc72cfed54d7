"""Look at the disk, split what is new by its owner, and record one snapshot for each."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Change, Entry, Reason, is_folder
from agent_time_machine.store.model.errors import Damaged, NotRecorded
from agent_time_machine.store.model.former import Former
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Call, Cause, Effect, Position, Run, Snapshot
from agent_time_machine.store.model.wanted import DEEP, NAMED, REREAD, Wanted
from agent_time_machine.store.objects.trees import unlisted
from agent_time_machine.store.platform import fs
from agent_time_machine.store.recording import jobs
from agent_time_machine.store.recording.attribution import OUTSIDE, Attribution, Owner, is_minor
from agent_time_machine.store.recording.build_folders import Threat, with_build_folders
from agent_time_machine.store.recording.git_news import GitNews
from agent_time_machine.store.recording.returns import reversed_undos
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.recording.waits import Wait
from agent_time_machine.store.repositories.known import GitLook
from agent_time_machine.store.repositories.tracking import look_at_git
from agent_time_machine.store.scanning.rescue import is_opening
from agent_time_machine.store.scanning.scan import NOT_SCANNED
from agent_time_machine.store.scanning.sqlite_files import with_logs

# A call with no after-event, in a turn that never ends, cannot own changes for ever.
LONGEST_CALL_SECONDS = 30 * 60
_IGNORED_ONLY_SECONDS = 60
_MOST_MINOR = 20


class Claim(NamedTuple):
    """Changes whose cause the caller knows. They get a snapshot even if there are none."""

    cause: Cause
    owns: Callable[[Change], bool]
    # The snapshot's other fields, given the root as it was seen.
    details: Callable[[Entry | None], dict[str, Any]]
    # Writes to the ledger in the transaction that creates the snapshot.
    then: Callable[[Snapshot], None] = lambda _: None
    # Whether what has changed in git is its doing too.
    owns_git: bool = False
    # Queues snapshots that come just before its own, as a replay does for each of its calls.
    # From the state so far, the root that was seen and its changes, it gives those two anew.
    first: Callable[..., tuple[Entry | None, list[Change]]] | None = None


class CaptureRequest(NamedTuple):
    """Why the disk is looked at, which decides how hard, and what may wait."""

    # Paths to read again, each with all that is under it, even if ignored.
    named: Sequence[bytes] = ()
    # Single paths to read again in the same way, however large.
    touched: Sequence[bytes] = ()
    # What is about to be destroyed. It is saved even in a build folder.
    doomed: Sequence[bytes] = ()
    # Large files among those that are named are read here, and not left for `store.large`.
    reads_large: bool = False
    opening: Call | None = None
    ending: Sequence[Run] = ()
    # The calls that end had no after-event, so others may have made their changes.
    unconfirmed: bool = False
    # They never ran, as when the person refused them.
    refused: bool = False
    wait: Wait | None = None
    # Record even what an open call will own.
    flush: bool = False
    cheap: bool = False
    # Nobody asked, so what changes all the time is saved less often.
    background: bool = False
    # A root that is gone may only have moved. Set where its deletion is to be recorded.
    missing_root: bool = False
    # The cause given to what no call owns.
    outside: Cause = Cause.OUTSIDE
    claim: Claim | None = None
    stop: Callable[[], bool] | None = None
    progress: Progress | None = None


class Captured(NamedTuple):
    snapshots: list[Snapshot]
    # The root as it was seen, whether or not all of it was recorded.
    present: Entry | None
    # The build folders that are open in it.
    opened: Sequence[bytes] = ()


def capture(tracker: Tracker, request: CaptureRequest) -> Captured:
    open_runs = tracker.workspace.runs.open()
    if not request.ending:
        oldest = time.time() - LONGEST_CALL_SECONDS
        if expired := [run for run in open_runs if run.started < oldest]:
            _Capture(tracker, CaptureRequest(ending=expired, unconfirmed=True), open_runs).run()
            open_runs = tracker.workspace.runs.open()
    return _Capture(tracker, request, open_runs).run()


class _Capture:
    def __init__(self, tracker: Tracker, request: CaptureRequest, open_runs: list[Run]) -> None:
        self._tracker = tracker
        self._workspace = tracker.workspace
        self._request = request
        self._ending = {run.call.id: run.call for run in request.ending}
        calls = {run.call.id: run.call for run in open_runs} | self._ending
        self._open = set(calls)
        rescuers = {call.id for call in calls.values() if call.rescued}
        has_ended = not rescuers.isdisjoint(self._ending)
        named = [path for call in self._ending.values() if call.rescued for path in call.named]
        self._threat = Threat(request.doomed, request.touched, bool(rescuers), has_ended, named)
        self._opened: list[bytes] = []
        self._attribution = Attribution(
            [*calls.values()], self._ending, lambda: jobs.running(self._workspace), self._came_first
        )
        self._opening_names = with_logs(request.opening.named if request.opening else ())
        self._position, self._git_move, self._moved = _repository_moves(tracker)

    def run(self) -> Captured:
        tracker, request = self._tracker, self._request
        if tracker.is_unmounted():
            return self._without_disk()
        state = tracker.recorded()
        try:
            seen, changes = self._look(state)
        except Damaged:  # An old folder cannot be read. The disk can, so start again from that.
            tracker.discard_index()
            state = NOT_SCANNED
            seen, changes = self._look(state)
        if seen is None and not request.missing_root:
            tracker.settle([b""])
            self._close_runs()
            return Captured([], None)
        git = self._look_at_git(seen, changes)
        tracker.index.note_formers(changes)
        formers: dict[int, dict[bytes, Former]] = {}
        claimed, minor, groups, waiting = self._split(changes, state, git.owner)
        if len(minor) > _MOST_MINOR and not groups and not request.claim:
            groups, minor = {OUTSIDE: minor}, []
        made: list[Snapshot] = []

        def record(cause: Cause, own: list[Change], **details: Any) -> None:
            nonlocal state
            before = state
            last = len(made) + 1 == len(groups) + bool(request.claim)
            state = seen if last and not waiting else self._graft(before, seen, own)
            position = self._position
            made.append(
                tracker.writer.queue(cause, before, state, own, position=position, **details)
            )

            formers[made[-1].seq] = tracker.index.take_formers(own)

        if groups or request.claim:
            # Between one snapshot's after-state and the next one's before-state, nobody owns them.
            state = self._graft(state, seen, minor)
        else:
            waiting += minor
        # The call that ends comes last, so that its result speaks of its own snapshot's state.
        for owner in sorted(groups, key=lambda o: (bool(o.call), self._ends(o))):
            cause = Cause.CALL if owner.call else request.outside
            own = groups[owner] if owner.call else self._as_first_seen(groups[owner], state)
            details = self._details(owner, groups[owner]) | git.details(git.is_owner(owner))
            by_git = bool(details["git_move"] or details.get("git_changes"))
            read = tracker.writer.batch.read
            details |= reversed_undos(self._workspace, read, own, owner.call, by_git=by_git)
            record(cause, own, **details)
        if claim := request.claim:
            if claim.first is not None:
                about = git.details(False) | {"position": self._position}
                state, claimed = claim.first(state, seen, claimed, **about)
            record(claim.cause, claimed, **claim.details(seen), **git.details(claim.owns_git))

        doubted = self._doubt_earlier_parts()

        def along_with() -> None:
            for seq, own in formers.items():
                self._workspace.formers.put(seq, own)
            self._close_runs()
            if claim:
                claim.then(made[-1])
            git.save(self._workspace)
            if self._moved:
                self._workspace.facts.put("position", self._position)

        if made or doubted or git.has_objects:
            tracker.writer.commit(along_with)
        else:
            along_with()
        tracker.settle([*(change.path for change in waiting), *self._opened])
        return Captured(made, seen, self._opened)

    def _without_disk(self) -> Captured:
        """Nothing was deleted, so nothing is recorded. Whoever needs the files is refused."""
        request = self._request
        self._tracker.forget()
        restoring = request.missing_root and not request.ending
        if restoring or request.claim or request.outside is Cause.MANUAL:
            raise NotRecorded(
                f"{self._workspace.root} is on a disk that is not mounted.",
                hint="Mount it, then try again. Its timeline is kept meanwhile.",
            )
        self._close_runs()
        return Captured([], None)

    def _look(self, state: Entry | None) -> tuple[Entry | None, list[Change]]:
        request = self._request
        calls = [*self._ending.values(), *filter(None, [request.opening])]
        named = [*request.named, *(path for call in calls for path in call.named)]
        wanted = Wanted.of(named, NAMED | DEEP | REREAD)
        wanted.merge(Wanted.of(request.touched, NAMED | REREAD))
        seen = self._tracker.look(
            state,
            wanted,
            cheap=request.cheap and not self._git_move,
            reads_large=request.reads_large or bool(request.touched),
            stop=request.stop,
            progress=request.progress,
        )
        if any(self._threat):
            seen, self._opened = with_build_folders(
                self._tracker, state, seen, self._threat, request.stop
            )
            self._note_rescued_dates(seen)
        else:
            self._tracker.index.rescued_dates = {}
        return seen, list(self._tracker.trees.diff(state, seen))

    def _note_rescued_dates(self, seen: Entry | None) -> None:
        tracker, index = self._tracker, self._tracker.index
        for top in self._opened:
            saved = tracker.trees.walk(tracker.trees.lookup(seen, top), top)
            for path in [top, *(path for path, entry in saved if not entry.reason)]:
                with contextlib.suppress(OSError):
                    date = fs.lstat(tracker.rules.absolute(path)).st_mtime_ns
                    index.rescued_dates.setdefault(path, date)
            index.unsaved = True

    def _look_at_git(self, seen: Entry | None, changes: list[Change]) -> GitNews:
        tracker, request = self._tracker, self._request
        named = (path for call in self._ending.values() for path in call.named)
        look = look_at_git(
            *(self._workspace, tracker.rules, tracker.writer.batch, tracker.trees, seen, changes),
            reread=any(b".git" in paths.parts(path) for path in named),
            thorough=any(
                c.effect is Effect.SHELL and not c.is_check for c in self._ending.values()
            ),
            stop=request.stop,
        )
        if tracker.watcher is not None:
            tracker.watcher.wake_on(look.folders)
        if not look.changes or (request.claim and request.claim.owns_git):
            return GitNews(look)
        owner = self._attribution.git_owner(look.changes)
        if owner.call is None and all(change.is_routine for change in look.changes):
            return GitNews(look._replace(before=look.after, changes=()))
        opens_command = request.opening is not None and bool(request.opening.command)
        if not opens_command and self._waits(Change(b".git", None, None), owner):
            return GitNews(GitLook(look.before, look.before))
        return GitNews(look, owner)

    def _split(
        self, changes: list[Change], state: Entry | None, git_owner: Owner | None
    ) -> tuple[list[Change], list[Change], dict[Owner, list[Change]], list[Change]]:
        """The claimed, the minor, those of each owner, and those that wait."""
        claim, trees = self._request.claim, self._tracker.trees
        claimed, minor, waiting = [], [], []
        groups: dict[Owner, list[Change]] = {git_owner: []} if git_owner else {}
        for change in changes:
            if is_minor(change) and is_folder(trees.lookup(state, paths.split(change.path)[0])):
                minor.append(change)
            elif claim and claim.owns(change):
                claimed.append(change)
            elif self._waits(change, owner := self._owner(change)):
                waiting.append(change)
            else:
                groups.setdefault(owner, []).append(change)
        # One call is one snapshot, which is uncertain if any part of it is.
        for owner in [owner for owner in groups if owner.uncertain]:
            groups[owner] = sorted(groups[owner] + groups.pop(Owner(owner.call), []))
        for owner in [*groups] if self._request.background and not git_owner else ():
            recent = SnapshotQuery(ignored_only=True, since=time.time() - _IGNORED_ONLY_SECONDS)
            if self._is_ignored_only(owner.call, groups[owner]) and (
                owner.call or self._workspace.snapshots.newest(recent)
            ):
                waiting += groups.pop(owner)
        return claimed, minor, groups, waiting

    def _owner(self, change: Change) -> Owner:
        """A write through one name of a file changes its other names too."""
        owner = self._attribution.owner(change)
        if owner.call or not change.before or change.path not in self._tracker.index.linked:
            return owner
        names = self._hard_links[change.path].other_names
        namers = (self._attribution.namer(change._replace(path=name)) for name in names)
        return next(filter(None, namers), owner)

    @functools.cached_property
    def _hard_links(self) -> dict[bytes, Former]:
        return self._tracker.hard_links()

    def _as_first_seen(self, changes: list[Change], state: Entry | None) -> list[Change]:
        """To look into a folder that is not listed changes nothing, whatever is found there."""

        def was_unlisted(change: Change) -> bool:
            if is_opening(change):
                return True
            if change.after or not change.before or change.before.reason is not Reason.REGENERABLE:
                return False
            return bool(unlisted(self._tracker.trees.lookup(state, paths.split(change.path)[0])))

        unseen = NOT_SCANNED._replace(area=Area.IGNORED)
        return [one._replace(before=unseen) if was_unlisted(one) else one for one in changes]

    def _came_first(self, call: Call, change: Change) -> bool:
        if self._request.refused:
            return call.id in self._ending
        wait, absolute = self._request.wait, self._tracker.rules.absolute
        return wait is not None and wait.call == call.id and wait.saw_change(absolute, change.path)

    def _waits(self, change: Change, owner: Owner) -> bool:
        request = self._request
        is_open = owner.call is not None and owner.call.id in self._open
        if not is_open or self._ends(owner) or request.flush or self._git_move:
            return False
        opening = request.opening
        if opening is None:
            return True
        # What the new call could be blamed for must be settled before it starts.
        if paths.within(change.path, self._opening_names):
            return False
        return opening.effect is not Effect.SHELL or self._attribution.namer(change) is not None

    def _ends(self, owner: Owner) -> bool:
        return owner.call is not None and owner.call.id in self._ending

    def _details(self, owner: Owner, changes: list[Change]) -> dict[str, Any]:
        call = owner.call
        if call and self._ends(owner) and self._tracker.fell_short:
            call = call._replace(partial=True)
        return {
            "call": call,
            "uncertain": owner.uncertain or (self._request.unconfirmed and self._ends(owner)),
            "during": owner.during,
            "ignored_only": self._is_ignored_only(call, changes),
            "git_move": self._git_move if call is None or call.effect is Effect.SHELL else "",
        }

    @staticmethod
    def _is_ignored_only(call: Call | None, changes: list[Change]) -> bool:
        named = with_logs(call.named if call else ())
        return all(
            is_minor(change)
            or (change.ignored and change.after and not paths.within(change.path, named))
            for change in changes
        )

    def _graft(
        self, base: Entry | None, seen: Entry | None, changes: Iterable[Change]
    ) -> Entry | None:
        chosen = (change.path for change in changes)
        return self._tracker.trees.graft(base, seen, chosen, self._tracker.writer.add)

    def _doubt_earlier_parts(self) -> bool:
        """A long call is saved in parts, before we know when it began to run, or if it ever did."""
        request, doubted = self._request, []
        for run in request.ending if request.unconfirmed or request.wait else ():
            own = SnapshotQuery(session=run.call.session, call=run.call.id)
            for part in self._workspace.snapshots.where(own) if run.ended is None else ():
                if request.refused or (request.wait and part.time < request.wait.end):
                    outside = part._replace(cause=Cause.OUTSIDE, call=None, uncertain=False)
                    doubted.append(outside._replace(during=run.call.id))
                elif request.unconfirmed and not part.uncertain:
                    doubted.append(part._replace(uncertain=True))
        for part in doubted:
            self._tracker.writer.requeue(part)
        return bool(doubted)

    def _close_runs(self) -> None:
        if self._request.ending:
            head = self._tracker.head
            for run in self._request.ending:
                ended = run._replace(ended=time.time(), snapshot=head.id if head else "")
                self._workspace.runs.put(ended)


def _repository_moves(tracker: Tracker) -> tuple[Position, str, bool]:
    """Where git's HEAD stands, the switch, pull or rebase behind that, and whether it is new."""
    repository = tracker.rules.repository()
    if repository is None:
        return Position(), "", False
    now = repository.position()
    last = Position(*tracker.workspace.facts.get("position") or ())
    return now, repository.moved_since(last, now), now != last
