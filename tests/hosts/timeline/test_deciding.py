"""Choosing what a plan does, and being told the truth about it, in `tm ui`."""

import threading

from agent_time_machine.server.actions import plans
from tests.hosts.timeline.browser import expect


def text(**changed):
    return "".join(changed.get(f"l{n}", f"value_{n} = {n}") + "\n" for n in range(1, 41))


def tick(person, name):
    return person.view.get_by_role("checkbox", name=name, exact=True)


def test_choosing_hunks_in_a_diff_in_blame_and_in_plans(visit, project):
    first = project.snapshot({"a.py": text(), "b.txt": "old\n"})
    edits = {"l3": "three = 0", "l14": "fourteen = 0", "l25": "quarter = 0", "l36": "six = 0"}
    edit = project.edit({"a.py": text(**edits), "b.txt": "new\n"})
    person = visit()

    def has(*lines):
        return project.files()["a.py"] == text(**{line: edits[line] for line in lines})

    person.page.evaluate(f"location.hash = 'view=change&id={edit}'")
    person.sees(edit, "fourteen")
    person.look("deciding-diff")
    person.press("Undo hunk 2 of a.py")
    person.apply()
    assert has("l3", "l25", "l36")
    person.press("Close")

    person.sees("Part of this has been undone")
    person.look("deciding-partly")
    person.press("Blame", person.view.get_by_role("group", name="a.py"))
    person.press("Undo line 25")
    person.apply()
    assert has("l3", "l36")

    plans.stage(project.ctx, plans.restore(project.ctx, first)["id"])
    person.press("Close")
    person.press("Review", person.ui.get_by_role("region", name="Waiting plans"))
    person.sees("2 files to write")
    tick(person, "Hunk at line 3 of a.py").click()
    tick(person, "b.txt").click()
    person.sees("1 file to write")
    person.look("deciding-ticks")
    person.apply()
    assert has("l3") and project.files()["b.txt"] == "new\n"
    assert plans.staged(project.ctx)["plans"] == []


def test_each_way_out_of_a_conflict_and_then_the_rest(visit, project):
    project.snapshot({"a.py": text()})
    edit = project.edit({"a.py": text(l3="value_3 = 30", l14="value_14 = 140", l25="x = 0")})
    project.prompt("raise both", agent="codex", session="other")
    mine = {"l3": "value_3 = 31", "l14": "value_14 = 141"}
    later = project.edit({"a.py": text(**mine, l25="x = 0")}, agent="codex", session="other")
    person = visit()
    person.page.evaluate(f"location.hash = 'view=change&id={edit}'")
    person.sees(edit)
    person.press("Undo call")
    three, fourteen = (
        person.view.get_by_role("group", name=f"Conflict at a.py:{line}") for line in (3, 14)
    )

    expect(three.locator("pre")).to_have_text(["value_3 = 3", "value_3 = 30", "value_3 = 31"])
    expect(person.view.get_by_role("button", name="Apply")).to_be_disabled()
    person.press("raise both", three, exact=False)
    person.sees(later, "Undo call")
    person.press("Back")
    person.press("Take it back", three)
    person.sees("once this file's other conflicts are decided")
    person.press("Keep mine", fourteen)
    person.sees("1 file to write")
    person.look("deciding-conflicts")
    person.apply()
    assert project.files()["a.py"] == text(l14=mine["l14"])

    person.press("Close")
    person.press("Undo the rest")
    person.view.get_by_label("Override all later work").click()
    person.apply()
    assert project.files()["a.py"] == text()


def test_a_file_that_is_lost_for_good_says_so_with_its_figures(visit, project):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"a.txt": "1\n", "big.bin": "x" * 2048})
    project.edit({"a.txt": "2\n", "big.bin": None})
    person = visit()

    person.sees("2 files", "It had not been saved: 2.0 KB, larger than max_file_mb (1.0 KB)")
    expect(person.view.get_by_role("group", name="big.bin")).to_contain_text("deleted")
    person.press("Undo call")
    person.sees("1 unsaved file cannot be put back", "Not saved: 2.0 KB")
    person.look("deciding-lost")


def test_a_plan_that_goes_stale_runs_elsewhere_or_is_left_while_it_runs(
    visit, project, monkeypatch
):
    project.snapshot({"a.py": text(), "b.py": text()})
    edit = project.edit({"a.py": text(l3="x = 0"), "b.py": text(l9="y = 1")})
    with project.call("tm undo -- a.py"):
        plans.stage(project.ctx, plans.undo(project.ctx, edit, paths=["a.py"])["id"])
    person = visit()
    waiting = person.ui.get_by_role("region", name="Waiting plans")
    expect(waiting).to_contain_text("Asked by claude-code")
    person.press("Review", waiting)
    person.sees("Nothing has changed yet")

    project.snapshot({"a.py": text(l3="x = 0", l30="mine = 1")})
    person.sees("can no longer be applied: a.py has changed since")
    person.look("deciding-stale")
    person.press("Close")
    expect(waiting).to_contain_text("Out of date")
    expect(waiting.get_by_role("button", name="Dismiss")).to_be_visible()
    person.look("deciding-waiting")
    person.press("Plan again", waiting)
    person.sees("1 file to write")

    may_apply, real = threading.Event(), plans.apply
    monkeypatch.setattr(plans, "apply", lambda *a, **k: may_apply.wait(170) and real(*a, **k))
    person.press("Apply")
    person.page.keyboard.press("Escape")
    person.sees("Working")
    person.look("deciding-working")
    person.row("a.py").click()
    expect(waiting).to_contain_text("Applying")
    may_apply.set()
    person.press("Show", waiting)
    person.sees("and checked on disk")
    person.look("deciding-applied")
    assert project.files()["a.py"] == text(l30="mine = 1")
    person.press("Close")
    expect(waiting).to_have_count(0)

    staged = plans.stage(project.ctx, plans.undo(project.ctx, edit)["id"])
    person.press("Review", waiting)
    person.sees("Nothing has changed yet")
    project.apply(staged)
    person.sees("Applied: ", "1 file written")
    expect(person.view).not_to_contain_text("Nothing has changed yet")
