import pytest

from agent_time_machine.store.changes import Action, Blobs, Lineage, OnConflict, Step, carry, delta
from tests.store.changes.story import BAD_TAX, FEE, SHIP, TAX, Story, module

LINES = "".join(f"line {n}\n" for n in range(12))


def broken_tax(*others):
    story = Story({"a.py": module(TAX, *others)})
    return story, story.step({"a.py": module(BAD_TAX, *others)})


def test_a_function_that_changed_places_with_its_look_alike():
    story = Story({"a.py": module(TAX, FEE.replace("net * rate", "net / rate"))})
    call = story.step({"a.py": module(BAD_TAX, FEE.replace("net * rate", "net / rate"))})
    story.step({"a.py": module(FEE.replace("net * rate", "net / rate"), BAD_TAX)})

    assert story.without(call) == {"a.py": module(FEE.replace("net * rate", "net / rate"), TAX)}


@pytest.mark.parametrize("order", [["ab"], ["a", "b"], ["b", "a"]], ids=str)
@pytest.mark.parametrize("whole", [False, True], ids=["function", "file"])
def test_a_move_in_one_step_or_two(order, whole):
    story, call = broken_tax(SHIP)
    moved = {"a": None, "b": module(BAD_TAX, SHIP)} if whole else {"a": SHIP, "b": BAD_TAX}
    for names in order:
        story.step({f"{name}.py": moved[name] for name in names})
        story.step({"notes": names})

    assert story.without(call) == story.files | {"b.py": moved["b"].replace(BAD_TAX, TAX)}


def test_a_look_alike_that_was_always_there_is_left():
    story = Story({"a.py": module(TAX, SHIP), "b.py": BAD_TAX})
    call = story.edit("a.py", TAX, BAD_TAX)
    deletion = story.step({"a.py": SHIP, "b.py": BAD_TAX + "# kept\n"})

    assert story.conflicts(call) == [("edited", "a.py", 1, deletion)]


def test_an_added_function_that_moved_and_changed_is_not_gone():
    story = Story({"a.py": FEE})
    call = story.step({"a.py": module(FEE, SHIP)})
    story.step({"a.py": FEE, "b.py": SHIP.replace("book", "order")})

    assert [kind for kind, *_ in story.conflicts(call)] == ["moved"]


def test_an_added_function_that_was_formatted_as_it_moved_is_not_gone():
    story = Story({"a.py": FEE})
    call = story.step({"a.py": module(FEE, SHIP)})
    story.step({"a.py": FEE, "b.py": SHIP.replace("(", "(\n        ")})

    assert [kind for kind, *_ in story.conflicts(call)] == ["moved"]


def test_an_import_that_was_undone_here_is_not_taken_from_another_file():
    line = "from collections import defaultdict\n"
    story = Story({"a.py": TAX, "b.py": SHIP})
    call = story.step({"a.py": line + TAX})
    story.undo(call)
    story.step({"b.py": line + SHIP})

    assert story.without(call) == story.files


def test_text_does_not_come_back_to_an_emptied_file_that_was_deleted():
    story = Story({"a": LINES})
    call, removal = story.step({"a": ""}), story.step({"a": None})

    assert story.conflicts(call) == [("deleted", "a", 1, removal)]


def test_a_look_alike_that_a_formatter_touched_has_not_arrived():
    story = Story({"a.py": module(TAX, SHIP), "b.py": BAD_TAX.replace("    ", "  ")})
    call = story.edit("a.py", TAX, BAD_TAX)
    deletion = story.step({"a.py": SHIP})
    story.step({"b.py": BAD_TAX})

    assert story.conflicts(call) == [("edited", "a.py", 1, deletion)]


def test_a_stash_and_its_pop_are_not_even_read():
    story, call = broken_tax(SHIP)
    story.step({"a.py": "other branch\n", "b.py": "too\n"})
    story.step({"a.py": module(BAD_TAX, SHIP), "b.py": None})
    story.reads.clear()

    assert len(story.carried(call).clean) == 1
    assert {story.contents[oid] for oid in story.reads} <= {
        module(text, SHIP).encode() for text in (TAX, BAD_TAX)
    }


def test_an_undo_makes_a_hunk_gone_and_a_redo_brings_it_back():
    story, call = broken_tax(SHIP)
    undo = story.undo(call)
    story.edit("a.py", "weigh", "measure")
    [gone] = story.carried(call).gone
    assert (gone.line, gone.patch.caused_by) == (3, undo)

    story.undo(undo)

    assert story.files == {"a.py": module(BAD_TAX, SHIP.replace("weigh", "measure"))}
    assert len(story.carried(call).clean) == 1


def test_hunks_keep_their_ids_and_can_go_one_at_a_time():
    story = Story({"a": LINES})
    call = story.step({"a": LINES.replace("line 2", "two").replace("line 9", "nine")})
    first, second = story.total(call)[0].hunks
    story.edit("a", "line 0\n", "top\nline 0\n")

    assert (second.path, second.line, second.removed, second.added) == (
        b"a",
        10,
        b"line 9\n",
        b"nine\n",
    )
    assert [(c.patch.ids, c.line) for c in story.carried(call).clean] == [
        ((first.id,), 4),
        ((second.id,), 11),
    ]
    story.undo(call, ids=[second.id])
    assert story.files == {"a": "top\n" + LINES.replace("line 2", "two")}
    assert story.without(call) == {"a": "top\n" + LINES}


def test_a_line_changed_and_changed_back_is_not_in_the_sum():
    story = Story({"a": LINES})
    turn = [story.edit("a", "line 2", "two"), story.edit("a", "line 9", "nine")]
    story.edit("a", "line 5", "five")
    turn.append(story.edit("a", "two", "line 2"))
    story.edit("a", "line 2", "mine")

    assert story.without(*turn) == {"a": LINES.replace("line 2", "mine").replace("line 5", "five")}


def test_work_between_the_calls_of_a_turn_can_be_in_the_way():
    story = Story({"a": LINES})
    first = story.edit("a", "line 2", "two")
    person = story.edit("a", "two", "mine")
    second = story.edit("a", "line 0\n", "top\nline 0\n")

    assert story.conflicts(first, second) == [("edited", "a", 4, person)]
    assert story.without(first, second, how=OnConflict.MINE) == {
        "a": LINES.replace("line 2", "mine")
    }


def test_a_turn_whose_file_was_renamed_between_its_calls():
    story = Story({"a": LINES})
    first = story.edit("a", "line 2", "two")
    story.step({"a": None, "b": story.files["a"]})
    second = story.edit("b", "line 9", "nine")

    assert story.without(first, second) == {"b": LINES}


def test_a_renamed_file_takes_its_later_edits_back_to_its_old_name():
    story = Story({"a": LINES})
    call = story.step({"a": None, "b": LINES})
    story.edit("b", "line 2", "two")

    assert story.without(call, under=[b"b"]) == {"a": LINES.replace("line 2", "two")}
    assert story.resolved(call).renamed == {b"a": b"b"}


def test_a_move_whose_file_was_deleted_since_waits_for_that_to_be_undone():
    story = Story({"b": LINES})
    move, removal = story.step({"b": None, "c": LINES}), story.step({"c": None})

    assert story.conflicts(move) == [("deleted", "c", 1, removal)]
    story.undo(removal)
    assert story.without(move) == {"b": LINES}


@pytest.mark.parametrize(
    ("later", "kinds", "left"),
    [
        ({"new.py": 'x = "a"\n'}, [], {"conf"}),
        ({"new.py": None}, [], {"conf"}),
        ({"new.py": "x = 'a'\ny = 1\n"}, ["edited"], {"conf", "new.py"}),
        ({"new.py": None, "conf": "x = 'a'\n"}, ["moved"], {"conf"}),
    ],
    ids=["formatted", "deleted", "added to", "moved over another"],
)
def test_a_file_that_the_call_made(later, kinds, left):
    story = Story({"conf": "old\n"})
    call = story.step({"new.py": "x = 'a'\n"})
    story.step(later)

    assert [kind for kind, *_ in story.conflicts(call)] == kinds
    assert story.without(call).keys() == left


def test_a_deleted_file_does_not_come_back_over_another():
    story = Story({"a": LINES})
    call, other = story.step({"a": None}), story.step({"a": "new\n"})

    assert story.conflicts(call) == [("occupied", "a", 1, other)]


def test_opaque_content_is_one_unit_and_is_never_read():
    blobs = Blobs({}.__getitem__, is_opaque=lambda oid: True)
    did = delta({b"key": b"1"}, {b"key": b"2"}, blobs)
    later = Lineage([Step("later", {b"key": (b"2", b"3")})], blobs)

    assert [hunk.action for hunk in did.hunks] == [Action.REPLACE]
    assert [c.patch.caused_by for c in carry(did.inverse(), later).conflicts] == ["later"]
