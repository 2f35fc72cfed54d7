"""Each case is the agent's text, the person's edit of it, and the text from before the agent."""

import re

import pytest
from hypothesis import strategies as st

from agent_time_machine.store.text.close_merge import merge_closely
from tests.sampling import for_all

MINE = b"\ndef mine():\n    return work()\n"


@pytest.mark.parametrize(
    ("agents", "edited", "original", "joined"),
    [
        (b"f(9, 1)\n", b"f(9, 2)\n", b"f(0, 1)\n", b"f(0, 2)\n"),
        (b"run()\n", b"check()\nlog()\nrun()\n", b"check()\nrun()\n", b"check()\nlog()\nrun()\n"),
        (b"", b"import json\n", b"x = 1\n", b"import json\nx = 1\n"),
        (b"a\n", b"a\nc", b"a\nb", b"a\nc\nb"),
        (b"a\r\nb\r\n", b"a\r\nc", b"a\r\nb\r\nd\r\n", b"a\r\nc\r\nd\r\n"),
    ],
    ids=["other words", "put back by hand", "one place", "no last newline", "CRLF"],
)
def test_what_is_joined(agents, edited, original, joined):
    assert merge_closely(agents, edited, original, override=False) == joined


@pytest.mark.parametrize(
    ("agents", "edited", "original", "overridden"),
    [
        (b"retry()\n", b"retry(5)\n", b"retry(3)\n", b"retry(3)\n"),
        (b"x = -\n", b"x = 5\n", b"x = 3-\n", b"x = 3-\n"),
        (b"y\n", b"timeout = 60\ny\n", b"timeout = 30\ny\n", b"timeout = 30\ny\n"),
        (b"  return 2\n", b"  return 3\n" + MINE, b"  return 1\n", b"  return 1\n" + MINE),
        (b"n = 2\n", b"n = sum(\n  a,\n)\n", b"n = 1\n", b"n = 1\n"),
        (b"# Shop\n\nMade on demand.\n", b"# Shop\n\nMade by hand.\n", b"# Shop\n", b"# Shop\n"),
        (b"Made on demand.\n\nEnd\n", b"Made by hand.\n\nEnd\n", b"End\n", b"End\n"),
    ],
)
def test_what_only_an_override_settles(agents, edited, original, overridden):
    assert merge_closely(agents, edited, original, override=False) is None
    assert merge_closely(agents, edited, original, override=True) == overridden


texts = st.lists(st.sampled_from([b"a", b"b", b"1", b"(", b" ", b"\n", b"\n\n"]), max_size=8).map(
    b"".join
)


@for_all(texts, texts, texts, st.booleans(), examples=400)
def test_no_word_is_made_that_neither_side_has(base, ours, theirs, override):
    merged = merge_closely(base, ours, theirs, override=override)

    assert merged is not None or not override
    assert {*re.findall(rb"\w+", merged or b"")} <= {*re.findall(rb"\w+", ours + b" " + theirs)}
