"""Two edits look alike to a failing test, and only the older one's lines ran."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.store.model.timeline import Effect

FEES = """\
def fee(kind):
    if kind:
        return 1
    if kind is None:
        return 0
def charge(kind):
    return 10 // fee(kind)
"""
TEST = "from fees import charge\ndef test_charge():\n    assert charge(True) == 10\n"
CRASH = (
    "FAILED test_fees.py::test_charge - ZeroDivisionError\n"
    "fees.py:7: in charge\nE   ZeroDivisionError\n"
)
ASSERTION = "FAILED test_fees.py::test_charge - assert 5 == 10\n"
COUNTS = {1: 1, 2: 1, 3: 1, 4: 0, 5: 0, 6: 1, 7: 1}


def lcov(counts):
    lines = "".join(f"DA:{line},{count}\r\n" for line, count in counts.items())
    return f"\ufeffTN:\r\nSF:C:\\work\\fees.py\r\n{lines}end_of_record\r\n".encode()


def istanbul(counts):
    places = {line: {"start": {"line": line}} for line in counts}
    return json.dumps({"/app/fees.py": {"statementMap": places, "s": counts}}).encode()


def go(counts):
    blocks = (f"example.com/shop/fees.py:{at}.2,{at}.9 1 {n}\n" for at, n in counts.items())
    return f"mode: set\n{''.join(blocks)}".encode()


def coverage_py(counts, test="", others=()):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            "CREATE TABLE file (id, path); CREATE TABLE context (id, context);"
            "CREATE TABLE line_bits (file_id, context_id, numbits);"
            "CREATE TABLE arc (file_id, context_id, fromno, tono);"
            "INSERT INTO file VALUES (1, '/app/fees.py')"
        )
        for id, (name, lines) in enumerate([(test, filter(counts.get, counts)), *others]):
            bits = sum(1 << line for line in lines).to_bytes(2, "little")
            db.execute("INSERT INTO context VALUES (?, ?)", [id, name])
            db.execute("INSERT INTO line_bits VALUES (1, ?, ?)", [id, bits])
        db.commit()
        return db.serialize()


REPORTS = {
    "lcov.info": lcov,
    "coverage/coverage-final.json": istanbul,
    "cover.out": go,
    ".coverage": coverage_py,
}


@pytest.fixture
def fault(project):
    ignored = "\n".join(REPORTS)
    project.snapshot({"fees.py": FEES, "test_fees.py": TEST, ".gitignore": ignored})
    broken = FEES.replace("return 1\n", "return 0\n")
    id = project.edit({"fees.py": broken})
    project.edit({"fees.py": broken.replace("None:\n        return 0", "None:\n        return 2")})
    return id


def leave(project, name, data):
    (project.root / name).parent.mkdir(exist_ok=True)
    (project.root / name).write_bytes(data)


def told(project, output=CRASH):
    """Each suspect's id, with what the report says of it."""
    return [
        (each["id"], "".join(reason for reason in each["reasons"] if "coverage report" in reason))
        for each in recover(project.ctx, output)["suspects"]
        if each["path"] == "fees.py"
    ]


def is_ignored(project, output=CRASH):
    return [reason for _, reason in told(project, output)] == ["", ""]


@pytest.mark.parametrize("name", REPORTS)
def test_an_edit_whose_lines_never_ran_ranks_last(project, fault, name):
    leave(project, name, REPORTS[name](COUNTS))

    first, second = told(project)

    assert first == (fault, "")
    assert second[1] == "but by the coverage report its lines never ran"


def test_contexts_tell_what_the_failing_test_ran_from_what_others_did(project, fault):
    other = ("test_fees.py::test_none|run", [2, 4, 5])
    leave(project, ".coverage", coverage_py(COUNTS, "test_fees.py::test_charge|run", [other]))

    first, second = told(project, ASSERTION)

    assert first == (fault, "by the coverage report a failing test ran it")
    assert second[1] == "but by the coverage report only other tests ran it"


def test_without_a_frame_a_report_counts_only_if_the_failing_command_wrote_it(project, fault):
    leave(project, "lcov.info", lcov(COUNTS))
    assert is_ignored(project, ASSERTION)

    with project.call("pytest --cov", effect=Effect.CHECK, exit_status=1, output=ASSERTION):
        leave(project, "lcov.info", lcov(COUNTS))

    assert not is_ignored(project, ASSERTION)


def test_a_report_from_before_an_edit_is_ignored(project, fault):
    leave(project, "lcov.info", lcov(COUNTS))
    earlier = (project.root / "fees.py").stat().st_mtime - 5
    os.utime(project.root / "lcov.info", (earlier, earlier))

    assert is_ignored(project)


def test_a_report_of_other_tests_is_ignored(project, fault):
    leave(project, "lcov.info", lcov(COUNTS | {7: 0}))

    assert is_ignored(project)


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_that_was_cut_short_is_ignored(project, fault, name):
    whole = REPORTS[name](COUNTS)
    leave(project, name, whole[: len(whole) * 4 // 5 - 1])

    assert is_ignored(project)


def test_an_edit_that_keeps_its_function_from_being_entered_is_not_cleared(project):
    project.snapshot({"fees.py": FEES, "test_fees.py": TEST, ".gitignore": "lcov.info"})
    fault = project.edit({"fees.py": FEES.replace("fee(kind):\n    if", "fee():\n    if not")})
    leave(project, "lcov.info", lcov(COUNTS | {2: 0, 3: 0}))

    assert told(project) == [(fault, "")]
