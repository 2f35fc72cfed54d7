"""How a plan shows its hunks, its conflicts and its deletions."""

import click
from dulwich.objects import Blob

from agent_time_machine.resources import text
from agent_time_machine.resources.readers import Reader
from agent_time_machine.server.actions import plans
from agent_time_machine.server.cli.views.plan import plan_lines
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.plans import Clash, Excerpt, Plan, PlannedHunk


def excerpt(path, content, part):
    start = content.index(part)
    oid = bytes.fromhex(Blob.from_string(content.encode()).id.decode())
    return Excerpt(path.encode(), oid, start, start + len(part))


def stored(project, plan, reader=Reader.TERMINAL):
    with project.pool.use(project.root) as tracker:
        plan_id = tracker.workspace.plans.add(plan)
    return plans.get(project.ctx.read_by(reader), plan_id)


def shown(plan):
    return [click.unstyle(line) for line in plan_lines(plan)][1:]


def clashing(project, *middles):
    """A plan with a conflict over three versions of the middle of a file."""
    versions = [f"top\nrate = {middle}\nend\n" for middle in middles]
    project.snapshot({"a.py": versions[0]})
    project.edit({"a.py": versions[1]})
    project.prompt("raise it")
    later = project.edit({"a.py": versions[2]})
    texts = [excerpt("a.py", *pair) for pair in zip(versions, middles, strict=True)]
    hunk = PlannedHunk("0a1b2c3d", b"a.py", 2, 1, 1, "edit", *texts[:2])
    conflicts, clash = ((b"a.py", Conflict.OTHER("no")),), Clash(b"a.py", 2, later, (), *texts)
    return Plan("undo", conflicts=conflicts, hunks=(hunk,), clashes=(clash,)), later


def test_a_conflict_shows_three_texts_as_whole_lines_and_the_change_in_the_way(project):
    plan, later = clashing(project, "0.2", "0.5", "0.6\x1b[2J\r")

    result = stored(project, plan)

    assert shown(result) == [
        "  conflict  a.py  no",
        f'a.py:2 was changed since by {later} (claude-code Edit, for "raise it")',
        "  before      │ rate = 0.2",
        "  the change  │ rate = 0.5",
        "  today       │ rate = 0.6\\x1b[2J",
    ]
    assert (result["conflicts"][0]["line"], result["conflicts"][0]["caused_by"]) == (2, later)
    assert "  today      | rate = 0.6\\x1b[2J" in text.plan(result).split("\n")


def test_long_texts_are_cut(project):
    plan, _ = clashing(project, "x" * 5000, "\n".join("y" * 30), "z")

    (clash,) = stored(project, plan)["conflicts"][0]["clashes"]

    assert clash["before"] == "rate = " + "x" * 233 + "…\n"
    assert clash["after"] == "rate = " + "y\n" * 12 + "… and 18 more lines\n"


def test_a_stored_plan_stops_showing_a_file_that_has_become_private(project):
    plan, later = clashing(project, "0.2", "0.5", "0.6")
    assert stored(project, plan, Reader.MODEL)["hunks"]

    project.snapshot({".gitignore": "a.py\n"})

    result = stored(project, plan, Reader.MODEL)
    assert result["hunks"] == [] and result["conflicts"][0]["caused_by"] == later
    assert "rate" not in str([result, stored(project, plan)])


def test_hunks_are_listed_with_their_ids(project):
    project.snapshot({"a.py": ""})
    hunks = (
        PlannedHunk("0a1b2c3d", b"a.py", 7, 1, 2),
        PlannedHunk("4e5f6a7b", b"b\n", action="delete"),
    )

    assert shown(stored(project, Plan("undo", hunks=hunks))) == [
        "  hunk  0a1b2c3d  a.py:7  +1 -2",
        "  hunk  4e5f6a7b  b\\n     delete",
    ]


def test_a_long_plan_names_every_file_that_it_deletes(project):
    start = project.snapshot({".gitignore": "dumps/\n", "src/kept.py": ""})
    made = [f"{folder}{n}.py" for folder in ("", "src/", "new/") for n in range(20)]
    project.snapshot({name: name for name in [*made, "dumps/a.sql", "dumps/deep/b.sql"]})

    plan = plans.restore(project.ctx, start, ignored=True)

    assert all(f"  delete {name}\n" in text.question(plan) for name in made)
    rows = [line.split() for line in shown(plan)]
    named = [" ".join(row[1:]) for row in rows if row[0] == "delete"]
    assert sorted(named) == sorted([*made, "dumps/ 2 files, ignored"])
