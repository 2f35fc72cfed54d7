"""After a series of commits was killed half way: the commits so far stay, and the index follows.

Otherwise the old index would stage their reversal, for the person's next `git commit` to make.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.cli.committing.files import Files
from agent_time_machine.server.cli.committing.git import Git
from agent_time_machine.server.cli.committing.staging import Draft, index_with, still_staged
from agent_time_machine.store.git.locks import locked, remove_own_locks
from agent_time_machine.store.history.own_diff import FileDiff
from agent_time_machine.store.model.entries import Change

_PREFIX, _NOTE = "tm-commit-", "began.json"


class Began(NamedTuple):
    # The ref that HEAD named, and its commit. Each is empty if there was none.
    on: str
    start: str
    # The most commits that it was to make there.
    commits: int


@contextmanager
def scratch_folder(git: Git, began: Began) -> Iterator[Path]:
    """Needs the index's lock. It is in git's folder, where settings that go by place apply."""
    with tempfile.TemporaryDirectory("", _PREFIX, git.folder) as folder:
        Path(folder, _NOTE).write_text(json.dumps(began))
        yield Path(folder)


def recover(git: Git, files: Files, head: str) -> bool:
    """`files` are those of the commit `head`. Says whether the index had to be changed."""
    remove_own_locks(bytes(git.folder), bytes(git.folder))
    if not any(git.folder.glob(f"{_PREFIX}*")):
        return False
    is_mended = False
    # A series that still runs holds this lock.
    with locked(bytes(git.file("index"))) as index:
        for folder in git.folder.glob(f"{_PREFIX}*"):
            began = _note_in(folder)
            if began and _is_half_way(git, began, head):
                index.commit(_caught_up(git, files, began.start, folder / f"index-{os.getpid()}"))
                is_mended = True
            shutil.rmtree(folder)
    return is_mended


def _note_in(folder: Path) -> Began | None:
    try:
        return Began(*json.loads((folder / _NOTE).read_bytes()))
    except (FileNotFoundError, ValueError):  # It was killed before its first commit.
        return None


def _is_half_way(git: Git, began: Began, head: str) -> bool:
    if not head or git.line("symbolic-ref", "--quiet", "HEAD") != began.on:
        return False
    newest = git.line("rev-list", "--first-parent", f"-{began.commits + 1}", head).split()
    return began.start in newest[1:] if began.start else len(newest) <= began.commits


def _caught_up(git: Git, files: Files, start: str, copy: Path) -> bytes:
    old, new, index = files.tree(start), files.committed, files.index()
    names = {name for name, _ in old.items() ^ new.items() if index.get(name) != new.get(name)}
    staged = {name for name in names if index.get(name) != old.get(name)}
    diffs = [
        FileDiff(Change(path, *(files.entry(path, each.get(name)) for each in (old, new))), path)
        for name in staged
        if (path := files.path_of(name))
    ]
    wanted = {name: new.get(name) for name in names - staged}
    return index_with(git, wanted | still_staged(files, staged, [Draft("", diffs, [])]), copy)
