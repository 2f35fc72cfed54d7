"""Changing files, in `tm ui`."""

from agent_time_machine.server.actions import plans
from tests.desktop import story
from tests.hosts.timeline import errands
from tests.hosts.timeline.browser import expect
from tests.server.events.dialects import Claude


def test_search_diff_undo_and_redo(visit, project, shop):
    errands.search_diff_undo_redo(visit(command=True), project)


def test_undoing_a_call_that_wrote_only_outside_the_project(visit, project, scratch_environment):
    (thesis := scratch_environment / "thesis.txt").write_text("years of work")
    project.snapshot({"a": "1"})
    Claude(project).shell("rm ~/thesis.txt")
    person = visit()

    expect(person.row("rm ~/thesis.txt")).to_contain_text("wrote elsewhere")
    person.row("rm ~/thesis.txt").click()
    person.press("Undo call")
    person.apply()

    assert thesis.read_text() == "years of work"


def test_restoring_one_file_a_turn_and_the_whole_project(visit, project, shop):
    person = visit()
    before = project.files()

    person.row("rm -rf").click()
    person.press("Bring back", person.view.get_by_role("group", name="data/orders.csv"))
    person.apply()
    assert project.files() == before | {"data/orders.csv": "1,tea\n"}

    person.prompt("speed up pricing").click()
    person.sees("3 calls, 2 files", "api/price.py")
    person.press("Undo turn")
    person.apply()
    after = project.files()
    assert after["api/price.py"] == story.PRICE and "cache" not in after["api/tax.py"]
    assert "NL" in after["api/tax.py"] and after["README.md"] == before["README.md"]

    person.prompt("speed up pricing").click()
    person.press("Undo session")
    person.apply()
    assert project.files() == after | {"api/tax.py": story.SHOP["api/tax.py"]}

    person.timeline.press("End")
    person.sees("Recording starts here")
    person.press("Restore to after")
    person.apply()
    assert project.files() == story.SHOP


def test_redo_on_a_partly_undone_call_brings_back_that_call_alone(visit, project):
    project.snapshot({"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n"})
    with project.call("rewrite-both", named=["a.txt", "b.txt"]) as first:
        project.write({"a.txt": "A\n", "b.txt": "B\n"})
    second = project.edit({"c.txt": "C\n"})
    project.undo([first.id, second], paths=["a.txt", "c.txt"])
    person = visit()

    person.row("partly undone").click()
    person.press("Redo")
    person.apply()

    assert project.files() == {"a.txt": "A\n", "b.txt": "B\n", "c.txt": "c\n"}


def test_the_keyboard_is_enough(visit, project, shop, page):
    person = visit()
    person.sees("Fixtures are made on demand")

    for key in "tj":
        page.keyboard.press(key)
    person.sees("25 files deleted")
    page.keyboard.press("u")
    person.sees("25 files and 2 folders to write")
    page.keyboard.press("Escape")
    expect(person.timeline).to_be_focused()
    assert "data/orders.csv" not in project.files()

    page.keyboard.press("u")
    person.sees("to write")
    page.keyboard.press("Control+Enter")
    person.sees("checked on disk")
    assert project.files().keys() == story.SHOP.keys()
    page.keyboard.press("Escape")
    expect(person.view.get_by_role("button", name="Redo")).to_have_attribute("data-key", "u")

    page.keyboard.press("/")
    page.keyboard.type("cache\n")
    person.sees("2 lines")
    page.keyboard.press("?")
    person.sees("Apply the plan that is shown")
    person.look("page-keys")


def test_staged_plans_wait_until_they_are_approved_or_dismissed(visit, project, shop):
    person = visit()
    waiting = person.ui.get_by_role("region", name="Waiting plans")
    before = project.files()

    plans.stage(project.ctx, plans.undo(project.ctx, shop.removal)["id"])
    expect(waiting).to_contain_text("rm -rf")
    person.look("page-waiting")
    person.press("Review", waiting)
    person.press("Dismiss")
    person.sees("Undo call")
    expect(waiting).to_have_count(0)
    assert plans.staged(project.ctx)["plans"] == [] and project.files() == before

    plans.stage(project.ctx, plans.undo(project.ctx, shop.price)["id"])
    person.press("Review", waiting)
    person.apply()
    assert project.files() == before | {"api/price.py": story.PRICE}


def test_a_pasted_failure_leads_to_its_cause_and_the_plan_that_mends_it(visit, project, shop):
    person = visit()

    person.press("Find what broke it", person.ui)
    person.look("page-recover-empty")
    person.view.get_by_label("Failure output").fill(story.FAILURE)
    person.press("Find suspects")
    expect(person.view.get_by_role("listitem").first).to_contain_text(shop.price)
    person.look("page-recover")
    assert plans.staged(project.ctx)["plans"] == []
    person.press("Review the plan")
    person.apply()

    assert project.files()["api/price.py"] == story.PRICE
    person.press("Close")
    person.sees("This looks mended")
