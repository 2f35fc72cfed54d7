"""Failure output in the margins that CI, task runners and mail put around it."""

from itertools import cycle

import pytest

from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.store.finding.failures import parse
from agent_time_machine.store.shell.summaries import output_verdict
from tests.store.finding.broken_projects import OUTPUTS, PROJECTS

OTHER_JOB = ["Error: no cache, so starting afresh", "", "  12 passing (3ms)", "Done in 2s"]


def margin(own, other=None):
    """With `other`, a line of another job comes before each of this one's."""

    def put(lines):
        for number, (line, noise) in enumerate(zip(lines, cycle(OTHER_JOB))):
            if other:
                yield from (other.format(number % 60) + noise for _ in range(2))
            yield own.format(number % 60) + line

    return put


def gitlab(lines):
    """It may cut a line anywhere, and marks the rest with a plus."""
    yield "2031-01-02T03:04:05.678901Z 00O section_start:1925089445:step_script\r\x1b[0K"
    for line in lines:
        cut = 0 if "\x1b" in line else len(line) // 2
        yield f"2031-01-02T03:04:05.678901Z 01O {line[:cut]}"
        yield f"2031-01-02T03:04:05.678902Z 01O+{line[cut:]}"
    yield "2031-01-02T03:04:06.000000Z 00O ERROR: Job failed: exit code 1"


def mail(lines):
    return ["It fails here too.", "", "On Monday, CI wrote:", *(f"> {x}".rstrip() for x in lines)]


def gh(lines):
    stamp = "\t2031-01-02T03:04:{:02}.6789012Z "
    put = margin(f"test (3.12, ubuntu)\tRun tests{stamp}", f"docs\tUNKNOWN STEP{stamp}")
    return [line.replace("\x1b", "^[").replace("\t2031", "\t\ufeff2031") for line in put(lines)]


turbo = margin("@shop/web:test:unit: ", "docs:build: ")
compose = margin("\x1b[36mtests-1  | \x1b[0m", "db       | ")
WAYS = {
    "gh": [gh],
    "gh, from a terminal": [margin("test    Run tests       2031-01-02T03:04:{:02}.6789012Z ")],
    "gitlab": [gitlab],
    "jenkins": [margin("[2031-01-02T03:04:{:02}.678Z] ")],
    "jenkins's page": [margin("[Unit tests] 03:04:{:02}  ", "[Docs] 03:04:{:02}  ")],
    "a clock": [margin("03:04:{:02}.678 ")],
    "turbo": [turbo],
    "pnpm": [margin("apps/web test: ", "apps/docs build: ")],
    "compose": [compose],
    "docker build": [margin("#12 3.{:03} ", "#9 0.{:03} ")],
    "mail": [mail],
    "a reply": [mail, margin(">")],
    "turbo in gh in a mail": [turbo, gh, mail],
    "compose in gitlab in a reply": [compose, gitlab, mail, mail],
}


def pasted(name, way=None):
    lines = (OUTPUTS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    for put in WAYS.get(way, ()):
        lines = list(put(lines))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", PROJECTS)
def test_every_margin_leaves_the_same_failure(name):
    clean = parse(pasted(name))

    assert [way for way in WAYS if parse(pasted(name, way)) != clean] == []


@pytest.mark.parametrize("name", ["pytest", "node-test", "tsc"])
def test_recover_gives_the_same_answer(project, name):
    project.snapshot(PROJECTS[name].files)
    fault = project.edit(PROJECTS[name].fault)

    clean, nested = (
        recover(project.ctx, pasted(name, way)) for way in (None, "turbo in gh in a mail")
    )

    assert clean["suspects"][0]["id"] == fault
    assert nested | {"plan": None} == clean | {"plan": None}


def test_jobs_that_fail_alike_count_once_and_others_are_added():
    failed = {"3.12": "a", "3.13": "a", "3.14": "b"}
    log = "".join(
        f"[{job}] FAILED t.py::test_{test} - KeyError\n[{job}] 1 failed in 0.1s\n"
        for job, test in failed.items()
    )

    assert [case.name for case in parse(log).cases] == ["test_a", "test_b"]


@pytest.mark.parametrize("way", ["gh, from a terminal", "jenkins", "mail"])
def test_a_failure_is_told_within_a_margin(way):
    assert output_verdict(pasted("go", way)) == "failed"


@pytest.mark.parametrize(
    "line", [">       assert rate == 2", "[db] connected", "[ERROR] a\n[ERROR] b"]
)
def test_a_programs_own_line_is_no_margin(line):
    (case,) = parse(f"--- FAIL: TestRate\n{line}\n    rate_test.go:7: got 3\n").cases

    assert (case.name, case.error) == ("TestRate", "rate_test.go:7: got 3")
    assert line.splitlines()[0] in case.said


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ("error: |-\n    No rate:\n\n    de\n  code: 'X'", "Error: No rate: de"),
        ("error: >-\n    no rate\n  name: 'RangeError'", "RangeError: no rate"),
        ("error: 'x is not defined'\n  name: 'ReferenceError'", "ReferenceError: x is not defined"),
    ],
)
def test_the_error_in_tap_is_its_message(fields, error):
    assert parse(f"not ok 1 - rate\n  ---\n  {fields}\n  ...\n").error == error
