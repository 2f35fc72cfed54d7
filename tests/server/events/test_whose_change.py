"""Builds, test runs, permission prompts and background jobs: what an undo takes and keeps."""

import re
import time

import pytest

from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.recording import taking, waits
from tests.server.events.dialects import Codex, Gemini, OpenCode2

START = {".git/HEAD": "", ".gitignore": "dev.db\n*.log\nout/\n", "a": "old", "notes": "old"}
SOURCES = {"src/one": "1", "src/two": "2", "src/deep/three": "3"}


@pytest.fixture
def edited(any_project, claude):
    """The agent has edited `a`."""
    any_project.snapshot(START | SOURCES | {"dev.db": "rows"})
    claude.prompt("improve a")
    claude.write("a", "new")
    return any_project


def holds(edited, *names):
    return [edited.files().get(name) for name in names]


def offer(plan):
    (warning,) = (each for each in plan["warnings"] if each.startswith("Kept"))
    return warning


@pytest.mark.parametrize(
    "command",
    [
        "npm run build",
        "rm -rf out && cargo build 2>&1 | tail",
        "pytest -k format",
        "make -j 4",
        "npx vite build",
        "tox -e py312,lint",
        "touch made",
    ],
)
def test_what_the_person_saves_meanwhile_is_kept_named_and_offered(edited, claude, command):
    with claude.running(command):
        edited.write({"notes": "mine"})

    warning = offer(edited.undo(scope="turn"))

    assert holds(edited, "a", "notes") == ["old", "mine"]
    assert command in warning and ": notes." in warning
    edited.undo(re.search(r"`tm undo (\w+)`", warning)[1])
    assert holds(edited, "notes") == ["old"]


def test_naming_a_file_that_is_in_doubt_takes_it_back(edited, claude):
    with claude.running("npm run build"):
        edited.write({"notes": "generated", "src/one": "mine"})

    edited.undo(claude.calls()[0]["id"], scope="turn", paths=["a", "notes"])

    assert holds(edited, "a", "notes", "src/one") == ["old", "old", "mine"]


@pytest.mark.parametrize("command", ["npm run build", "pytest -q"])
def test_what_a_run_makes_or_spoils_goes_back_and_its_logs_stay(edited, claude, command):
    before = edited.files()
    made = ("dev.db", "out/app.js", "uv.lock", "tests/__snapshots__/a.ambr", "dist/app.js")
    with claude.running(command):
        edited.write(dict.fromkeys([*made, "run.log"], ""))

    edited.undo(scope="turn")

    assert edited.files() == before | {"a": "old", "run.log": ""}


def test_a_test_run_that_emptied_a_database_is_the_newest_call(edited, claude):
    edited.write({"dev.db": "more rows"})
    with claude.running("pytest"):
        edited.write({"dev.db": ""})

    edited.undo()

    assert holds(edited, "a", "dev.db") == ["new", "more rows"]


def test_a_bare_undo_passes_over_a_test_run_and_names_what_changed_during_it(edited, claude):
    with claude.running("pytest"):
        edited.write({"run.log": "ran", "notes": "mine"})

    assert ": notes." in offer(edited.undo())
    assert holds(edited, "a", "notes", "run.log") == ["old", "mine", "ran"]


def test_a_prompt_whose_only_changes_are_in_doubt_names_them(edited, claude):
    claude.prompt("test it")
    with claude.running("pytest"):
        edited.write({"notes": None})

    with pytest.raises(BadInput, match="not certain who changed notes"):
        edited.undo(scope="turn")


@pytest.mark.parametrize(
    "command",
    [
        *("UPDATE_SNAPSHOTS=1 pytest", "export INSTA_UPDATE=always; cargo test", "tox -e format"),
        *("env REGEN_GOLDEN=true go test ./...", "nox -s lint,black", "npm run lint:fix"),
        *("jest -u", "ruff check --fix .", "ruff format", "./generate && npm run build"),
    ],
)
@pytest.mark.slow
def test_a_run_that_is_told_to_rewrite_files_owns_them(edited, claude, command):
    with claude.running(command):
        edited.write({"notes": "rewritten"})

    edited.undo(scope="turn")

    assert holds(edited, "a", "notes") == ["old", "old"]


@pytest.mark.parametrize("saved_as_a_part", [False, True])
def test_what_the_person_saves_at_a_permission_prompt_is_kept(
    edited, claude, monkeypatch, saved_as_a_part
):
    monkeypatch.setattr(waits, "_HOOK_DELAY_SECONDS", 0)
    call = claude.begin_shell("./generate")
    edited.write({"notes": "mine", "src/deep/three": None})
    if saved_as_a_part:
        with edited.pool.use(edited.root) as tracker:
            taking.take(tracker)
    time.sleep(0.03)  # Files are stamped by a coarser clock.
    allowed = time.time()
    time.sleep(0.03)
    edited.write({"src/one": "generated"})
    claude.timing["since"] = allowed + 1
    claude.send(claude.after(*call, 0, "") | {"duration_ms": 1000})

    assert "notes, src/deep/three" in offer(edited.undo())
    assert holds(edited, "notes", "src/deep/three", "src/one") == ["mine", None, "1"]


def test_a_folder_that_was_moved_after_a_permission_prompt_is_the_calls(edited, claude):
    time.sleep(0.03)
    call = claude.begin_shell("./rearrange")
    claude.timing["since"] = time.time() + 0.52
    time.sleep(0.05)
    (edited.root / "src").rename(edited.root / "lib")
    claude.send(claude.after(*call, 0, "") | {"duration_ms": 0})

    edited.undo()

    assert holds(edited, "src/deep/three", "lib/deep/three") == ["3", None]


def test_a_call_that_was_refused_owns_nothing(edited, claude):
    key, *_ = claude.begin_shell("./dangerous")
    edited.write({"notes": "mine"})
    claude.send(claude.event("PostToolBatch", tool_calls=[{"tool_use_id": key}]))

    assert ": notes." in offer(edited.undo(scope="turn"))
    assert holds(edited, "a", "notes") == ["old", "mine"]


@pytest.mark.parametrize("scope", ["call", "turn"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "rm -rf src"},
        {"command": "rm -rf src &"},
        {"command": "sleep 1; rm -rf src", "run_in_background": True},
    ],
)
@pytest.mark.slow
def test_a_removal_that_goes_on_after_its_call_comes_back_whole(edited, claude, arguments, scope):
    call = claude.begin("Bash", arguments)
    edited.write({"src/one": None})
    claude.end(call)
    edited.write({"src/two": None})
    claude.stop()
    edited.write({"src": None, "notes": "mine"})

    edited.undo(scope=scope)

    assert holds(edited, *SOURCES, "notes") == [*SOURCES.values(), "mine"]
    edited.write({"src/one": None})
    edited.snapshot()
    assert claude.timeline()[-1]["cause"] != "call"


def test_so_does_one_whose_end_was_never_reported(any_project):
    any_project.write(SOURCES)
    codex = Codex(any_project)
    codex.prompt("clean up")
    codex.begin_shell("rm -rf src")
    any_project.write({"src/one": None})
    codex.stop()
    any_project.write({"src": None})

    any_project.undo(scope="turn")

    assert any_project.files() == SOURCES


@pytest.mark.parametrize(
    ("dialect", "flag"), [(Gemini, "is_background"), (OpenCode2, "background")]
)
def test_a_background_job_owns_what_it_makes_and_an_edit_is_in_doubt(any_project, dialect, flag):
    any_project.write({"notes": "old"})
    agent = dialect(any_project)
    agent.prompt("export it")
    agent.end(agent.begin(agent.shell_tool, {"command": "./export", flag: True}))
    any_project.write({"report.csv": "", "notes": "mine"})
    agent.stop()
    any_project.write({"later": "mine"})

    warnings = " ".join(any_project.undo()["warnings"])

    assert any_project.files() == {"notes": "mine", "later": "mine"}
    assert ": notes." in warnings and ": later." in warnings


def test_a_server_in_the_background_owns_none_of_the_persons_work(edited, claude):
    claude.end(claude.begin("Bash", {"command": "npm run dev", "run_in_background": True}))
    edited.write({"new": "mine", "dev.db": "my rows"})

    edited.undo(scope="turn")

    assert holds(edited, "a", "new", "dev.db") == ["old", "mine", "my rows"]


def test_a_job_owns_nothing_once_its_end_is_told(edited, claude):
    call = claude.begin("Bash", {"command": "black .", "run_in_background": True})
    claude.end(call)
    edited.write({"src/one": "formatted"})
    told = f"<tool-use-id>{call[0]}</tool-use-id>\n<status>completed</status>"
    claude.prompt(f"<task-notification>\n{told}\n</task-notification>")
    edited.write({"notes": "mine"})

    assert edited.undo(scope="turn")["warnings"] == []
    assert holds(edited, "a", "src/one", "notes") == ["old", "1", "mine"]


def test_a_jobs_late_write_does_not_make_its_call_the_newest(edited, claude):
    claude.end(claude.begin_shell("(sleep 1; echo late > late) &"))
    claude.write("b", "b")
    edited.write({"late": "late"})

    edited.undo()
    assert holds(edited, "b", "late") == [None, "late"]
    edited.undo()
    assert holds(edited, "a", "late") == ["new", None]
