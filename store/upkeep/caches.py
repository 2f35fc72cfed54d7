"""The caches in a timeline's folder. They are made again when missing."""

import shutil

from agent_time_machine.store.history import coverage
from agent_time_machine.store.recording.survey import INCOMING
from agent_time_machine.store.recording.tracker import INDEX
from agent_time_machine.store.search import index as search
from agent_time_machine.store.workspace import Workspace


def search_bytes(workspace: Workspace) -> int:
    file = workspace.folder / search.FILE
    return file.stat().st_size if file.exists() else 0


def trim(workspace: Workspace) -> None:
    """Remove dropped snapshots from the search index."""
    if search_bytes(workspace):
        with search.Index(workspace) as index:
            index.keep_only(workspace.snapshots.outlines())


def discard(workspace: Workspace) -> None:
    search.drop_index(workspace)
    for name in (INDEX, coverage.CACHE):
        (workspace.folder / name).unlink(missing_ok=True)
    shutil.rmtree(workspace.folder / INCOMING, ignore_errors=True)
