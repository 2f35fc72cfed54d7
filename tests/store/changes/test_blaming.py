import pytest

from agent_time_machine.store.changes import Lineage, blame
from tests.store.changes.story import BAD_TAX, SHIP, TAX, Story, module

WHOLE = module(BAD_TAX, SHIP)
MINE = WHOLE.replace("weigh", "measure")
LATER = {
    "a formatter": [{"a.py": WHOLE.replace("    ", "  ").replace("net / rate", "(net/rate)")}],
    "a renamed name": [{"a.py": WHOLE.replace(" rate", " share")}],
    "another branch and back": [{"a.py": None}, {"a.py": WHOLE}],
    "undo, an edit, redo": [
        {"a.py": module(TAX, SHIP)},
        {"a.py": MINE.replace(BAD_TAX, TAX)},
        {"a.py": MINE},
    ],
    "a renamed file": [{"a.py": None, "b.py": WHOLE}],
    "a copy, then a deletion": [{"b.py": WHOLE}, {"a.py": None}],
    "a deletion, then a copy": [{"a.py": None}, {"b.py": WHOLE}],
    "a moved function": [{"a.py": SHIP, "b.py": BAD_TAX}],
    "a function moved in two steps": [{"b.py": BAD_TAX}, {"a.py": SHIP}],
}


@pytest.mark.parametrize("case", LATER)
def test_a_line_keeps_its_author_through(case):
    story = Story({"a.py": module(TAX, SHIP)})
    call = story.edit("a.py", TAX, BAD_TAX)
    for files in LATER[case]:
        story.step(files)

    assert story.authors(max(story.files))[:3] == ["s0", "s0", call]


def test_a_copy_is_written_by_whoever_made_it():
    story = Story({"a.py": TAX})
    copy = story.step({"b.py": TAX})

    assert story.authors("b.py") == [copy] * 3


def test_a_line_leads_to_the_hunk_that_wrote_it():
    story = Story({"a": "1\n2\n3\n"})
    call = story.step({"a": "one\n2\nthree\n"})
    story.step({"a": "zero\none\n2\nthree\n"})

    origin = blame(b"a", story.tree[b"a"], [4], Lineage(story.steps, story.blobs).reversed())[4]

    assert (origin.step, origin.line) == (call, 3)
    assert story.without(call, ids=[origin.hunk]) == {"a": "zero\none\n2\n3\n"}
