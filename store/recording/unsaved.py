"""Which of the content that a call is about to destroy is in no snapshot."""

import os
import stat
from collections.abc import Iterator

from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.model import file_names, paths
from agent_time_machine.store.model.entries import Area, Entry, Reason
from agent_time_machine.store.platform import fs
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.scanning.rules import is_dependency_folder
from agent_time_machine.store.shell.losses import How

# These hold nothing, or have a timeline of their own.
_NO_LOSS = (Reason.SHARED_MEMORY, Reason.SPECIAL, Reason.WORKTREE)


def unsaved(
    tracker: Tracker, seen: Entry | None, path: bytes, how: How
) -> Iterator[tuple[bytes, Reason]]:
    """`seen` is the root as the look before the call found it."""
    gaps = tracker.trees.gaps(tracker.trees.lookup(seen, path), path)
    for at, gap in gaps:
        if gap.reason and _is_reached(tracker, at, gap, how) and _is_loss(tracker, at, gap.reason):
            yield at, gap.reason
    # A file that the look had no time to read still has its older content in the state.
    for at in tracker.cut_off.paths_in(path):
        if _is_loss(tracker, at, Reason.PENDING):
            yield at, Reason.PENDING


def holds_something(absolute: str | bytes) -> bool:
    try:
        status = fs.lstat(absolute)
        if not stat.S_ISDIR(status.st_mode):
            return status.st_size > 0
        with os.scandir(absolute) as names:
            return next(names, None) is not None
    except OSError as error:
        return isinstance(error, PermissionError)


def _is_reached(tracker: Tracker, path: bytes, gap: Entry, how: How) -> bool:
    if how not in (How.CLEANED_IGNORED, How.CLEANED_UNTRACKED):
        return True
    if gap.reason is Reason.STORE:
        return True
    if path == b".git":
        return False
    if gap.area is not Area.FILES:
        return how is How.CLEANED_IGNORED
    return how is How.CLEANED_UNTRACKED and not _is_tracked(tracker.rules.absolute(path))


def _is_tracked(absolute: bytes) -> bool:
    for top in paths.parents(absolute[1:]):
        if repository := Repository.at(b"/" + top):
            folder, name = paths.split(absolute[len(top) + 1 :].lstrip(b"/"))
            return b"/%s/" % name in repository.tracked().get(folder, b"")
    return False


def _loses_some_of_git(tracker: Tracker, known: Known, marker: bytes, path: bytes) -> bool:
    """Git's own state is saved apart from the files. Other programs' folders in `.git` are not."""
    from agent_time_machine.store.kept.layout import names_in
    from agent_time_machine.store.kept.pool import Pool, pool_key
    from agent_time_machine.store.repositories.names import is_known

    git_dir, home = tracker.rules.absolute(marker), tracker.workspace.home
    others = [name for name in names_in(git_dir) if not is_known(name)]
    places = [paths.join(marker, name) for name in others if os.path.isdir(git_dir + b"/" + name)]
    places += [paths.encode_path(at) for at, why in known.gaps.items() if why != Reason.GIT_DAMAGED]
    pools = (Pool(home, pool_key(git_dir), size) for size in (20, 32))
    if any(pool.has_pending() or pool.leaves_out_credentials() for pool in pools):
        places.append(paths.join(marker, b"objects"))
    reached = [at for at in places if paths.within(at, [path])]
    reached += [path] * paths.within(path, places)
    return any(holds_something(tracker.rules.absolute(at)) for at in reached)


def _is_loss(tracker: Tracker, path: bytes, reason: Reason) -> bool:
    names, absolute = paths.parts(path), tracker.rules.absolute
    known = Known.load(tracker.workspace) if b".git" in names else None
    if known and (marker := next((m for m in known.markers if paths.within(path, [m])), None)):
        return _loses_some_of_git(tracker, known, marker, path)
    if reason in _NO_LOSS or any(map(file_names.holds_dependencies, names)):
        return False
    if reason in (Reason.REGENERABLE, Reason.EXCLUDED) and any(
        is_dependency_folder(absolute(one)) for one in (path, *paths.parents(path)) if one
    ):
        return False
    return holds_something(absolute(path))
