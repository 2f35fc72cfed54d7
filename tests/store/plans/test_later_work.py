"""An edit is taken back where it is now, whatever was done round it since."""

import pytest

from agent_time_machine.server.actions import plans

TAX = "def tax(net):\n    rate = lookup('vat', 2024)\n    return round(net*rate, {})\n"
TOTAL = "def total(items):\n    return sum(item.price for item in items)\n"


def formatted(text):
    return text.replace("'", '"').replace("*", " * ")


def moved_below(text):
    return TOTAL + "\n\n" + text.replace("\n\n" + TOTAL, "")


LATER = {
    "formatter": [lambda t: {"a.py": formatted(t)}],
    "rename": [lambda t: {"a.py": t.replace("net", "price")}],
    "next line": [lambda t: {"a.py": t.replace("2024", "2025")}],
    "moved within": [lambda t: {"a.py": moved_below(t)}],
    "moved between": [lambda t: {"a.py": TOTAL, "b.py": t.replace("\n\n" + TOTAL, "")}],
    "renamed in two steps": [lambda t: {"b.py": t}, lambda t: {"a.py": None}],
}


@pytest.mark.parametrize("later", LATER)
def test_the_result_is_the_later_work_done_without_the_edit(project, later):
    good, bad = (TAX.format(digits) + "\n\n" + TOTAL for digits in (2, 0))
    project.snapshot({"a.py": good})
    mistake = project.edit({"a.py": bad})
    wanted = {"a.py": good}
    for step in LATER[later]:
        project.edit(step(bad))
        wanted |= step(good)
    today = project.files()

    assert project.undo(mistake)["conflicts"] == []
    assert project.files() == {path: text for path, text in wanted.items() if text}
    project.redo()
    assert project.files() == today


def test_a_line_that_a_turn_changed_and_changed_back_is_no_conflict(project):
    project.snapshot({"a": "x = 1\n\ny = 1\n"})
    project.prompt("go")
    project.edit({"a": "x = 2\n\ny = 2\n"})
    project.edit({"a": "x = 1\n\ny = 2\n"})
    project.write({"a": "x = 3\n\ny = 2\n"})

    assert project.undo(scope="turn")["conflicts"] == []
    assert project.files() == {"a": "x = 3\n\ny = 1\n"}


def test_both_ends_of_a_table_of_repeated_rows_go_back_round_an_edit_to_its_middle(project):
    def table(changed):
        return {"t.csv": "".join(changed.get(at, f"{at % 3},0,0\n") for at in range(12_000))}

    ends, middle = {1: "top,1,1\n", 11_998: "end,1,1\n"}, {6000: "mine,2,2\n"}
    project.snapshot(table({}))
    call = project.edit(table(ends))
    project.write(table(ends | middle))

    assert project.undo(call)["conflicts"] == []
    assert project.files() == table(middle)


def test_a_mode_goes_back_in_a_file_that_was_moved_and_edited_since(project):
    project.snapshot({"a.py": TOTAL})
    mode = (project.root / "a.py").stat().st_mode
    with project.call("chmod +x a.py") as call:
        (project.root / "a.py").chmod(0o755)
    (project.root / "a.py").rename(project.root / "b.py")
    project.write({"b.py": TOTAL + "x = 1\n"})

    project.undo(call.id)

    assert project.files() == {"b.py": TOTAL + "x = 1\n"}
    assert (project.root / "b.py").stat().st_mode == mode


def test_markers_leave_a_byte_order_mark_at_the_start(project):
    project.snapshot({"a": "\ufeffold\r\nrest\r\n"})
    call = project.edit({"a": "\ufeffnew\r\nrest\r\n"})
    project.write({"a": "\ufeffmine\r\nrest\r\n"})

    project.undo(call, conflicts="markers")

    marked = "\ufeff<<<<<<< today\r\nmine\r\n=======\r\nold\r\n>>>>>>> "
    assert project.files()["a"].startswith(marked)


def values(*numbers):
    return "".join(f"value_{number} = read({number})\n" for number in numbers)


def test_neither_end_of_a_moved_block_goes_back_alone(project):
    project.snapshot({"a.py": values(*range(1, 13))})
    call = project.edit({"a.py": values(6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 11, 12)})

    for hunk in plans.undo(project.ctx, call)["hunks"]:
        project.undo(call, hunks=[hunk["id"]])
        assert project.files() == {"a.py": values(*range(1, 13))}
        project.redo()


def test_lines_whose_place_was_inside_a_later_replacement_are_a_conflict(project):
    project.snapshot({"a.py": values(19, 20, 21, 22, 23, 24)})
    call = project.edit({"a.py": values(19, 20, 23, 24)})
    project.edit({"a.py": values(19, 29, 24)})

    assert project.undo(call)["conflicts"]


def test_undoing_the_move_of_a_block_that_is_undone_does_not_bring_it_back(project):
    start = {"a.py": values(1, 2, 3), "b.py": values(7, 8, 9)}
    project.snapshot(start)
    wrote = project.edit({"a.py": values(1, 2, 3, 4, 5, 6)})
    moved = project.edit({"a.py": values(1, 2, 3), "b.py": values(7, 8, 9, 4, 5, 6)})

    assert [project.undo(call)["conflicts"] for call in (wrote, moved)] == [[], []]
    assert project.files() == start


def test_a_moved_file_comes_back_though_a_restore_removed_its_new_path(project):
    start = project.snapshot({"a.py": TOTAL})
    moved = project.edit({"a.py": None, "b.py": TOTAL})
    project.restore(start, paths=["b.py"])

    project.undo(moved)

    assert project.files() == {"a.py": TOTAL}
