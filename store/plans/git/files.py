"""Taking back changes to git's config, its hooks and its other files, and mending damage."""

import os
from collections.abc import Callable

from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, alike, is_gap
from agent_time_machine.store.model.git_changes import BRANCHES
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.plans.git import worktrees
from agent_time_machine.store.plans.git.reversal import Reversal
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.configs import reversed_config
from agent_time_machine.store.repositories.state import changed_files
from agent_time_machine.store.text.merge import merge

StoreFile = Callable[[bytes, bytes, int, Entry | None], Entry]


def mend_damage(work: Reversal, place: bytes) -> None:
    """What the work broke is cleared away first. The part that it spoilt then counts as empty."""
    draft, edits = work.drafts[place], work.edits(place)
    (start, _), (_, end) = edits[0], edits[-1]
    for name in draft.today.damaged if start and end and work.is_chosen(place) else ():
        assert start and end
        garbage = draft.files.get(name)
        if name in end.damaged and name not in start.damaged and not is_gap(garbage):
            draft.damaged.remove(name)
            draft.files.pop(name, None)


def take_back_files(
    work: Reversal, place: bytes, read: Callable[[Entry], bytes], store: StoreFile
) -> None:
    draft = work.drafts[place]
    damaged = {name for pair in work.edits(place) for one in pair if one for name in one.damaged}
    for name, old, new in work.chosen_runs(place, changed_files):
        now = draft.files.get(name)
        if names.is_operation_file(name) or name in damaged or alike(now, old):
            continue
        if gap := next(filter(is_gap, (old, now)), None):
            work.gaps[paths.join(place, name)] = gap
        elif name == names.SHALLOW:
            _shallow(work, place, [read(s) if s else b"" for s in (old, new, now)], store)
        elif name == b"gitdir" and old and (why := _cannot_be_at(work, place, read(old))):
            work.conflict(place, name, why)
        elif name in names.CONFIGS and now and all(s.kind is Kind.FILE for s in (old, now) if s):
            _config(work, place, name, [read(s) if s else b"" for s in (old, new, now)], store)
        elif work.only_losses and (now or not old):
            continue
        elif alike(now, new) or work.options.force:
            draft.files.pop(name, None)
            draft.files.update({name: old} if old else {})
        elif old and new and now and (text := merge(read(new), read(now), read(old))) is not None:
            draft.files[name] = store(name, text, now.mode, now)
        else:
            work.conflict(place, name, Conflict.CANNOT_MERGE())


def _shallow(work: Reversal, place: bytes, texts: list[bytes], store: StoreFile) -> None:
    """The file lists the commits at which the history is cut off."""
    draft, (before, after, now) = work.drafts[place], ({*text.split()} for text in texts)
    objects = work.objects.of(draft.today._replace(pool=draft.pool))

    def has_parents(oid: bytes) -> bool:
        commit = objects.commit(oid)
        return commit is None or all(map(objects.commit, commit.parents))

    # What `git fetch --depth` fetched may stay, and must stay cut off where it was never whole.
    cuts = now - {*filter(has_parents, after - before)}
    if work.everything or draft.refs != work.states.refs(draft.today):
        cuts |= before - after
    if cuts != now:
        was = draft.files.pop(names.SHALLOW, None)
        if text := texts[0] if cuts == before else b"".join(oid + b"\n" for oid in sorted(cuts)):
            draft.files[names.SHALLOW] = store(names.SHALLOW, text, was.mode if was else 0o644, was)


def _cannot_be_at(work: Reversal, place: bytes, pointer: bytes) -> Message | None:
    """Why a worktree is not where `pointer` says, and cannot be moved there, if that is so."""
    git_dir, options = work.objects.absolute(place), work.options
    path = os.path.normpath(os.path.join(git_dir, pointer.strip()))
    now = work.objects.worktree_folder(work.states, place, work.drafts[place].today)
    if os.path.dirname(path) == now or work.only_losses:
        return None
    if not worktrees.can_move(now, os.path.dirname(path), git_dir):
        # A folder around it may go back by a rename.
        is_moved = options.is_redo or paths.within(path, options.moved_back_to)
        there = Repository.at(os.path.dirname(path))
        is_back = os.path.realpath(there.git_dir) == git_dir if there else is_moved
        return None if is_back else Conflict.GIT_MOVED_ON()
    is_allowed = options.may_touch(now) and options.may_touch(os.path.dirname(path))
    return None if is_allowed else Conflict.OUT_OF_REACH()


def _config(
    work: Reversal, place: bytes, name: bytes, texts: list[bytes], store: StoreFile
) -> None:
    draft, (before, after, now) = work.drafts[place], texts
    # What was set for something that stays, stays with it.
    staying = {b'branch "%s"' % one.name.removeprefix(BRANCHES) for one in work.left}

    def goes_back(section: bytes, is_deleted: bool) -> bool:
        return is_deleted or not (
            work.only_losses or (section in staying and section not in before)
        )

    text = reversed_config(before, after, now, goes_back)
    if text is None and not work.options.force:
        work.conflict(place, name, Conflict.CANNOT_MERGE())
    elif (text := before if text is None else text) != now:
        first = work.edits(place)[0][0]
        was = first.files.get(name) if first else None
        draft.files[name] = store(name, text, draft.files[name].mode, was)
        if not text and was is None:
            del draft.files[name]
