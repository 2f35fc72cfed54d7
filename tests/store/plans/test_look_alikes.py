"""Equal text in two places is two pieces of work."""

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.finding.blaming import blame
from agent_time_machine.store.model.errors import BadInput
from tests.store.plans.test_true_state import hunks, states

CHECK = "    require_login(user, request)\n    count_visit(user, request.path)\n"


def views(**checked):
    return "".join(f"def {name}():\n{CHECK * n}    show({name})\n" for name, n in checked.items())


def writer(project, path, line):
    return blame(project.ctx, path)["lines"][line - 1]["id"]


@pytest.fixture
def twice(project):
    project.snapshot({"a.py": views(home=0), "b.py": views(admin=0)})
    return project.edit({"a.py": views(home=1)}), project.edit({"b.py": views(admin=1)})


def test_an_undo_moves_no_lines_to_where_another_call_wrote_the_same(project, twice):
    project.undo(twice[0])
    assert writer(project, "b.py", 2) == twice[1]
    project.snapshot({"a.py": "# mine\n" + views(home=0)})
    project.redo(id=twice[0])

    assert not project.undo(twice[0])["conflicts"]
    assert project.files() == {"a.py": "# mine\n" + views(home=0), "b.py": views(admin=1)}


def test_lines_that_may_have_moved_or_only_gone_are_a_conflict(project, twice):
    project.snapshot({"a.py": views(home=0)})

    assert project.undo(twice[0])["conflicts"]
    assert project.files()["b.py"] == views(admin=1)


def test_a_like_file_is_not_taken_for_one_that_was_deleted_later(project):
    text = "name: {}\nreplicas: {}\nimage: base\nregion: north\n".format
    project.snapshot({"web.yml": text("web", 1)})
    call = project.edit({"web.yml": text("web", 3)})
    project.snapshot({"worker.yml": text("worker", 3)})
    project.snapshot({"web.yml": None})

    assert project.undo(call)["conflicts"]
    assert project.files() == {"worker.yml": text("worker", 3)}


@pytest.fixture
def turn(project):
    project.snapshot({"a.py": views(a=0, b=0, c=0)})
    project.prompt("go")
    return lambda *n: project.edit({"a.py": views(**dict(zip("abc", n, strict=True)))})


@pytest.mark.parametrize("second", [(1, 1, 1), (1, 1, 0)])
def test_a_turn_goes_whole_after_one_of_its_equal_hunks(project, turn, second):
    turn(1, 0, 0), turn(*second)
    project.undo(line="a.py:6")

    assert not project.undo(scope="turn")["conflicts"]
    assert project.files() == {"a.py": views(a=0, b=0, c=0)}


def test_an_id_keeps_its_place_when_an_equal_hunk_comes_above(project, turn):
    turn(0, 1, 1)
    in_b = hunks(project, scope="turn")[0]
    turn(1, 1, 1)

    project.undo(scope="turn", hunks=[in_b])

    assert project.files() == {"a.py": views(a=1, b=0, c=1)}


def test_an_id_is_stale_once_its_place_has_shifted(project, turn):
    turn(0, 1, 1)
    in_b = hunks(project, scope="turn")[0]
    project.write({"a.py": "# mine\n" + views(a=0, b=1, c=1)})
    project.edit({"a.py": "# mine\n" + views(a=1, b=1, c=1)})

    with pytest.raises(BadInput, match=in_b):
        plans.undo(project.ctx, scope="turn", hunks=[in_b])


def test_one_of_equal_hunks_undoes_only_the_call_that_wrote_it(project, turn):
    calls = turn(0, 0, 1), turn(0, 1, 1), turn(1, 1, 1)

    project.undo(scope="turn", hunks=hunks(project, scope="turn")[:1])

    assert states(project, *calls) == ["standing", "standing", "undone"]


@pytest.mark.parametrize("between", ["", "more\n"])
def test_a_call_that_types_an_old_line_again_has_written_it(project, between):
    project.snapshot({"other": ""})
    project.edit({"a": "x = 1\n\n"})
    project.edit({"a": "x = 2\n\n"})
    project.snapshot({"a": "x = 2\n\n" + between})
    last = project.edit({"a": "x = 1\n\n" + between})

    assert writer(project, "a", 1) == last
    project.undo(line="a:1")
    assert project.files()["a"] == "x = 2\n\n" + between


def test_a_redo_under_a_new_name_is_not_the_writer(project):
    text = "def f({0}):\n    log({0})\n    return {1}\n".format
    project.snapshot({"a.py": text("net", "net")})
    call = project.edit({"a.py": text("net", "round(net)")})
    project.undo(call)
    project.snapshot({"a.py": text("price", "price")})
    project.redo(id=call)

    assert project.files() == {"a.py": text("price", "round(price)")}
    assert writer(project, "a.py", 3) == call


def much_later(project, files):
    for number in range(11):
        project.snapshot({"notes": str(number)})
    project.snapshot(files)


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("start", [views(home=0), None])
def test_a_function_that_moved_in_two_distant_steps_is_not_gone(project, order, start):
    project.snapshot({"b.py": views(admin=0)} | ({"a.py": start} if start else {}))
    call = project.edit({"a.py": (start or "") + views(cart=1)})
    first, second = [{"b.py": views(admin=0, cart=1)}, {"a.py": start}][::order]
    project.snapshot(first)
    much_later(project, second)

    done = project.tm("undo", "--yes", call, status=4)

    assert "b.py has a copy" in " ".join((done.stdout + done.stderr).split())
    assert states(project, call) == ["standing"]
    project.tm("undo", "--yes", "--force", call)
    assert project.files()["b.py"] == views(admin=0, cart=1)


def test_an_older_look_alike_is_no_copy_though_its_file_was_renamed(project):
    project.snapshot({"a.py": views(home=0), "b.py": views(cart=1)})
    call = project.edit({"a.py": views(home=0, cart=1)})
    project.snapshot({"b.py": None, "c.py": views(cart=1)})
    much_later(project, {"a.py": views(home=0)})

    assert not project.undo(call)["conflicts"]
    assert project.files()["c.py"] == views(cart=1)
