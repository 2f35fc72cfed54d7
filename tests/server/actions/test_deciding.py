"""Making one plan from another, as the timeline's ticks and choices do."""

import functools
import json
import re
import subprocess

import pytest

from agent_time_machine.server.actions import deciding, plans
from agent_time_machine.server.actions.status import status
from agent_time_machine.server.operations.requests import LeaveOut, PlanAgain
from agent_time_machine.store.model.errors import StalePlan
from tests.project import Project
from tests.server.events.dialects import Claude
from tests.server.mcp.clients import DECLINE, in_memory


def text(**changed):
    return "".join(changed.get(f"l{n}", f"line {n}") + "\n" for n in range(1, 31))


def review(project, plan_id):
    return deciding.review(project.ctx, plan_id, 100_000)


def without(project, plan, paths=(), lines=()):
    found = review(project, plan["id"])["hunks"]
    hunks = [(h["path"].encode(), h["id"]) for h in found if (h["path"], h["line"]) in lines]
    assert len(hunks) == len(lines)
    request = LeaveOut(plan_id=plan["id"], paths=[p.encode() for p in paths], hunks=hunks)
    return plans.get(project.ctx, project.ctx.ask(request))


def again(project, plan, **choices):
    request = PlanAgain(plan_id=plan["id"], reach=None, force=False, **choices)
    return plans.get(project.ctx, project.ctx.ask(request))


def between(project, plan, first, last):
    hunks = deciding.hunks_between(project.ctx, plan["id"], first, last)
    return again(project, plan, hunks=hunks)


def state_of(project, snapshot):
    return project.ctx.workspace.snapshots.standing(snapshot)


@pytest.mark.parametrize("kind", ["undo", "restore", "redo", "redo of a call"])
def test_any_plan_goes_without_a_file_and_a_hunk(project, kind):
    old, new = {"a": text(), "b": "old\n"}, {"a": text(l3="three", l20="twenty"), "b": "new\n"}
    first = project.snapshot(old)
    edit = project.edit(new)
    if kind.startswith("redo"):
        project.undo(edit)
        plan = plans.redo(project.ctx, edit if "call" in kind else None)
        wanted = {"a": text(l20="twenty"), "b": "old\n"}
    else:
        plan = plans.undo(project.ctx) if kind == "undo" else plans.restore(project.ctx, first)
        wanted = {"a": text(l3="three"), "b": "new\n"}
    plans.stage(project.ctx, plan["id"])

    project.apply(without(project, plan, ["b"], [("a", 3)]))

    assert project.files() == wanted and state_of(project, edit) != "undone"
    assert deciding.waiting(project.ctx) == []
    project.undo(edit)
    assert project.files() == old


def test_a_restore_makes_no_folder_for_files_that_are_left_out(project):
    first = project.snapshot({"d/a": "1", "b": "2"})
    project.snapshot({"d": None, "b": None})

    project.apply(without(project, plans.restore(project.ctx, first), ["d/a"]))

    assert [path.name for path in project.root.iterdir()] == ["b"]


def test_a_definition_stays_with_a_use_that_is_left_out(project):
    project.snapshot({"lib.py": "x = 1\n", "app.py": "y = 1\n", "notes": "a\n"})
    project.edit(
        {"lib.py": "x = 1\ndef helper():\n    pass\n", "app.py": "y = helper()\n", "notes": "b\n"}
    )

    part = without(project, plans.undo(project.ctx), ["app.py"])

    assert [step["path"] for step in part["writes"]] == ["notes"]


def test_each_conflict_goes_its_own_way(project):
    project.snapshot({"a": text(), "run": ""})
    edit = project.edit({"a": text(l3="line A", l12="line B", l25="line C")})
    project.snapshot({"a": text(l3="line mine", l12="line also mine", l25="line C")})
    plan = plans.undo(project.ctx, edit)

    assert not again(project, plan, overridden=[(b"a", 3)])["writes"]
    project.apply(again(project, plan, overridden=[(b"a", 3)], kept=[(b"a", 12)]))

    assert project.files()["a"] == text(l12="line also mine")
    assert state_of(project, edit) == "partly undone"


def test_a_conflict_with_no_lines_is_decided_for_its_file_alone(project):
    project.snapshot({"a": "1"})
    edit = project.edit({"b": "made\n", "c": "made too\n"})
    project.snapshot({"b": "mine\n", "c": "mine too\n"})

    project.apply(again(project, plans.undo(project.ctx, edit), overridden=[(b"b", 0)]))

    assert project.files() == {"a": "1", "c": "mine too\n"}


def test_later_work_gives_way_only_in_a_plan_that_a_person_is_asked_about(project):
    project.snapshot({"a": "x = 1\n"})
    edit = project.edit({"a": "x = 2\n"})
    project.snapshot({"a": "x = 3\n"})
    uri = "tm://ui/plans/{}/again".format
    plain, forced = (plans.undo(project.ctx, edit, force=force)["id"] for force in (False, True))
    claims = {"tm/approved": True, "tm/force": True}

    with in_memory(project.root, answer=DECLINE) as agent:
        read = functools.partial(agent.client.read_resource, meta=claims)
        assert not json.loads(agent.run(read, uri(forced)).contents[0].text)["plan"]["writes"]
        claims["tm/choices"] = {"overridden": [["a", 1]]}
        decided = json.loads(agent.run(read, uri(plain)).contents[0].text)["plan"]
        assert not agent.call("apply", plan_id=decided["id"], _meta=claims)["applied"]

    assert "Later work is overwritten" in agent.questions[0].message
    assert project.files() == {"a": "x = 3\n"}


@pytest.mark.slow
def test_hunks_and_conflicts_in_another_workspace(project):
    with Project(project.root.parent / "B") as other:
        project.snapshot({"a": text()})
        other.snapshot({"x": text()})
    Claude(project).shell(
        "sed -i 's/^line 3$/line A/; s/^line 12$/line B/; s/^line 25$/line C/' a ../B/x"
    )
    other.write({"x": text(l3="line mine", l12="line B", l25="line C")})

    decided = again(project, plans.undo(project.ctx), overridden=[(b"../B/x", 3)])
    project.apply(without(project, decided, ["a"], [("../B/x", 12)]))

    assert other.files()["x"] == text(l12="line B")
    assert project.files()["a"] == text(l3="line A", l12="line B", l25="line C")


def test_the_hunk_between_two_lines_of_a_diff(project):
    project.snapshot({"a": text()})
    edit = project.edit({"a": text(l3="three").replace("line 20\n", "")})
    project.snapshot({"a": "new\n" * 9 + project.files()["a"]})

    project.apply(between(project, plans.undo(project.ctx, edit, paths=["a"]), 17, 22))

    assert project.files()["a"] == "new\n" * 9 + text(l3="three")


def test_the_hunk_of_a_prompts_diff_whatever_a_person_wrote_meanwhile(project):
    project.snapshot({"a": text()})
    project.prompt("rename two")
    first = project.edit({"a": text(l3="three")})
    mine = "mine\n" * 12
    project.snapshot({"a": mine + text(l3="three")})
    project.edit({"a": mine + text(l3="three", l15="fifteen")})
    patch = project.tm("diff", "--turn", first).stdout
    start, length = map(int, re.findall(r"(?m)^@@ \S+ \+(\d+),(\d+)", patch)[1])
    whole = plans.undo(project.ctx, first, scope="turn", paths=["a"])

    project.apply(between(project, whole, start, start + length - 1))

    assert project.files()["a"] == mine + text(l3="three")


def test_a_stale_plan_stays_says_why_and_is_made_again_for_the_same_call(project):
    project.snapshot({"a": text()})
    project.edit({"a": text(l3="three")})
    with project.call("tm undo"):
        plan = plans.stage(project.ctx, plans.undo(project.ctx)["id"])
    later = project.edit({"a": text(l3="three", l20="twenty")})
    with pytest.raises(StalePlan):
        project.apply(plan)

    (shown,) = deciding.waiting(project.ctx)
    assert (shown["agent"], shown["stale"]["path"], shown["stale"]["caused_by"]) == (
        "claude-code",
        "a",
        later,
    )
    assert status(project.ctx)["staged_plans"] == []
    assert plans.get(project.ctx, plan["id"])["status"] == "previewed"

    project.apply(again(project, plan))
    assert project.files()["a"] == text(l20="twenty") and deciding.waiting(project.ctx) == []


@pytest.mark.slow
def test_commits_go_on_request_and_with_one_tick(project):
    def git(*words):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.check_output(["git", *who, *words], cwd=project.root, text=True)

    project.write({"a": "1\n", "b": "1\n"})
    git("init", "-q"), git("add", "."), git("commit", "-qm", "first")
    project.snapshot()
    with project.call("sed -i s/1/2/ a b && git commit -am second", named=["a", "b"]) as call:
        project.write({"a": "2\n", "b": "2\n"})
        git("commit", "-qam", "second")
    plan = plans.undo(project.ctx, call.id)
    assert review(project, plan["id"])["git"] is False

    plan = again(project, plan, git=True)
    of_git = [step["path"] for step in plan["writes"] if step["kind"] == "git"]
    assert of_git and [s["path"] for s in without(project, plan, of_git)["writes"]] == ["a", "b"]
    project.apply(without(project, plan, ["b"]))

    assert project.files() == {"a": "1\n", "b": "2\n"} and git("log", "--format=%s") == "first\n"
