"""Git and editors take work out of the files and bring it back, with no undo or redo."""

import pytest

from agent_time_machine.store.model.errors import NeedsForce
from tests.server.events.dialects import bash
from tests.store.plans.test_true_state import BOTH, FIRST, LINES, states

COMMIT = "git add -A && git commit -qm work"


def by_hand(project, command):
    assert bash(command, project.root).returncode == 0
    project.snapshot()


@pytest.fixture
def repository(project):
    project.write({"a": LINES, "b": LINES.upper()})
    by_hand(project, f"git init -qb main && {COMMIT}")
    project.prompt("go")
    return project


def test_work_stands_again_when_an_editor_saves_its_old_buffer(project):
    project.snapshot({"a": LINES, "b": "old"})
    project.edit({"b": "good"})
    calls = project.edit({"a": FIRST}), project.edit({"a": BOTH})
    project.undo(), project.undo()

    project.snapshot({"a": BOTH})

    assert states(project, *calls) == ["standing", "standing"]
    project.undo()
    assert project.files() == {"a": FIRST, "b": "good"}


def rows(**values):
    return "".join(f"{name} = {values.get(name, 0)}\n" for name in "abcdefgh")


@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize("work", [rows(b=1), rows().replace("b = 0\n", ""), "new = 1\n" + rows()])
def test_work_that_returns_with_one_more_edit_is_undone_again(project, work, by_id):
    project.snapshot({"a": rows(), "b": "old"})
    project.edit({"b": "good"})
    project.undo(call := project.edit({"a": work}))

    project.snapshot({"a": work.replace("g = 0", "g = 7")})

    assert not project.undo(*[call] * by_id)["conflicts"]
    assert project.files() == {"a": rows(g=7), "b": "good"}


@pytest.mark.parametrize("start", [rows(), None])
def test_work_that_returns_with_an_edit_to_its_own_lines_is_a_conflict(project, start):
    project.snapshot({"b": "old"} | ({"a": start} if start else {}))
    project.undo(call := project.edit({"a": rows(b=1, c=1, d=1)}))

    project.snapshot({"a": rows(b=1, c=7, d=1)})

    assert project.undo(call)["conflicts"]
    assert project.files()["a"] == rows(b=1, c=7, d=1)


def test_work_that_returns_beside_an_edit_is_not_taken_for_gone(project):
    project.snapshot({"a": rows()})
    project.undo(call := project.edit({"a": rows(b=1)}))
    project.snapshot({"a": rows(b=1, c=7)})

    is_refused = project.undo(call)["conflicts"]

    assert project.files()["a"] == (rows(b=1, c=7) if is_refused else rows(c=7))


def test_work_that_a_later_call_typed_anew_is_that_calls(project):
    project.snapshot({"a": rows()})
    project.undo(first := project.edit({"a": rows(b=1)}))
    second = project.edit({"a": rows(b=1, e=1)})
    project.snapshot({"a": rows(b=1, e=1, g=7)})
    assert states(project, first, second) == ["undone", "standing"]

    project.undo(second)
    project.snapshot({"a": rows(b=1, e=1, g=8)})
    assert states(project, first, second) == ["undone", "standing"]


def test_work_of_which_one_file_is_back_is_partly_undone(project):
    project.snapshot({"a": LINES, "b": "old"})
    call = project.edit({"a": FIRST, "b": "new"})
    project.undo()

    project.snapshot({"a": FIRST})

    assert states(project, call) == ["partly undone"]
    assert not project.undo(call)["conflicts"]
    assert project.files() == {"a": LINES, "b": "old"}


def test_work_that_came_back_within_its_turn_goes_with_it(project):
    project.snapshot({"a": LINES})
    project.prompt("go")
    project.undo(project.edit({"a": FIRST}))
    project.snapshot({"a": FIRST})
    project.edit({"a": BOTH})

    assert not project.undo(scope="turn")["conflicts"]
    assert project.files() == {"a": LINES}


@pytest.mark.parametrize("files", [{"a": None}, {"a": None, "c": LINES}])
def test_a_file_that_a_person_deletes_or_moves_again_is_their_work(project, files):
    project.snapshot({"a": LINES})
    project.undo(call := project.edit(files))

    project.snapshot(files)

    assert states(project, call) == ["undone"]


@pytest.mark.slow
def test_work_that_was_undone_on_one_branch_stands_on_the_other(repository):
    call = repository.edit({"a": FIRST})
    by_hand(repository, f"{COMMIT} && git checkout -qb trial")
    repository.undo(call)
    by_hand(repository, COMMIT)

    for branch, state in [("main", "standing"), ("trial", "undone"), ("main", "standing")]:
        by_hand(repository, f"git checkout -q {branch}")
        assert states(repository, call) == [state]
    repository.undo(call)
    assert repository.files()["a"] == LINES


@pytest.mark.slow
def test_a_stashed_call_is_not_undone_with_its_turn(repository):
    start = repository.files()
    calls = repository.edit({"a": FIRST}), repository.edit({"b": "new\n"})
    by_hand(repository, "git stash -q -- a")
    for what in (["--turn"], [calls[0]]):
        done = repository.tm("undo", "--yes", *what, status=4)
        assert "git stash pop" in " ".join((done.stdout + done.stderr).split())
    assert repository.files() == start
    by_hand(repository, "git stash pop -q")

    assert states(repository, *calls) == ["standing", "undone"]
    repository.undo(calls[0])
    assert repository.files() == start


@pytest.mark.slow
def test_a_call_whose_stash_was_dropped_is_gone(repository):
    calls = repository.edit({"a": FIRST}), repository.edit({"b": "new\n"})
    by_hand(repository, "git stash -q -- a")
    by_hand(repository, "git stash drop -q")

    assert not repository.undo(scope="turn")["conflicts"]
    assert states(repository, *calls) == ["undone", "undone"]


@pytest.fixture
def feature(repository):
    repository.write({"a": LINES + "feature\n", "new": "feature\n", "kept": "feature too\n"})
    by_hand(repository, f"git checkout -qb feature && {COMMIT}")
    return repository


@pytest.mark.slow
@pytest.mark.parametrize("deletion", [{"new": None}, {"a": LINES}])
def test_a_deletion_of_what_only_its_branch_had_stays_there(feature, deletion):
    call = feature.edit(deletion)
    by_hand(feature, COMMIT)
    by_hand(feature, "git checkout -q main")

    with pytest.raises(NeedsForce, match="That is on feature"):
        feature.undo(call)


@pytest.mark.slow
def test_a_deletion_that_came_along_to_another_branch_is_undone_there(feature):
    call = feature.edit({"b": None})
    by_hand(feature, "git checkout -q main && rm -f b")

    feature.undo(call)

    assert feature.files()["b"] == LINES.upper()


@pytest.mark.slow
@pytest.mark.parametrize("by_id", [False, True])
def test_a_redo_stays_on_its_branch_unless_forced(feature, by_id):
    feature.undo(call := feature.edit({"more": "of the feature\n"}))
    by_hand(feature, "git checkout -q main")

    with pytest.raises(NeedsForce, match="That is on feature"):
        feature.redo(id=call if by_id else None)
    feature.redo(id=call if by_id else None, force=True)
    assert "more" in feature.files()
