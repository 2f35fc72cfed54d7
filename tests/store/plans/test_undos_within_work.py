"""A turn that has undos and redos in it, and the state of its calls afterwards."""

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.finding.blaming import blame

START = "".join(f"line {n}\n" for n in range(20))


@pytest.fixture
def turn(project):
    project.snapshot({"a": START, "b": START.upper()})
    project.prompt("go")
    return project


def replace(project, old, new, path="a"):
    return project.edit({path: project.files()[path].replace(old, new)})


def states(project, *ids):
    return [str(project.ctx.workspace.snapshots.standing(id)) for id in ids]


def undo_first_hunk(project):
    hunks = plans.undo(project.ctx, scope="turn")["hunks"]
    project.undo(scope="turn", hunks=[hunks[0]["id"]])


@pytest.mark.parametrize("by_id", [True, False])
def test_a_call_that_was_undone_and_redone_goes_with_its_turn(turn, by_id):
    first = replace(turn, "line 3\n", "A\n")
    turn.undo(first)
    replace(turn, "line 13\n", "B\n")
    turn.redo(id=first) if by_id else turn.redo()
    assert not turn.undo(scope="turn")["conflicts"]
    assert turn.files()["a"] == START


def test_an_undone_hunk_does_not_bring_back_its_neighbour(turn):
    replace(turn, "line 3\n", "line 3\nA\n")
    turn.edit({"a": turn.files()["a"].replace("A\n", "A\nB\n").replace("line 13\n", "C\n")})
    turn.undo(line="a:6")
    replace(turn, "A\n", "")
    assert not turn.undo(scope="turn")["conflicts"]
    assert turn.files()["a"] == START


def test_a_file_that_was_undone_within_the_turn_stays_undone(turn):
    start = turn.files()
    turn.edit({"a": START + "A\n", "b": start["b"] + "B\n"})
    turn.undo(line="a:21")
    replace(turn, "line 3\n", "C\n")
    assert not turn.undo(scope="turn")["conflicts"]
    assert turn.files() == start


def test_calls_that_share_a_hunk_are_undone_with_it(turn):
    ids = [replace(turn, f"line {n}\n", f"new {n}\n") for n in (3, 4, 14)]
    undo_first_hunk(turn)
    assert states(turn, *ids) == ["undone", "undone", "standing"]


@pytest.mark.parametrize("has_more", [False, True])
def test_a_call_is_redone_alone_though_it_was_undone_with_its_neighbour(turn, has_more):
    replace(turn, "line 3\n", "A\n")
    text = turn.files()["a"].replace("line 4\n", "B\n")
    second = turn.edit({"a": text.replace("line 9\n", "D\n") if has_more else text})
    replace(turn, "line 14\n", "C\n")
    undo_first_hunk(turn)
    assert not turn.redo(id=second)["conflicts"]
    redone = START.replace("line 4\n", "B\n").replace("line 14\n", "C\n")
    assert turn.files()["a"] == (redone.replace("line 9\n", "D\n") if has_more else redone)
    assert states(turn, second) == ["standing"]


def test_a_redo_leaves_alone_the_file_that_the_undo_left(turn):
    call = turn.edit({"new": "one\n", "a": START + "A\n"})
    turn.write({"new": "one\nmine\n"})
    before = turn.files()
    assert turn.undo(call)["conflicts"]
    assert not turn.redo(id=call)["conflicts"]
    assert turn.files() == before


def test_a_redo_leaves_alone_the_hunk_that_the_undo_left(turn):
    call = turn.edit({"a": START.replace("line 3\n", "A\n").replace("line 13\n", "B\n")})
    turn.undo(line="a:4")
    turn.write({"a": turn.files()["a"].replace("B\n", "mine\n")})
    assert not turn.redo(id=call)["conflicts"]
    assert turn.files()["a"] == START.replace("line 3\n", "A\n").replace("line 13\n", "mine\n")


def test_blame_credits_the_call_when_its_file_moved_before_the_redo(turn):
    call = replace(turn, "line 3\n", "line 3\nwritten by the call\n")
    turn.undo(call)
    with turn.call("mv a c"):
        (turn.root / "a").rename(turn.root / "c")
    turn.redo(id=call)
    assert blame(turn.ctx, "c")["lines"][4]["id"] == call


@pytest.mark.parametrize("edits_after", [False, True])
@pytest.mark.parametrize("first", [{"a": START + "A\n"}, {"new": "one\n"}, {"b": None}])
def test_work_that_was_undone_and_redone_with_anothers_goes_with_its_turn(turn, first, edits_after):
    start = turn.files()
    own = turn.edit(first)
    other = turn.edit({"a": turn.files()["a"].replace("line 8\n", "theirs\n")}, session="s2")
    turn.undo([own, other])
    replace(turn, "line 13\n", "B\n")
    turn.redo()
    if edits_after:
        replace(turn, "line 3\n", "C\n")

    assert not turn.undo(scope="turn", session="s1")["conflicts"]
    assert turn.files() == start | {"a": START.replace("line 8\n", "theirs\n")}


def test_a_redo_within_the_work_is_not_taken_for_a_stash(turn):
    other = turn.edit({"b": "theirs\n"}, session="s2")
    own = replace(turn, "line 3\n", "A\n")
    for undone in (own, [own, other]):
        turn.undo(undone)
        turn.redo()
    replace(turn, "line 13\n", "B\n")

    assert not turn.undo(scope="turn", session="s1")["conflicts"]
    assert turn.files() == {"a": START, "b": "theirs\n"}


def test_a_move_that_could_not_go_back_is_not_forgotten_at_the_next_one(turn):
    turn.edit({"a": None, "c": START})
    turn.edit({"a": "theirs\n", "c": START + "theirs\n"}, session="s2")
    turn.edit({"c": None, "d": START + "theirs\n"})
    before = turn.files()

    assert turn.undo(scope="turn", session="s1")["conflicts"]
    assert turn.files() == before


def test_a_call_that_was_redone_under_another_name_can_be_undone_again(turn):
    call = replace(turn, "line 3\nline 4\n", "A\n")
    turn.undo(call)
    turn.edit({"a": None, "c": START})
    turn.redo(id=call)

    assert not turn.undo(call)["conflicts"]
    assert turn.files()["c"] == START


def test_a_file_that_the_turn_made_does_not_return_with_its_deletion(turn):
    start = turn.files()
    turn.edit({"new": "one\n"})
    deletion = turn.snapshot({"new": None})
    turn.edit({"a": None, "new": START})

    assert not turn.undo(scope="turn")["conflicts"]
    assert states(turn, deletion) == ["undone"]
    turn.undo(deletion)
    assert turn.files() == start


def test_an_undo_and_its_redo_do_not_make_two_files_one(turn):
    move = turn.snapshot({"a": None, "c": START})
    turn.edit({"c": None})
    turn.edit({"c": "another file\n"})
    turn.undo(scope="turn")
    turn.redo()
    before = turn.files()

    assert turn.undo(move)["conflicts"]
    assert turn.files() == before


@pytest.mark.parametrize("moved", ["line 3\nline 4\n", "line 3\n"])
def test_a_move_stays_whole_when_one_end_was_barred_within_the_turn(turn, moved):
    rest = START.replace(moved, "")
    turn.edit({"a": rest.replace("line 15\n", f"line 15\n{moved}new\n")})
    turn.write({"a": turn.files()["a"].replace("line 2\n", "line 2\nmine\n")})
    replace(turn, "line 10\n", "A\n")

    assert turn.undo(scope="turn", conflicts="mine")["conflicts"]
    assert (turn.files()["a"].count(moved), "A" in turn.files()["a"]) == (1, False)


def test_moved_lines_that_were_deleted_within_the_turn_do_not_return(turn):
    moved = "line 3\nline 4\n"
    turn.edit({"a": START.replace(moved, "").replace("line 15\n", f"line 15\n{moved}")})
    turn.write({"a": START.replace(moved, "")})
    replace(turn, "line 10\n", "A\n")

    assert turn.undo(scope="turn", conflicts="mine")["conflicts"]
    assert turn.files()["a"] == START.replace(moved, "")


def test_a_file_that_the_turn_made_and_deleted_returns_with_a_persons_edit_as_a_conflict(turn):
    turn.edit({"new": "one\n"})
    turn.write({"new": "one\nmine\n"})
    turn.edit({"new": None})

    assert [one["path"] for one in turn.undo(scope="turn")["conflicts"]] == ["new"]
    assert turn.files()["new"] == "one\nmine\n"


def test_a_file_that_the_turn_made_and_moved_stays_deleted(turn):
    start = turn.files()
    turn.edit({"new": "one\n"})
    turn.write({"new": "one\nmine\n"})
    turn.edit({"new": None, "moved": "one\nmine\n"})
    turn.edit({"moved": None}, session="s2")

    turn.undo(scope="turn", session="s1")

    assert turn.files() == start
