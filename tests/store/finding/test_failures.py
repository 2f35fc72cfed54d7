import io
import textwrap

import pytest

from agent_time_machine.store.finding.failures import Frame, parse, read_log
from agent_time_machine.store.shell.summaries import output_verdict
from tests.store.finding.broken_projects import OUTPUTS, PROJECTS

NAMES = {
    "pytest": "TestCart.test_total",
    "unittest": "test_total",
    "junit-xml": "test_total",
    "junit": "addsAFifth",
    "go": "TestTotal",
    "cargo": "tests::adds_the_tax",
    **dict.fromkeys(("jest", "vitest", "mocha", "node-test", "node-spec"), "adds the tax"),
}


def output_of(name):
    return (OUTPUTS / f"{name}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_the_failing_test_is_named_once(name):
    assert parse(output_of(name)).tests == [NAMES[name]]


@pytest.mark.parametrize(
    ("name", "innermost", "error"),
    [
        ("python", ("/app/shop/tax.py", 2), "ZeroDivisionError"),
        ("pytest-collection", ("shop/cart.py", 1), "ImportError: cannot import"),
        ("node", ("/app/src/tax.js", 2), "ReferenceError: rate"),
        ("tsc", ("src/cart.ts", 3), "Expected 2 arguments"),
        ("cargo-build", ("src/lib.rs", 5), "cannot find function"),
        ("clang", ("src/main.c", 5), "too few arguments"),
    ],
)
def test_the_innermost_frame_comes_first(name, innermost, error):
    failure = parse(output_of(name))

    assert failure.cases[0].frames[0] == innermost
    assert error in failure.error


@pytest.mark.parametrize(
    ("line", "frame"),
    [
        ("    at Page (/my app/(shop)/page.tsx:3:9)", ("/my app/(shop)/page.tsx", 3)),
        ("    at async file:///C:/a%20b/x.mjs:7:1", ("/C:/a%20b/x.mjs", 7)),
        (r"C:\work\shop\税.py:12: in total", ("C:/work/shop/税.py", 12)),
        ("\tat app//shop.Tax$Rate.of(Tax.java:9)", ("shop/Tax.java", 9)),
        ("[ERROR] /w/src/Tax.java:[5,16] cannot find symbol", ("/w/src/Tax.java", 5)),
    ],
)
def test_a_frame_is_read_however_its_path_is_spelt(line, frame):
    assert parse(line).cases[0].frames == [Frame(*frame)]


def test_a_report_with_an_absurd_character_reference_is_still_read():
    report = f"<testcase name='a&lt;b'><failure message='&#{'9' * 5000};'>"

    assert parse(report).tests == ["a<b"]


def test_warnings_are_no_part_of_the_failure():
    output = (
        "warning: unused variable\n --> src/a.rs:1:1\nerror[E0308]: mismatched types\n"
        " --> src/b.rs:2:1\nsrc/c.c:3:1: warning: unused\n"
    )

    assert parse(output).cases[0].frames == [Frame("src/b.rs", 2)]


def test_source_that_pytest_quotes_is_not_taken_for_the_error():
    output = (
        "___ test_rate ___\n    try:\n>       rate()\n    except KeyError:\n"
        "E   ValueError: no rate\n"
    )

    assert parse(output).error == "ValueError: no rate"


def test_of_chained_errors_in_pytest_the_last_is_given():
    output = (
        "___ test_rate ___\nE   KeyError: 'de'\n\ntax.py:3: KeyError\n\n"
        "During handling of the above exception, another exception occurred:\n\n"
        ">   assert rate == 2\nE   assert 1 == 2\n\ntest_tax.py:9: AssertionError\n"
    )

    assert parse(output).error == "assert 1 == 2"


@pytest.mark.parametrize("indent", ["", "    "])
@pytest.mark.parametrize(
    "error",
    [
        "packaging.version.InvalidVersion: Invalid version: '1..2'",
        "StopIteration",
        "socket.timeout: timed out",
        "load.<locals>.Empty",
        "DeprecationWarning: raised under -W error",
    ],
)
def test_a_python_exception_may_have_any_name(error, indent):
    traceback = 'Traceback (most recent call last):\n  File "a.py", line 2, in load\n    rate\n'
    last = textwrap.indent(f"{traceback}{error}\nnote: see the manual\n", indent)
    chained = f"{traceback}Missing: de\n\nDuring handling of the above exception:\n\n"

    for start in ("", chained, "ERROR: test_a (tests.A.test_a)\n"):
        assert parse(start + last).error == error


def test_source_is_no_exception_in_a_traceback_that_lost_its_indents():
    output = 'Traceback (most recent call last):\nFile "a.py", line 2\nrate\nNameError: rate\n'

    assert parse(output).error == "NameError: rate"


def test_a_crash_after_tests_that_passed_is_read():
    output = f"TAP version 13\n# first\nok 1 fine\n# second\n{output_of('node')}"

    (case,) = parse(output).cases

    assert (case.name, case.frames[0]) == ("second", ("/app/src/tax.js", 2))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_log_is_read_as_it_was_saved_and_a_huge_one_keeps_its_end(encoding):
    saved = (("." * 5000 + "\n") * 900 + output_of("unittest")).encode(encoding)

    assert parse(read_log(io.BytesIO(saved))).tests == ["test_total"]


@pytest.mark.parametrize("name", sorted(set(PROJECTS) - {"junit-xml"}))
def test_a_failure_is_told_from_its_output_alone(name):
    assert output_verdict(output_of(name)) == "failed"


def test_a_conftest_that_cannot_be_imported_is_a_failure_though_it_has_no_summary():
    output = "tests/conftest.py:1: in <module>\n    import shop\nE   ImportError: no cart\n"

    assert output_verdict(output) == "failed"


@pytest.mark.parametrize(
    "output",
    [
        "3 passed, 1 xfailed in 0.1s",
        "Traceback (most recent call last):\nERROR: logged\n\nRan 2 tests\n\nOK",
        "test result: ok. 4 passed; 0 failed; 0 ignored",
        "ok  \texample.com/shop\t0.1s",
        "not ok 2 - later # TODO\n# pass 1\n# fail 0",
    ],
)
def test_a_pass_is_told_too(output):
    assert output_verdict(output) == "passed"
    assert output_verdict("") == "unknown"
