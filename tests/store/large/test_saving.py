import contextlib
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.store.large.saving import Reader
from agent_time_machine.store.model.entries import Reason, is_chunked
from agent_time_machine.store.platform import reading
from agent_time_machine.store.recording import backlog
from agent_time_machine.store.scanning import scan
from tests.project import Project, picture
from tests.server.events.dialects import Claude
from tests.store.large import limits
from tests.store.stock_git import git
from tests.store.upkeep.stores import MB, assert_sound, ids, noise, prune, saved, settle, used

VIDEO, OTHER = noise(1, 900_000), noise(2, 900_000)


def entry(project, path, snapshot=None):
    workspace = project.ctx.workspace
    state = workspace.snapshots.get(snapshot or ids(project)[-1]).after
    return workspace.trees.at(state, path.encode())


def read_backlog(project, **options):
    handle = project.pool.handle(project.root)
    Reader(handle.workspace, handle.use, **options).save(backlog.unread(handle.workspace), 0)


@contextlib.contextmanager
def meanwhile(monkeypatch, action):
    """`action` runs once, when a large file's first bytes have been read."""
    real, pending = reading.blocks, [action]

    def blocks(fd, size):
        for block in real(fd, size):
            yield block
            while pending:
                pending.pop()()

    with monkeypatch.context() as patch:
        patch.setattr(reading, "blocks", blocks)
        yield
    assert not pending


def test_stock_git_puts_the_chunks_together(project):
    snapshot = project.snapshot({"media/video.mp4": VIDEO})

    store = project.ctx.workspace.objects.path
    place = f"refs/time-machine/{snapshot}:files/media/video.mp4"
    parts = git(store, "ls-tree", "-r", "--format=%(objectname)", place).split()
    assert len(parts) > 1
    assert b"".join(git(store, "cat-file", "blob", part) for part in parts) == VIDEO
    assert_sound(project)


def test_the_very_first_call_deletes_it(any_project):
    any_project.write({"video.mp4": VIDEO})
    (any_project.root / "video.mp4").chmod(0o751)
    os.utime(any_project.root / "video.mp4", (10**9, 10**9))
    Claude(any_project).shell("rm video.mp4")

    any_project.undo()

    assert (any_project.root / "video.mp4").read_bytes() == VIDEO
    assert (any_project.root / "video.mp4").stat().st_mode & 0o777 == 0o751
    assert (any_project.root / "video.mp4").stat().st_mtime == 10**9
    any_project.redo()
    assert any_project.files() == {}


@pytest.mark.parametrize(
    "command",
    [
        "mv video.mp4 film.mp4",
        "cp video.mp4 film.mp4",
        "echo x > video.mp4",
        "cat video.mp4 >> a",
        "chmod 600 video.mp4",
        "sh -c 'eval $0' 'head -c 500000 /dev/urandom > video.mp4'",
    ],
)
@pytest.mark.slow
def test_what_a_call_did_to_it_is_undone_and_redone(project, command):
    project.snapshot({"video.mp4": VIDEO, "a": "text\n"})
    before, claude = picture(project.root), Claude(project)
    claude.shell(command)
    after = picture(project.root)

    project.undo()
    assert picture(project.root) == before
    project.redo()
    assert picture(project.root) == after
    assert len(claude.calls()) == 1


def test_it_is_a_gap_until_it_is_read_and_then_part_of_the_call(project):
    project.snapshot({"video.mp4": VIDEO})
    with project.call("./encode") as call:
        project.write({"video.mp4": OTHER})
    later = project.edit({"a": "1"})
    assert entry(project, "video.mp4").reason is Reason.UNREAD

    read_backlog(project)

    assert ids(project)[1:] == [call.id, later]
    assert saved(project, call.id, "video.mp4") == saved(project, later, "video.mp4") == OTHER
    (change,) = project.json("show", call.id)["changes"]
    assert (change["path"], change["change"]) == ("video.mp4", "modified")


def test_its_two_names_are_one_file_again(project):
    project.write({"video.mp4": VIDEO})
    os.link(project.root / "video.mp4", project.root / "same.mp4")
    Claude(project).shell("echo more >> video.mp4")

    project.undo()

    assert (project.root / "same.mp4").read_bytes() == VIDEO
    assert (project.root / "same.mp4").samefile(project.root / "video.mp4")


def test_touching_it_is_no_change(project):
    first = project.snapshot({"video.mp4": VIDEO})
    Claude(project).shell("touch -d yesterday video.mp4")

    assert project.snapshot() == first and ids(project) == [first]
    assert_sound(project)


@pytest.mark.slow
def test_a_call_that_touches_it_and_changes_git_stays_on_the_timeline(project):
    git(project.root, "init")
    git(project.root, "commit", "--allow-empty", "-m", "first")
    project.snapshot({"video.mp4": VIDEO})
    claude = Claude(project)
    claude.shell("touch -d yesterday video.mp4; git branch feature")

    assert project.snapshot() == claude.calls()[0]["id"]


@pytest.mark.slow
def test_it_is_still_read_after_the_ledger_is_made_again(project):
    with project.call("./download"):
        project.write({"video.mp4": VIDEO})
    settle(project)
    ledger = project.ctx.workspace.sql.path
    project.ctx.close()
    for file in ledger.parent.glob(f"{ledger.name}*"):
        file.unlink()

    with Project(project.root) as again:
        again.tm("doctor", "--repair", status=None)
        assert saved(again, again.snapshot(), "video.mp4") == VIDEO


@pytest.mark.slow
def test_the_guard_does_not_ask_about_what_the_hook_goes_on_to_save(project):
    project.configure('guard = "ask"\nquota_mb = 4')
    project.write({"video.mp4": VIDEO, "too-much.mp4": noise(0, 5 * MB)})
    claude = Claude(project)

    claude.shell("rm video.mp4")
    assert "permissionDecision" not in str(claude.replies)
    claude.begin_shell("rm too-much.mp4")
    assert claude.replies[-1]["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_a_file_that_is_deleted_while_it_is_read_is_still_saved(project, monkeypatch):
    project.write({"video.mp4": VIDEO})
    os.utime(project.root / "video.mp4", (10**9, 10**9))
    call = project.begin("rm video.mp4", named=["video.mp4"])

    with meanwhile(monkeypatch, lambda: (project.write({"video.mp4": None}), project.end(call))):
        read_backlog(project)

    project.undo()
    assert (project.root / "video.mp4").stat().st_mtime == 10**9
    assert (project.root / "video.mp4").read_bytes() == VIDEO


@pytest.mark.slow
def test_an_undo_waits_for_the_reader_of_a_deleted_file(project, monkeypatch):
    project.write({"video.mp4": VIDEO})
    call, undone = project.begin("rm video.mp4", named=["video.mp4"]), []

    def delete_and_undo():
        project.write({"video.mp4": None})
        project.end(call)
        undone.append(threads.submit(project.undo))
        wait(undone, timeout=0.1)

    with ThreadPoolExecutor() as threads, meanwhile(monkeypatch, delete_and_undo):
        read_backlog(project)

    assert undone[0].result()["gaps"] == []
    assert (project.root / "video.mp4").read_bytes() == VIDEO


@pytest.mark.parametrize("named", [False, True])
def test_a_file_that_is_overwritten_while_it_is_read_stays_a_gap(project, monkeypatch, named):
    project.edit({"a": "1"})
    with project.call("./encode") as call:
        project.write({"video.mp4": VIDEO})

    with meanwhile(monkeypatch, lambda: project.write({"video.mp4": OTHER + b"longer"})):
        read_backlog(project, named=named)

    assert entry(project, "video.mp4").reason is Reason.UNREAD
    assert saved(project, project.snapshot(), "video.mp4") == OTHER + b"longer"
    assert entry(project, "video.mp4", call.id).reason is Reason.UNREAD


def test_a_named_file_that_grows_while_it_is_read_is_saved_as_far_as_it_went(project, monkeypatch):
    with project.call("./record"):
        project.write({"take.wav": VIDEO})

    with (
        open(project.root / "take.wav", "ab", buffering=0) as file,
        meanwhile(monkeypatch, lambda: file.write(b"more")),
    ):
        read_backlog(project, named=True)

    assert saved(project, ids(project)[-1], "take.wav") == VIDEO


@pytest.mark.slow
def test_a_change_that_keeps_its_size_and_time_is_never_overwritten_unsaved(project):
    first = project.snapshot({"video.mp4": VIDEO})
    status = (project.root / "video.mp4").stat()
    project.write({"video.mp4": OTHER})
    os.utime(project.root / "video.mp4", ns=(status.st_atime_ns, status.st_mtime_ns))

    project.restore(first)
    assert (project.root / "video.mp4").read_bytes() == VIDEO
    project.redo()
    assert (project.root / "video.mp4").read_bytes() == OTHER


@pytest.mark.slow
def test_an_outside_change_that_was_never_read_is_a_conflict_and_no_gap(project):
    project.snapshot({"video.mp4": VIDEO})
    with project.call("./encode") as call:
        project.write({"video.mp4": OTHER})
    project.snapshot()
    project.write({"video.mp4": noise(3, 900_000)})

    project.undo(call.id, force=True)

    assert (project.root / "video.mp4").read_bytes() == VIDEO


def test_a_file_that_was_stored_whole_does_not_look_changed(project, monkeypatch):
    limits.lower(monkeypatch, whole=2 * MB)
    first = project.snapshot({"video.mp4": VIDEO})
    limits.lower(monkeypatch)
    claude = Claude(project)

    claude.shell("touch video.mp4")
    assert project.snapshot() == first and not is_chunked(entry(project, "video.mp4").oid)
    claude.shell("rm video.mp4")
    assert project.undo()["conflicts"] == []
    assert (project.root / "video.mp4").read_bytes() == VIDEO


def rows(file):
    with contextlib.closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return connection.execute("SELECT count(*) FROM t").fetchone()[0]


@pytest.fixture
def live_database(project):
    with contextlib.closing(sqlite3.connect(project.root / "app.db", isolation_level=None)) as app:
        app.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE t (x)")
        app.execute("INSERT INTO t VALUES (randomblob(900000))")
        app.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        app.execute("INSERT INTO t VALUES (2)")
        yield app


def copy_of(project, snapshot, folder):
    project.tm("restore", snapshot, "--to", str(folder), "--yes")
    return folder / "app.db"


@pytest.mark.slow
def test_a_write_to_the_log_alone_needs_no_second_reading(project, live_database, tmp_path):
    first = project.snapshot()
    with project.call("./app") as call:
        live_database.execute("INSERT INTO t VALUES (3)")

    assert backlog.unread(project.ctx.workspace) == []
    assert rows(copy_of(project, first, tmp_path / "first")) == 2
    assert rows(copy_of(project, call.id, tmp_path / "second")) == 3


def test_a_database_is_one_unit_while_it_is_written(project, live_database, tmp_path, monkeypatch):
    with meanwhile(monkeypatch, lambda: live_database.execute("INSERT INTO t VALUES (3)")):
        snapshot = project.snapshot(label="live")

    assert rows(copy_of(project, snapshot, tmp_path / "copy")) == 3
    with project.call("./app"):
        live_database.execute("INSERT INTO t VALUES (4)")
    assert backlog.unread(project.ctx.workspace) == []


@pytest.mark.slow
def test_a_write_that_was_seen_after_the_reading_is_not_lost(
    project, live_database, tmp_path, monkeypatch
):
    monkeypatch.setattr(scan, "is_fresh", lambda *_: False)  # Or every look reads it again.
    with project.call("./app"):
        live_database.execute("INSERT INTO t VALUES (3)")
    handle = project.pool.handle(project.root)

    def write_first():
        with project.call("./app"):
            live_database.execute("INSERT INTO t VALUES (5)")
        return handle.use()

    live_database.execute("INSERT INTO t VALUES (4)")
    Reader(handle.workspace, write_first).save(backlog.unread(handle.workspace), 0)

    assert rows(copy_of(project, project.snapshot(), tmp_path / "copy")) == 5


def test_a_database_whose_log_starts_again_meanwhile_is_not_saved_torn(
    project, live_database, monkeypatch
):
    script = "PRAGMA wal_checkpoint(TRUNCATE); INSERT INTO t VALUES (3)"
    with meanwhile(monkeypatch, lambda: live_database.executescript(script)):
        project.snapshot()

    assert {entry(project, name).reason for name in ("app.db", "app.db-wal")} == {Reason.UNREAD}


@pytest.mark.parametrize(("name", "most"), [("app.log", 0), ("app.bin", 6)])
@pytest.mark.slow
def test_ignored_output_that_every_command_rewrites_is_read_only_so_often(project, name, most):
    project.snapshot({".gitignore": f"{name}\n"})
    claude = Claude(project)
    for number in range(10):
        with claude.running("./build"):
            project.write({name: noise(number, 150_000)})

    assert sum(entry(project, name, one).is_content for one in ids(project)[1:]) == most


def test_the_background_reads_an_ignored_file_once_a_minute(project):
    project.snapshot({".gitignore": "*.bin\n", "ignored.bin": VIDEO, "video.mp4": VIDEO})
    with project.call("./build"):
        project.write({"ignored.bin": OTHER, "video.mp4": OTHER})

    assert [one.path for one in backlog.due(project.ctx.workspace)] == [b"video.mp4"]


@pytest.mark.slow
def test_what_does_not_fit_is_a_gap_and_is_not_read_again(project):
    project.configure("quota_mb = 2")
    snapshot = project.snapshot({"video.mp4": noise(0, 3 * MB), "a": "1"})

    assert entry(project, "video.mp4").reason is Reason.QUOTA
    assert saved(project, snapshot, "a") == b"1" and used(project) < 2 * MB
    assert project.snapshot() == snapshot
    assert "video.mp4" in " ".join(project.json("status")["warnings"])
    project.configure("quota_mb = 20")
    assert saved(project, project.snapshot(), "video.mp4") == noise(0, 3 * MB)


@pytest.mark.slow
def test_ignored_data_leaves_room_for_other_large_files(project):
    project.configure("quota_mb = 8")
    data = {f"data/{number}": noise(number) for number in range(8)}
    project.snapshot({".gitignore": "data/\n", **data})

    reasons = [entry(project, name).reason for name in data]
    assert set(reasons) == {None, Reason.IGNORED_LIMIT}
    assert saved(project, project.snapshot({"video.mp4": VIDEO}), "video.mp4") == VIDEO


@pytest.mark.slow
def test_old_versions_are_evicted_and_the_source_history_stays(project):
    made = [project.snapshot({"video.mp4": noise(n), "a": str(n)}) for n in range(4)]
    project.configure("quota_mb = 3")

    prune(project)

    assert used(project) < 3 * MB
    assert [saved(project, one, "a") for one in made] == [b"0", b"1", b"2", b"3"]
    assert entry(project, "video.mp4", made[0]).reason is Reason.EVICTED
    assert saved(project, made[-1], "video.mp4") == noise(3)
    assert_sound(project)


@pytest.mark.slow
def test_chunks_that_were_pruned_during_the_reading_are_not_counted_on(project, monkeypatch):
    project.snapshot({"video.mp4": VIDEO})
    project.snapshot({"video.mp4": None})
    with project.call("./download"):
        project.write({"again.mp4": VIDEO})
    project.configure("keep_last = 1\nretention_days = 0")
    handle = project.pool.handle(project.root)

    def prune_first():
        prune(project)
        return handle.use()

    Reader(handle.workspace, prune_first).save(backlog.unread(handle.workspace), 0)

    assert entry(project, "again.mp4").reason is Reason.UNREAD
    assert saved(project, project.snapshot(), "again.mp4") == VIDEO
    assert plans.restore(project.ctx, "last")["conflicts"] == []
