"""Upkeep holds the home's upkeep lock throughout, and a workspace's writer lock only briefly."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import LOCK
from agent_time_machine.store.model.errors import writing_in
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.workspace import Workspace

LOCK_TIMEOUT_SECONDS = 600.0


@contextmanager
def upkeep_lock(home: Home, timeout: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    """Objects may be deleted only under this lock."""
    home.check_format()
    home.spend_reserve()
    home.upgrade()
    with writing_in(home.path), file_lock(home.path / "upkeep.lock", timeout):
        yield
        home.keep_reserve()


def writer_lock(workspace: Workspace) -> AbstractContextManager[int]:
    return file_lock(workspace.folder / LOCK, LOCK_TIMEOUT_SECONDS)


@contextmanager
def writers_stopped(workspace: Workspace) -> Iterator[None]:
    """Nobody writes to the workspace's packs, or is about to count on an object in them."""
    if workspace.objects.find_shared() is None:
        with writer_lock(workspace):
            if workspace.objects.find_shared() is None:  # It may have joined while we waited.
                yield
                return
    shared = workspace.objects.find_shared()
    assert shared is not None
    with shared.exclusively(LOCK_TIMEOUT_SECONDS):
        yield


@contextmanager
def settled(workspace: Workspace) -> Iterator[None]:
    """The writer lock, with the log's refs written to git. The slow sync comes before the lock."""
    synced = workspace.log.sync_objects(workspace.objects)
    with writer_lock(workspace):
        workspace.log.settle(workspace.objects, synced)
        yield
