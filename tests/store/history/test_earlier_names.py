import pytest

from agent_time_machine.server.actions.history.listing import list_snapshots

TEXT = "".join(f"line number {number}\n" for number in range(6))


def history(project, path, **options):
    return [one["id"] for one in list_snapshots(project.ctx, path=path, **options)["snapshots"]]


def test_a_files_history_goes_on_under_its_earlier_names(project):
    project.snapshot({"other": ""})
    made = project.edit({"a.py": TEXT})
    renamed = project.edit({"a.py": None, "b.py": TEXT + "more\n"})
    project.edit({"a.py": "another file\n"})
    edited = project.edit({"b.py": TEXT})
    moved = project.edit({"b.py": None, "src/c.py": TEXT})

    assert history(project, "src/c.py") == [moved, edited, renamed, made]
    cursor = list_snapshots(project.ctx, path="src/c.py", limit=2)["next_cursor"]
    assert history(project, "src/c.py", cursor=cursor) == [renamed, made]


@pytest.mark.parametrize("order", [1, -1], ids=["write first", "delete first"])
def test_a_move_in_two_calls_is_followed_and_a_copy_is_not(project, order):
    project.snapshot({"other": ""})
    made = project.edit({"old.py": TEXT, "kept.py": TEXT.upper()})
    copied = project.edit({"copy.py": TEXT.upper()})
    for step in [{"new.py": TEXT}, {"old.py": None}][::order]:
        project.edit(step)

    assert history(project, "new.py")[-1] == made
    assert history(project, "copy.py") == [copied]
