"""The real recorder process: when it records, and how it is replaced."""

import errno
import mmap
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from agent_time_machine.server.actions import doctor, plans, recording
from agent_time_machine.server.actions.status import status
from agent_time_machine.server.recorder import client as link
from agent_time_machine.server.recorder import connections, maintenance, starting, wire
from agent_time_machine.store.model.errors import StalePlan
from agent_time_machine.store.recording import survey
from tests.project import picture
from tests.store.stock_git import run_git
from tests.store.upkeep.stores import MB, assert_sound, holds, ids, noise, saved, used
from tests.waiting import eventually

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def pid(project):
    return status(project.ctx)["recorder"]["pid"]


@pytest.mark.parametrize("settings", ["", "watch = false"])
def test_a_change_is_recorded_with_nobody_asking(live_project, settings):
    project = live_project
    project.configure(settings)
    project.snapshot({"a": "1"})

    project.write({"new/deep/b": "2"})

    eventually(lambda: holds(project, "2"))
    assert project.ctx.workspace.snapshots.latest().cause == "outside"


@pytest.mark.slow
def test_a_dead_recorder_is_replaced_and_what_it_missed_is_found(live_project):
    project = live_project
    project.snapshot({"a": "1"})
    first = pid(project)
    assert starting.kill(project.home)

    assert saved(project, project.snapshot({"a": "2"}), "a") == b"2"
    assert pid(project) not in (None, first)


@pytest.mark.slow
def test_a_hung_recorder_is_named_and_then_replaced(live_project, monkeypatch):
    project = live_project
    project.snapshot({"a": "1"})
    first = pid(project)
    with project.pool.use(project.root):  # So that it is not stopped in the middle of a write.
        os.kill(first, signal.SIGSTOP)
    real_kill = starting.kill

    def kill(home):
        impatient.undo()  # The next recorder gets the usual time to answer.
        return real_kill(home)

    with monkeypatch.context() as impatient:
        impatient.setattr(connections, "_ANSWER_SECONDS", 1)
        impatient.setattr(starting, "kill", kill)

        eventually(lambda: project.ctx.recorder.condition() == "hung")
        assert saved(project, project.snapshot({"a": "2"}), "a") == b"2"
    assert pid(project) not in (None, first) and doctor.doctor(project.ctx)["ok"]


def test_a_newer_release_replaces_the_recorder_and_an_older_one_does_not(live_project, monkeypatch):
    project = live_project
    project.snapshot({"a": "1"})
    first = pid(project)

    with monkeypatch.context() as older:
        older.setattr(link, "VERSION", "0.0.1")
        assert saved(project, project.snapshot({"a": "2"}), "a") == b"2"
    assert pid(project) == first

    with monkeypatch.context() as newer:
        newer.setattr(link, "VERSION", "999.0")
        newer.setattr(project.ctx.recorder, "_retry_at", 0)
        assert saved(project, project.snapshot({"a": "3"}), "a") == b"3"
    assert pid(project) != first


def test_the_recorder_keeps_the_quota_with_no_command_to_prune(live_project):
    project = live_project
    project.configure("quota_mb = 8")
    project.snapshot()

    for number in range(12):
        project.write({"a": noise(number)})
        project.ctx.catch_up()

    eventually(lambda: holds(project, noise(11)) and used(project) <= 8 * MB)
    assert_sound(project)


def test_maintenance_applies_retention_and_finds_a_write_that_raised_no_event(any_project):
    project = any_project
    project.configure("keep_last = 1\nretention_days = 0")
    project.snapshot({"a": "0000"})
    with open(project.root / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        project.snapshot({"b": "1"})
        mapped[:] = b"1111"

        for task in maintenance.TASKS:
            task(project.pool.handle(project.root))

        (only,) = ids(project)
        assert saved(project, only, "a") == b"1111"


def test_a_write_that_raised_no_event_makes_a_plan_stale_and_is_saved(any_project):
    project = any_project
    first = project.snapshot({"a": "0000", "b": "0"})
    project.write({"a": "1111", "b": "1"})
    with open(project.root / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        plan = plans.restore(project.ctx, first)
        mapped[:] = b"2222"

        with pytest.raises(StalePlan):
            project.apply(plan)

        assert project.files() == {"a": "2222", "b": "1"}
        assert saved(project, ids(project)[-1], "a") == b"2222"


@on_linux
@pytest.mark.parametrize("any_project", ["watching"], indirect=True)
def test_an_overflowing_queue_loses_nothing_and_shows(any_project):
    project = any_project
    project.snapshot({"a": "", "b": "", "quiet/c": "1"})
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    for _ in range(queue // 2 + 1):
        os.utime(project.root / "a")
        os.utime(project.root / "b")

    assert saved(project, project.snapshot({"quiet/c": "2"}), "quiet/c") == b"2"
    assert any("overflowed" in warning for warning in status(project.ctx)["warnings"])
    assert saved(project, project.snapshot({"quiet/c": "3"}), "quiet/c") == b"3"


@on_linux
@pytest.mark.parametrize("any_project", ["watching"], indirect=True)
def test_exhausted_watches_fall_back_to_scanning_and_show(any_project, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    project = any_project
    project.snapshot({"old/a": "1"})
    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    project.snapshot({"new/b": "1"})

    last = project.snapshot({"old/a": "2", "new/b": "2"})

    assert saved(project, last, "old/a") == saved(project, last, "new/b") == b"2"
    assert any("max_user_watches" in warning for warning in status(project.ctx)["warnings"])


@pytest.mark.slow
def test_a_large_tree_is_read_beside_the_recorder_and_comes_back_whole(live_project):
    project = live_project
    project.write({f"{n // 100}/{n}": str(n % 50) for n in range(survey._LARGE)})
    whole = picture(project.root / "7")

    first = recording.snapshot(project.ctx, by_person=True)
    shutil.rmtree(project.root / "7")
    project.restore(first["id"])

    assert first["gaps"] == [] and picture(project.root / "7") == whole
    assert_sound(project)


def test_stock_git_sees_a_snapshot_soon_after_the_reply(live_project):
    project = live_project
    project.snapshot({"a": "1"})
    store = project.ctx.workspace.objects.path

    shown = f"refs/time-machine/{project.snapshot({'a': '2'})}:files/a"

    eventually(lambda: run_git(store, "show", shown).stdout == b"2", seconds=30)


def test_what_was_forgotten_before_git_got_it_does_not_come_back(project):
    project.snapshot({"a": "1"})
    handle = project.pool.handle(project.root)
    handle.tracker.writer.publishes_later = True
    project.snapshot({"secret": "forget me"})
    assert holds(project, "forget me")
    project.tm("forget", "secret", "--yes")

    handle.publish()

    assert not holds(project, "forget me")
    assert_sound(project)


def test_a_caller_that_stays_connected_holds_up_neither_git_nor_a_stop(live_project):
    project = live_project
    taken = [project.snapshot({"a": str(number)}) for number in range(30)]
    store = project.ctx.workspace.objects

    eventually(lambda: all(map(store.refs.is_loose, taken)))
    first = pid(project)
    assert project.json("stop") == {"stopped": True}
    assert saved(project, project.snapshot({"a": "again"}), "a") == b"again"
    assert pid(project) not in (None, first)


def test_setup_replaces_the_recorder_since_an_upgrade_may_keep_the_version(live_project):
    project = live_project
    project.snapshot({"a": "1"})
    first = pid(project)

    project.tm("setup", "claude-code", "--yes")

    assert saved(project, project.snapshot({"a": "2"}), "a") == b"2"
    assert pid(project) not in (None, first)


def test_an_answer_that_was_given_up_on_is_not_taken_for_the_next(live_project):
    project = live_project
    project.snapshot({"a": "1"})
    request = {"version": link.VERSION, "operation": "Describe", "arguments": {}}

    with project.ctx.recorder._connections.exchange(request | {"root": "/"}):
        pass

    assert saved(project, project.snapshot({"a": "2"}), "a") == b"2"


def test_the_recorder_runs_only_the_requests_that_it_knows(live_project):
    project = live_project
    project.snapshot({"a": "1"})
    request = {"version": link.VERSION, "operation": "plans.keep", "root": "/", "arguments": {}}

    with project.ctx.recorder._connections.exchange(request) as connection:
        error = wire.error_from(next(connection.replies()))

    assert error.message == "The recorder knows no request 'plans.keep'."


def test_a_folder_that_a_new_recorder_has_not_met_is_not_said_to_be_watched(live_project, tmp_path):
    project = live_project
    project.snapshot({"a": "1"})
    recording.stop(project.ctx)
    (tmp_path / "other").mkdir()
    recording.snapshot(project.ctx.of(tmp_path.resolve() / "other"), by_person=True)

    said = project.tm("status").stdout

    assert "recorded on request" in said and "this folder is not in use" in said
    assert "· recording" in project.tm().stdout
