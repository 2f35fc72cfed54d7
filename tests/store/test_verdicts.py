import pytest

from agent_time_machine.server.actions.history.listing import list_snapshots
from agent_time_machine.store.history.activity import spans
from agent_time_machine.store.shell.verdicts import judge, read_command
from tests.server.events.dialects import Claude

BAD, GOOD = "1 failed, 2 passed in 0.1s\n", "3 passed in 0.1s\n"
CLEAN = "All checks passed!\n"


@pytest.mark.parametrize(
    ("command", "status", "output", "verdict"),
    [
        ("pytest", 0, "", "passed"),
        ("pytest", 1, GOOD, "failed"),
        ("cd a && uv run pytest && echo done", 0, "", "passed"),
        ("pytest", None, "", "unknown"),
        ("pytest", None, BAD, "failed"),
        ("pytest", None, GOOD, "passed"),
        ("pytest | tail -20", 0, BAD, "failed"),
        ("pytest | tail -20", 0, GOOD, "passed"),
        ("pytest | head -1", 0, "test session starts", "unknown"),
        ("set -euo pipefail; pytest | tail -1", 0, "", "passed"),
        ("bash -o pipefail -c 'pytest | tail -1'", 0, "", "passed"),
        ("pytest || true", 0, "", "unknown"),
        ("pytest > log; echo OK", 0, "OK\n", "unknown"),
        ("pytest a; pytest b", 0, BAD + GOOD, "failed"),
        ("pytest | grep FAILED", 1, "", "unknown"),
        ("pytest &", 0, "", "unknown"),
        ("! pytest", 0, "", "unknown"),
        ("echo $(pytest)", 0, "", "unknown"),
        ("which pytest", 0, "", "unknown"),
        ("pytest --version", 0, "pytest 8.0", "unknown"),
        ("python -m pytest --collect-only", 0, "3 tests collected in 0.1s", "unknown"),
        ("echo pytest", 0, "pytest", "unknown"),
        ("grep pytest x", 0, GOOD, "unknown"),
        ("npm run lint", 0, "", "passed"),
        ("ruff check | tail", 0, "Found 2 errors.", "failed"),
        ("rspec | tail", 0, "3 examples, 1 failure", "failed"),
        ("pytest | tail", 0, f"!!! KeyboardInterrupt !!!\n{GOOD}", "failed"),
        ("ruff check && pytest | tail", 0, f"{CLEAN}python3: No module named pytest", "failed"),
        ("ruff check && pytest x | tail", 0, f"{CLEAN}== no tests ran in 0.1s ==", "failed"),
        ("ruff check . && pytest 2>&1 | head -3", 0, f"{CLEAN}collected 3 items", "unknown"),
        ("ruff check .; pytest -q >/dev/null; echo done", 0, f"{CLEAN}done", "unknown"),
        ("ruff check . && pytest | tail -5", 0, CLEAN + GOOD, "passed"),
        ("ruff check . && pytest", None, CLEAN, "unknown"),
        ("ruff check . && npm test | tail", 0, CLEAN, "unknown"),
        ("eslint . >/dev/null; pytest", 0, GOOD, "unknown"),
        ("pytest a >/dev/null; pytest b", 0, GOOD, "unknown"),
        ("pytest a; pytest b", 0, GOOD + GOOD, "passed"),
        ("pytest | grep passed", 0, GOOD, "passed"),
        ("make test | tail", 0, GOOD, "passed"),
        ("make test | head", 0, GOOD, "unknown"),
        ("go test ./... | tail -1", 0, "ok  \tx/y\t0.1s", "unknown"),
        ("go test ./... | tee log", 0, "ok  \tx/y\t0.1s", "passed"),
        ("cargo test | head", 0, "test result: ok. 3 passed; 0 failed", "unknown"),
        ("mocha | grep passing", 0, "  3 passing (1s)", "unknown"),
        ("npm test | tail -2", 0, "Tests: 3 passed, 3 total\nTime: 1s", "unknown"),
        ("npm test | tail", 0, "Test Suites: 1 passed, 1 total\nTests: 3 passed", "passed"),
        ("python app.py", 0, "", "passed"),
        ("git commit -m 'mend 2 failed tests'", 0, "[main 1] mend 2 failed tests", "unknown"),
    ],
)
def test_the_verdict(command, status, output, verdict):
    assert judge(read_command(command), status, output) == verdict


def failures(project):
    return sum(span.failures for span in spans(project.ctx.workspace, 10, 20))


def test_the_hook_stores_it_though_the_output_is_not_kept(project):
    project.write({".env": "A=1\n", "pytest": f"#!/bin/sh\necho '{BAD}'\nexit 1\n"})
    (project.root / "pytest").chmod(0o755)

    Claude(project).shell("cat .env; ./pytest | tail -20")

    (run,) = list_snapshots(project.ctx)["runs"]
    assert (run["exit_status"], run["verdict"], run["is_check"]) == (0, "failed", True)
    assert project.ctx.workspace.runs.get(run["id"]).output == ""
    assert failures(project) == 1


def test_a_call_that_was_stored_without_one_is_judged_as_it_is_read(project):
    project.snapshot({"a": ""})
    with project.call("pytest | tee log", output=BAD):
        project.write({"log": BAD})
    with project.call("pytest | tail", output=BAD):
        pass

    listed = list_snapshots(project.ctx)

    assert [run.call.verdict for run in project.ctx.workspace.runs.where()] == [None, None]
    assert [listed[kind][0]["verdict"] for kind in ("runs", "snapshots")] == ["failed", "failed"]
    assert failures(project) == 1
