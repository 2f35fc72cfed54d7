"""In a large tree with no exact watcher, the hook after a command answers before the scan."""

import threading
from contextlib import contextmanager

import pytest

from agent_time_machine.server.recorder.background import Background
from agent_time_machine.store.recording import tracker
from agent_time_machine.store.scanning.polling import Poller
from tests.server.events.dialects import Claude, bash
from tests.store.upkeep.stores import holds

FILES = {"a.py": "a = 1\n", "b.py": "b = 1\n", "mine.py": "mine = 1\n", "gen.sh": "echo 2 > b.py\n"}


@pytest.fixture
def claude(project, monkeypatch):
    monkeypatch.setattr(tracker, "_MANY_ENTRIES", 1)
    monkeypatch.setattr(project.pool, "_start_background", Background)
    monkeypatch.setattr(Background, "_run", lambda self: None)  # No scans but the hooks' own.
    project.snapshot(FILES)
    session = Claude(project)
    session.prompt("change b")
    return session


@contextmanager
def answered_but_not_scanned(claude, command):
    call = claude.begin_shell(command)
    done = bash(command, claude.cwd)
    may_scan, take = threading.Event(), Poller.take

    def held_back(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        may_scan.wait()
        return take(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Poller, "take", held_back)
        try:
            assert claude.end(call, done.returncode, done.stdout) == {}
            yield
        finally:
            may_scan.set()


def test_the_next_call_waits_for_the_scan_and_each_gets_its_own_change(claude, project):
    with answered_but_not_scanned(claude, "sh gen.sh; exit 3"):
        pass
    claude.write("b.py", "b = 3\n")

    script, edit = claude.calls()
    assert (script["exit_status"], script["uncertain"]) == (3, False)
    project.undo(edit["id"])
    assert project.files()["b.py"] == "2\n"
    project.undo(script["id"])
    assert project.files() == FILES


def test_what_is_saved_after_the_answer_is_not_the_calls(claude, project):
    with answered_but_not_scanned(claude, "sh gen.sh"):
        project.write({"mine.py": "mine = 2\n"})

    plan = project.undo()

    assert project.files() == FILES | {"mine.py": "mine = 2\n"}
    assert "mine.py" in " ".join(plan["warnings"])


def test_a_named_file_is_read_before_the_answer_and_the_call_goes_back_whole(claude, project):
    with answered_but_not_scanned(claude, "echo 'a = 2' > a.py; sh gen.sh"):
        project.write({"a.py": "a = 2\n\n\nlater = 1\n"})

    project.undo()

    assert project.files() == FILES | {"a.py": "a = 1\n\n\nlater = 1\n"}


def test_what_a_command_made_of_a_credential_is_still_sealed(claude, project):
    project.snapshot({".env": "TOKEN=k9Vq2xLm8ZpR4tYw7NcB\n"})

    with answered_but_not_scanned(claude, "base64 .env > copy.txt"):
        pass

    project.snapshot()
    assert not holds(project, project.files()["copy.txt"])


def test_a_command_that_runs_git_is_recorded_before_the_answer(claude, project):
    claude.shell("git init -q && git add . && git commit -qm one")

    assert not project.ctx.workspace.runs.open()
    assert project.ctx.workspace.snapshots.latest().changes_git


def test_a_call_whose_only_change_is_in_doubt_does_not_send_undo_to_older_work(claude, project):
    claude.write("a.py", "a = 2\n")
    with answered_but_not_scanned(claude, "sh gen.sh"):
        project.write({"b.py": "2\nmine\n"})

    done = project.tm("undo", "--yes", status=None)

    assert done.returncode and "b.py" in done.stdout + done.stderr
    assert project.files() == FILES | {"a.py": "a = 2\n", "b.py": "2\nmine\n"}
