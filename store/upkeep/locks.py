"""Upkeep's two locks. It holds the home's throughout, and a writer's only for moments."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import cannot_write
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.recording.tracker import LOCK
from agent_time_machine.store.workspace import Workspace

LOCK_TIMEOUT_SECONDS = 600.0


@contextmanager
def upkeep_lock(home: Home, timeout: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    """Only whoever holds this deletes objects."""
    home.check_format()
    home.spend_reserve()
    try:
        with file_lock(home.path / "upkeep.lock", timeout):
            yield
            home.keep_reserve()
    except OSError as error:
        raise cannot_write(home.path, error) from error


def writer_lock(workspace: Workspace) -> AbstractContextManager[int]:
    return file_lock(workspace.folder / LOCK, LOCK_TIMEOUT_SECONDS)


@contextmanager
def settled(workspace: Workspace) -> Iterator[None]:
    """The writer's lock, with every ref in git. The slow syncing is done before it is taken."""
    synced = workspace.log.sync_objects(workspace.objects)
    with writer_lock(workspace):
        workspace.log.settle(workspace.objects, synced)
        yield
