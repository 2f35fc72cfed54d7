"""Each test has a fault, and a later edit that would rank above it but for one kind of evidence."""

import pytest

from agent_time_machine.server.actions.finding.recovering import recover

LABELS = """\
import os
from html import escape


class Labels:
    def __init__(self, names):
        self.names = names

    def __contains__(self, name):
        return name in self.names

    def line(self, text, width=8):
        if not isinstance(text, str):
            raise TypeError("no text")
        text = text.replace("\\t", " ")  # Tabulators would break the columns.
        return text[:width]

    def page(self, text):
        size = 80
        return escape(self.line(text))[:size] + os.linesep
"""
TESTS = """\
from labels import Labels


def test_plain():
    assert Labels([]).page("a") == "a\\n"


def test_tabulators():
    assert Labels([]).page("a\\tb") == "a b\\n"


def test_lookup():
    assert "a" in Labels(["a"]) and Labels([]).page("")
"""
NOISE = ("size = 80", "size = 79")


def replace(project, old, new):
    text = project.files()["labels.py"]
    assert old in text
    return project.edit({"labels.py": text.replace(old, new)})


def suspects(project, fault, noise, test):
    project.snapshot({"labels.py": LABELS, "test_labels.py": TESTS})
    made = replace(project, *fault)
    replace(project, *noise)
    line = TESTS.splitlines().index(f"def {test}():") + 2
    output = (
        f"FAIL: {test} (test_labels)\n"
        f'Traceback (most recent call last):\n  File "test_labels.py", line {line}, in {test}\n'
        "    assert ...\nAssertionError\n"
    )
    first = recover(project.ctx, output)["suspects"][0]
    assert first["id"] == made
    return first["reasons"]


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (("from html import escape\n", ""), "escape"),
        (("text, width=8", "text"), "width"),
        (("        self.names = names\n", "        pass\n"), "names"),
        (("def __contains__", "def has"), "__contains__"),
    ],
)
def test_a_definition_that_is_gone_and_still_used_is_suspected(project, fault, name):
    reasons = suspects(project, fault, NOISE, "test_lookup")

    assert reasons[0] == f"it removes {name}, which is still used"


def test_a_variable_that_went_with_its_uses_is_not_missed(project):
    fault = (
        "size = 80\n        return escape(self.line(text))[:size]",
        "return escape(self.line(text))[:0]",
    )

    reasons = suspects(project, fault, ("import os\n", "import os\nimport re\n"), "test_plain")

    assert not any("still used" in reason for reason in reasons)


def test_the_parameters_of_a_function_that_went_are_not_missed(project):
    helper = "def pad(width, other):\n    return width + other\n"
    test = "from labels import pad\n\nassert pad(1, 2) == width\n"
    project.snapshot({"labels.py": helper, "test_labels.py": test})
    moved = project.edit({"labels.py": "pad = lambda *given: 0\n"})
    output = (
        'Traceback (most recent call last):\n  File "test_labels.py", line 3, in <module>\n'
        "    assert ...\nAssertionError\n"
    )

    first = recover(project.ctx, output)["suspects"][0]

    assert first["id"] == moved
    assert not any("still used" in reason for reason in first["reasons"])


def test_what_an_edit_took_away_is_compared_with_the_failing_test(project):
    (line,) = [line for line in LABELS.splitlines(keepends=True) if "Tabulators" in line]

    suspects(project, (line, ""), NOISE, "test_tabulators")


def test_an_error_that_is_no_longer_raised_fails_no_test_that_expects_none(project):
    noise = ('raise TypeError("no text")', "pass")

    suspects(project, ("text[:width]", "text[1:width]"), noise, "test_plain")
