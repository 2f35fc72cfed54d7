"""Who made a change, as far as the calls that were open, and their jobs, can tell.

A change that a call may or may not have made is recorded as an outside change `during` that call.
An undo of the call keeps it, and names it.
"""

import functools
import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from agent_time_machine.store.model import file_names, paths
from agent_time_machine.store.model.entries import (
    ROUTINE_GAPS,
    Change,
    Entry,
    Kind,
    Reason,
    alike,
    is_folder,
    is_gap,
)
from agent_time_machine.store.model.git_changes import GitChange
from agent_time_machine.store.model.timeline import Call, Effect
from agent_time_machine.store.recording.jobs import Job, JobKind
from agent_time_machine.store.scanning.rescue import is_closing, is_opening
from agent_time_machine.store.scanning.sqlite_files import with_logs
from agent_time_machine.store.shell.verdicts import read_call

_GIT = Entry(Kind.GAP, reason=Reason.VERSION_CONTROL)
_RUNS_GIT = re.compile(r"\b(?:git|gh)\b")
_CHECKS_OUT = re.compile(r"\b(?:checkout|restore|switch|reset|stash|merge|pull|rebase)\b")
_UNSEEN = (Reason.PENDING, Reason.UNWALKED)
_QUIET = (*ROUTINE_GAPS, Reason.EXCLUDED, Reason.UNWALKED, Reason.WORKTREE)


class Owner(NamedTuple):
    # None for a person, or a program of theirs.
    call: Call | None = None
    uncertain: bool = False
    # With no call: the id of one that may have made the change all the same.
    during: str = ""


OUTSIDE = Owner()


class Attribution:
    def __init__(
        self,
        calls: Sequence[Call],
        ending: Container[str],
        jobs: Callable[[], list[Job]],
        came_first: Callable[[Call, Change], bool],
    ) -> None:
        """`calls` are open, oldest first. `ending` has the ids of those that close now.

        `came_first` says whether a change was made before a call's tool began to run.
        """
        # Where several could own a change, the one that ends has the best claim, then the newest.
        ranked = sorted(calls, key=lambda call: call.id in ending)[::-1]
        self._namers = [
            (call, with_logs(call.named), {up for path in call.named for up in paths.parents(path)})
            for call in ranked
            if call.named
        ]
        commands = [call for call in ranked if call.effect is not Effect.FILES]
        self._unbounded = [call for call in commands if not _is_bounded(call)]
        self._bounded = [call for call in commands if _is_bounded(call)]
        self._overlap = sum(call.effect is Effect.SHELL for call in commands) > 1
        self._ranked = ranked
        self._read_jobs = jobs
        self._came_first = came_first

    def namer(self, change: Change) -> Owner | None:
        came_or_went = is_folder(change.before) != is_folder(change.after)
        namers = [
            call
            for call, named, above in self._namers
            if paths.within(change.path, named)
            or (came_or_went and change.path in above and not is_gap(change.before))
        ]
        if not namers:
            return None
        return Owner(namers[0], _by_several(namers))

    def owner(self, change: Change) -> Owner:
        owner = self.namer(change) or self._unnamed(change)
        if owner.call and self._came_first(owner.call, change):
            return _in_doubt(owner.call, change)
        return owner

    def git_owner(self, changes: Sequence[GitChange]) -> Owner:
        """A call that runs git has a better claim than any other command that is open."""
        named = (self.namer(Change(one.path, _GIT, _GIT)) for one in changes)
        owner = next(filter(None, named), None)
        if owner is None and (calls := [*filter(may_change_git, self._ranked)]):
            owner = Owner(calls[0], _by_several(calls))
        change = Change(changes[0].git_dir, _GIT, _GIT)
        owner = owner or self._unnamed(change)
        if owner.call and self._came_first(owner.call, change):
            return _in_doubt(owner.call, change)
        return owner

    def _unnamed(self, change: Change) -> Owner:
        if is_coverage(change):
            return OUTSIDE
        if job := next((job for job in self._jobs if job.named(change)), None):
            return Owner(job.call)
        # After a hook that ran out of time, the change may be older than the call.
        if self._unbounded:
            call = self._unbounded[0]
            return Owner(call, self._overlap or call.partial)
        if checks := [call for call in self._bounded if _leaves_behind(call, change)]:
            return Owner(checks[0], checks[0].partial)
        jobs = [job for job in self._jobs if job.kind is not JobKind.REMOVAL]
        for job in jobs if not _is_log_or_cache(change) else ():
            within_reach = not _is_bounded(job.call) or _leaves_behind(job.call, change)
            if within_reach and job.may_have_made(change):
                return Owner(job.call)
        suspects = [*self._bounded, *(job.call for job in jobs)]
        return _in_doubt(suspects[0], change) if suspects else OUTSIDE

    @functools.cached_property
    def _jobs(self) -> list[Job]:
        """Not read for a change that an open call names, which is the usual one."""
        return self._read_jobs()


def may_change_git(call: Call) -> bool:
    if not _RUNS_GIT.search(call.command):
        return False
    return "fetch" in call.command or not read_call(call).only_looks


def may_check_out(call: Call) -> bool:
    """Whether it may have git write files as they once were, as `git stash pop` does."""
    return _CHECKS_OUT.search(call.command) is not None and may_change_git(call)


def _by_several(calls: Sequence[Call]) -> bool:
    return len({(call.agent, call.session, call.subagent) for call in calls}) > 1


def _is_bounded(call: Call) -> bool:
    return call.bounded or call.effect is Effect.CHECK


def _in_doubt(call: Call, change: Change) -> Owner:
    return OUTSIDE if _is_log_or_cache(change) else Owner(during=call.id)


def _leaves_behind(call: Call, change: Change) -> bool:
    """Whether the call builds or tests, and this is what such a run makes or spoils."""
    path = change.path
    if not (call.is_check or call.effect is Effect.CHECK) or _is_log_or_cache(change):
        return False
    if change.ignored:
        return not file_names.is_credential(path)
    is_output = change.before is None and any(map(file_names.sounds_regenerable, paths.parts(path)))
    return is_output or file_names.is_made_by_checks(path)


def _is_log_or_cache(change: Change) -> bool:
    """Going by its name, which is not enough for a file that git sees: `src/cache/keys.py`."""
    return (change.ignored or change.before is None) and file_names.is_log_or_cache(change.path)


def is_coverage(change: Change) -> bool:
    """Whether only our knowledge changed, because a path was read for the first time."""
    return is_opening(change) or _unseen(change.before) or _unseen(change.after)


def is_minor(change: Change) -> bool:
    """Whether it is too small for a snapshot: a cache appeared, or a file became ignored."""
    before, after = change.before, change.after
    if before is None:
        quiet = after is not None and after.reason in _QUIET
        return quiet and is_gap(after)
    if after is None:
        return before.reason in (Reason.SHARED_MEMORY, Reason.NOT_BRAIN)
    if is_closing(change):
        return True
    if before.reason is after.reason is Reason.UNWALKED and is_gap(after):
        return True  # The last name that it listed has left.
    return alike(before, after) and before.reason == after.reason


def _unseen(entry: Entry | None) -> bool:
    return entry is not None and entry.reason in _UNSEEN
