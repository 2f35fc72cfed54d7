"""However a first snapshot is hurried, it holds what the careful reading of each file would."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

from agent_time_machine.store.model.entries import Reason
from agent_time_machine.store.platform import reading, stamps
from agent_time_machine.store.recording import parallel_scan, survey
from agent_time_machine.store.scanning import index, saving
from tests.project import ODD_NAME, Project
from tests.store.stock_git import git

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

SECRET = "hunter2-in-a-credential"
AWKWARD = {
    "plain.py": "x = 1\n",
    "empty": "",
    "run.sh": "#!/bin/sh\n",
    ".env": SECRET,
    ".aws/credentials": SECRET,
    ".gitignore": "*.log\nnode_modules/\nbuild/\n",
    "debug.log": "ignored",
    "node_modules/left/pad.js": "regenerable",
    "build/out": "regenerable",
    "dist/kept": "only its name sounds regenerable",
    "excluded/file": "excluded",
    "large": "x" * 20_000,
    "notes-wal": "no database",
    f"{ODD_NAME}/\\odd": "names that git rejects",
    "worktree/.git": "gitdir: /elsewhere/.git/worktrees/one\n",
    "worktree/file": "another timeline",
}
# Sealing the same bytes twice gives two states.
SETTINGS = 'vault = false\nmax_file_mb = 0.015\nexclude = ["excluded/"]\n'


@pytest.fixture
def hurried(monkeypatch):
    """Takes a first snapshot in two processes, with every file at rest."""

    def take(project):
        with monkeypatch.context() as patch:
            patch.setattr(stamps, "COARSEST_TICK_NS", 0)
            patch.setattr(parallel_scan, "cores", lambda: 2)
            handle = project.pool.handle(project.root)
            survey.survey(handle.workspace)
            surveyed = index.Index.load(handle.workspace.folder / survey.INCOMING / "index")
            with handle.use() as tracker:
                survey.adopt(tracker)
        return surveyed.state

    return take


def fill(project):
    for folder in ("", *(f"src/{n}/" for n in range(12)), "deep/a/b/c/"):
        project.write({folder + name: text for name, text in AWKWARD.items()})
        here = project.root / folder
        (here / "run.sh").chmod(0o750)
        (here / "link").symlink_to("plain.py")
        (here / "twin").hardlink_to(here / "empty")
        (here / "hollow").mkdir()
        os.mkfifo(here / "pipe")
        with closing(sqlite3.connect(here / "app.db")) as database:
            database.execute("CREATE TABLE t (x)")
        (here / "app.db-shm").write_text("shared memory")


def state(project):
    return project.ctx.workspace.snapshots.latest().after


def careful_state(project, tmp_path, monkeypatch):
    monkeypatch.setattr(saving.Saver, "save_plain", lambda *_: ())
    with Project(project.root, home=tmp_path / "other") as other:
        other.configure(SETTINGS)
        other.snapshot()
        return state(other)


def test_a_survey_in_several_processes_finds_the_same_state(
    project, hurried, tmp_path, monkeypatch
):
    fill(project)
    project.configure(SETTINGS)

    surveyed = hurried(project)

    assert surveyed == state(project) == careful_state(project, tmp_path, monkeypatch)
    store = project.ctx.workspace.objects.path
    assert len([*store.glob("objects/pack/*.pack")]) == 3
    git(store, "fsck", "--strict")
    assert SECRET.encode() not in git(store, "cat-file", "--batch-all-objects", "--batch")


def test_the_folders_of_a_process_that_dies_are_still_read(project, hurried, tmp_path, monkeypatch):
    fill(project)
    project.configure(SETTINGS)
    parent, read = os.getpid(), reading.read_if_unchanged

    def dying(folder, name, *rest):
        if name == b"kept" and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return read(folder, name, *rest)

    monkeypatch.setattr(reading, "read_if_unchanged", dying)

    assert hurried(project) == careful_state(project, tmp_path, monkeypatch)


@pytest.mark.parametrize(("files", "left_out"), [(9, 0), (14, 4)])
def test_ignored_files_get_their_whole_limit_and_no_more(
    project, hurried, monkeypatch, files, left_out
):
    for module in (saving, parallel_scan):
        monkeypatch.setattr(module, "IGNORED_TOTAL_LIMIT", 1000)
    project.write({".gitignore": "*.csv\n", "src/a": "1"})
    project.write({f"data/{n}.csv": f"{n:100}" for n in range(files)})

    hurried(project)

    trees = project.ctx.workspace.trees
    gaps = [entry.reason for _, entry in trees.gaps(trees.root(state(project)))]
    assert gaps == [Reason.IGNORED_LIMIT] * left_out


def test_a_folder_gets_the_whole_quota(project, hurried):
    project.configure("quota_mb = 2\n")
    project.write({"src/a": "1", **{f"data/{n}": os.urandom(100_000) for n in range(14)}})

    hurried(project)

    trees = project.ctx.workspace.trees
    assert [*trees.gaps(trees.root(state(project)))] == []


def test_a_file_that_changes_after_it_is_listed_is_saved_as_it_is_read(project, monkeypatch):
    project.write({"a": "old"})
    monkeypatch.setattr(stamps, "COARSEST_TICK_NS", 0)
    read = reading.read_if_unchanged

    def late(*arguments):
        project.write({"a": "new and longer"})
        return read(*arguments)

    monkeypatch.setattr(reading, "read_if_unchanged", late)
    first = project.snapshot()

    assert project.tm("show", first, "a").stdout == "new and longer"
