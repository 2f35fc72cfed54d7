"""Who waits for a large file, and the niced child that reads it. It is run as `-m` with HOME.

No one holds the writer while waiting, so other hooks go on. The child outlives whoever started
it: a file that it has open is still saved after the call has deleted it.
"""

from __future__ import annotations

import contextlib
import math
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from agent_time_machine.server.handles import PATIENCE_SECONDS, WorkspaceHandle
from agent_time_machine.server.runtime.children import child_command, home_from
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import Busy, TimeMachineError
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Call, Effect
from agent_time_machine.store.objects.chunks import LARGEST_WHOLE
from agent_time_machine.store.platform import processes
from agent_time_machine.store.recording import backlog, reader_claims
from agent_time_machine.store.recording.backlog import Unread
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.scanning.sqlite_files import with_logs
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from subprocess import Popen

# A command that may write anywhere waits for this much that it does not name: about a second.
_MOST_AWAITED_UNNAMED = 256 << 20
_MOST_PASSED = 2000
# How long a new child may take to claim the background.
_STARTING_SECONDS = 2.0
_PROGRESS_SECONDS = 0.2
_NAMED, _UNNAMED = "named", "unnamed"


def save_before(handle: WorkspaceHandle, call: Call, swept: Sequence[bytes], until: float) -> None:
    """Save the large files that the call may destroy, or as many as `until` leaves time for."""
    workspace = handle.workspace
    named = save_named(handle, [*call.named, *swept], until)
    if call.effect is not Effect.FILES and (call.is_check or not call.bounded):
        due = [one for one in backlog.due(workspace, for_call=True) if one not in named]
        room, chosen = _MOST_AWAITED_UNNAMED, []
        for size, one in sorted((one.size_in(bytes(workspace.root)), one) for one in due):
            if (room := room - size) >= 0:
                chosen.append(one)
        _save(handle, chosen, _UNNAMED, until)


def save_named(handle: WorkspaceHandle, named: Sequence[bytes], until: float) -> list[Unread]:
    """Returns those at or under these paths that were unread."""
    waiting = backlog.unread(handle.workspace) if named else []
    names = with_logs(named) if waiting else ()
    chosen = [one for one in waiting if any(paths.within(place, names) for place in one.places)]
    _save(handle, chosen, _NAMED, until)
    return chosen


def save_all(
    handle: WorkspaceHandle, progress: Progress | None = None, patience: float = math.inf
) -> None:
    """For a request that needs the files as they are. An ignored log keeps to its allowance."""
    due = backlog.due(handle.workspace)
    waiting = backlog.unread(handle.workspace)
    chosen = [one for one in waiting if one in due or not (one.is_ignored and one.is_log)]
    until = time.time() + patience
    _save(handle, chosen, _UNNAMED, until, progress)
    # A file that a call has deleted is in no backlog, but its reader may still have it open.
    readers = reader_claims.held(handle.workspace)
    while readers and time.time() < until:
        if progress is not None:
            progress("reading large files", 0, None)
        time.sleep(_PROGRESS_SECONDS)
        readers &= reader_claims.held(handle.workspace)


def save_later(handle: WorkspaceHandle) -> None:
    """Start the background's reader, if something is due and it is not at work."""
    workspace = handle.workspace
    with contextlib.suppress(OSError):  # The next hook tries again.
        if time.monotonic() < handle.next_large_reader or not backlog.due(workspace):
            return
        if not reader_claims.is_claimed(workspace, reader_claims.BACKGROUND):
            handle.next_large_reader = time.monotonic() + _STARTING_SECONDS
            _start(workspace)


def _save(
    handle: WorkspaceHandle,
    chosen: list[Unread],
    how: str,
    until: float,
    progress: Progress | None = None,
) -> None:
    if not chosen:
        return
    from subprocess import TimeoutExpired

    workspace = handle.workspace
    size = sum(one.size_in(bytes(workspace.root)) for one in chosen)
    is_quick = size <= LARGEST_WHOLE and time.time() < until
    if is_quick or (handle.background is None and until == math.inf):
        from agent_time_machine.store.large.saving import Reader

        Reader(workspace, handle.use, named=how == _NAMED, until=until).save(chosen, until)
        return
    child = _start(workspace, how, str(until), *(one.key for one in chosen[:_MOST_PASSED]))
    while (left := until - time.time()) > 0 and child.returncode is None:
        if progress is not None:
            progress("reading large files", 0, len(chosen))
        with contextlib.suppress(TimeoutExpired):
            child.wait(min(left, _PROGRESS_SECONDS))


def _start(workspace: Workspace, *arguments: str) -> Popen[bytes]:
    import threading

    command = child_command(__name__, workspace.home, workspace.id, *arguments)
    child = processes.start_detached(command)
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def _main() -> None:
    processes.lower_priority()
    home, (workspace_id, *asked) = home_from(sys.argv[1:]), sys.argv[4:]
    for registration in home.registry.all():
        if registration.id == workspace_id:
            workspace = Workspace(home, registration)
            try:
                with contextlib.suppress(Busy):
                    _read(workspace, asked)
            except Exception as error:  # Nobody is there to see it fail.
                known = (
                    error if isinstance(error, TimeMachineError) else TimeMachineError(repr(error))
                )
                if workspace.folder.is_dir():
                    failure = {"message": known.message, "hint": known.hint}
                    home.notices.post(workspace.id, Topic.FAILURE, failure)


def _read(workspace: Workspace, asked: list[str]) -> None:
    from agent_time_machine.store.large.saving import Reader

    locked = partial(Tracker(workspace).locked, 10 * PATIENCE_SECONDS)
    if not asked:
        Reader(workspace, locked).save_in_background()
        return
    how, until, keys = asked[0], float(asked[1]), set(asked[2:])
    chosen = [one for one in backlog.unread(workspace) if one.key in keys]
    Reader(workspace, locked, named=how == _NAMED, until=until).save(chosen, math.inf)


if __name__ == "__main__":
    _main()
