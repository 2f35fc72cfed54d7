"""Taking back all that the work did to the git directories, beginning with whole ones."""

import os
from collections.abc import Callable

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, Reason, is_gap
from agent_time_machine.store.model.git_changes import GitAction, GitChange, GitPart
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.plans.git import checkouts, files
from agent_time_machine.store.plans.git.refs import RefReversal
from agent_time_machine.store.plans.git.reversal import Reversal
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.drafts import DirDraft
from agent_time_machine.store.repositories.state import GitDir

_DAMAGED = Entry(Kind.GAP, reason=Reason.GIT_DAMAGED)


def take_back(
    work: Reversal,
    is_left_out: Callable[[bytes], bool],
    read: Callable[[Entry], bytes],
    store: files.StoreFile,
) -> None:
    every = {place for step in work.steps for state in step for place in state.dirs}
    meant = (place for place in sorted(every) if work.has_chosen(place) and not is_left_out(place))
    changed = [place for place in meant if work.edits(place)]
    if work.options.staged_at is not None:
        for place in changed:
            if place in work.start.dirs and place in work.drafts:
                checkouts.take_back_staging(work, place)
        return
    in_part = [place for place in changed if not _as_a_whole(work, place)]
    for place in in_part:
        files.mend_damage(work, place)
    commons = {work.drafts[place].today.common for place in changed if place in work.drafts}
    for common in sorted(commons & work.drafts.keys()):
        draft = work.drafts[common]
        is_readable = draft.today.refs is not None or not draft.damaged
        if is_readable and (common in in_part or common not in changed):
            RefReversal(work, common).take_back()
    for place in in_part:
        checkouts.take_back_staging(work, place)
        checkouts.take_back_operation(work, place)
        files.take_back_files(work, place, read, store)
        _name_damage(work, place)
    _pointers(work, is_left_out)


def _as_a_whole(work: Reversal, place: bytes) -> bool:
    """Deals with a directory that the work made, removed or replaced. Says whether it has."""
    edits, now = work.edits(place), work.today.dirs.get(place)
    start, end = edits[0][0], edits[-1][1]
    if now and not work.is_chosen(place) and (start is None or now.formats != start.formats):
        return True  # To name one of its files is no reason to remove all of it.
    if start is None:
        if end and now:
            _remove(work, place, now)
    elif now is None and end is not None:
        if not start.holds_the_same(end) and not work.only_losses:
            work.conflict(place, b"", Conflict.DELETED_SINCE())
    elif now is None:
        # To a restore, a worktree that someone removed elsewhere is no loss.
        if not (work.only_losses and start.checkout is None and start.common in work.today.dirs):
            _bring_back(work, place, start)
    elif now.formats == start.formats:
        work.drafts[place].pool = start.pool
        return False
    elif not work.only_losses and _can_go(work, place, now):
        _bring_back(work, place, start)  # Its hashes or refs are of another kind.
    else:
        work.conflict(place, b"", Conflict.REPLACED_SINCE())
    return True


def _bring_back(work: Reversal, place: bytes, was: GitDir) -> None:
    above = paths.split(place)[0]
    if was.refs is None or any(name != b"index" for name in was.damaged):
        work.gaps[place] = _DAMAGED
    elif was.common != place and was.common not in work.drafts:
        work.conflict(place, b"", Conflict.TIED_TO(paths.path_text(was.common)))
    elif was.common == place and os.path.isabs(place) and not os.path.isdir(above):
        work.conflict(place, b"", Conflict.NOT_A_FOLDER(paths.path_text(above)))
    else:
        lost = {name: entry for name, entry in was.files.items() if is_gap(entry)}
        work.gaps |= {paths.join(place, name): entry for name, entry in lost.items()}
        saved = {n: e for n, e in was.files.items() if n not in lost and n not in was.damaged}
        sound = was._replace(files=saved, damaged=(), staged=was.staged or ())
        work.drafts[place] = DirDraft(work.states, sound)


def _remove(work: Reversal, place: bytes, now: GitDir) -> None:
    part = GitPart.REPOSITORY if now.common == place else GitPart.WORKTREE
    # One that took the place of a link or a `.git` file is no mere addition.
    if not work.everything and (work.only_losses or place not in work.start.pointers):
        work.left.append(GitChange(part, GitAction.ADDED, place))
    elif part is GitPart.WORKTREE and not work.options.is_redo and _keeps_files(work, place, now):
        work.conflict(place, b"", Conflict.WORKTREE_IN_USE())
    elif _can_go(work, place, now):
        del work.drafts[place]


def _keeps_files(work: Reversal, place: bytes, worktree: GitDir) -> bool:
    folder = work.objects.worktree_folder(work.states, place, worktree)
    return not folder or (os.path.lexists(folder + b"/.git") and folder not in work.options.emptied)


def _can_go(work: Reversal, place: bytes, now: GitDir) -> bool:
    """Whether it is as the work left it, and all of it is saved. If not, that is a conflict."""
    path = work.objects.absolute(place)
    inside = (p for p in work.today.dirs if paths.within(p, [place]))
    pairs = ((work.end.dirs.get(p), work.today.dirs[p]) for p in inside)
    if not (work.options.force or all(one and one.holds_the_same(two) for one, two in pairs)):
        work.conflict(place, b"", Conflict.CREATED_THEN_EDITED())
        return False
    is_saved = not now.damaged and not any(map(is_gap, now.files.values()))
    is_saved = is_saved and all(map(names.is_known, os.listdir(path)))
    pool, common = work.objects.pool(now), work.objects.absolute(now.common)
    is_saved = is_saved and pool.keep(common, patient=now.common == place)
    if not is_saved or (now.common == place and pool.leaves_out_credentials()):
        work.gaps[place] = Entry(Kind.GAP, reason=Reason.VERSION_CONTROL)
        return False
    return True


def _name_damage(work: Reversal, place: bytes) -> None:
    """What was unreadable before the work cannot come back, and what is so now stays."""
    start, end = work.edits(place)[0][0], work.edits(place)[-1][1]
    assert start is not None
    for name in {*work.drafts[place].damaged, *start.damaged}:
        if end is None or (start.refs, start.staged, start.stash) != (
            end.refs,
            end.staged,
            end.stash,
        ):
            work.gaps[paths.join(place, name)] = _DAMAGED


def _pointers(work: Reversal, is_left_out: Callable[[bytes], bool]) -> None:
    start, end = work.start.pointers, work.end.pointers
    staying = {one.git_dir for one in work.left}
    for path in sorted({*start, *end}):
        old, new, now = start.get(path), end.get(path), work.pointers.get(path)
        if old in (new, now) or is_left_out(path) or not work.has_chosen(path):
            continue
        own = (p for p, one in work.today.dirs.items() if one.checkout == paths.split(path)[0])
        # As after `mv .git store; ln -s store .git`, when the directory comes back in its place.
        gives_way = old is None and path in work.drafts
        if old is None and not gives_way and (not work.everything or not staying.isdisjoint(own)):
            continue
        if now != new or (path in work.drafts and not gives_way):
            work.conflict(path, b"", Conflict.REPLACED_SINCE())
        elif old is None:
            del work.pointers[path]
        else:
            work.pointers[path] = old
