"""What must work in every host."""

import re

from tests.desktop import story
from tests.hosts.timeline.browser import expect

# The row of its undo names it too.
EDIT = re.compile("^Edit api/price.py")


def search_diff_undo_redo(person, project, apply="Apply"):
    """Finds the edit that changed the rounding, takes it back, and then takes that back."""
    edited = project.files()

    person.search("ROUND_DOWN")
    person.view.get_by_role("button", name="api/price.py:26 added").click()
    person.sees("speed up pricing")
    expect(person.view.locator(".found")).to_contain_text("rounding=ROUND_DOWN")
    expect(person.view.locator(".removed mark").last).to_have_text("ROUND_HALF_UP")

    person.press("Undo call")
    person.sees("1 file to write", "api/price.py")
    assert project.files() == edited
    person.apply(apply)
    assert project.files() == edited | {"api/price.py": story.PRICE}

    person.to_timeline()
    expect(person.row(EDIT)).to_contain_text("undone")
    person.row("Undo ").click()
    person.press("Redo")
    person.apply(apply)
    assert project.files() == edited
    person.to_timeline()
    expect(person.row(EDIT)).not_to_contain_text("undone")


def review_and_go_back(person, go_back=None):
    """From a prompt's diff to a file's history, and back. A guest has a button for that."""
    person.prompt("speed up pricing").click()
    person.sees("3 calls, 2 files", "ROUND_DOWN")
    person.press("History", person.view.get_by_role("group", name="api/price.py"))
    expect(person.row("api/tax.py")).to_have_count(0)
    expect(person.row(EDIT)).to_be_visible()

    if go_back:
        go_back()
    else:
        person.press("Go back", person.ui)
    person.sees("3 calls, 2 files", "ROUND_DOWN")
    expect(person.ui.get_by_label("Path", exact=True)).to_have_value("")


def look_around(person, name):
    """Has axe judge the timeline, a diff and a plan."""
    person.to_timeline()
    expect(person.row("rm -rf")).to_be_visible()
    person.inspect(f"{name}-timeline")
    person.row(EDIT).click()
    person.sees("ROUND_DOWN")
    person.inspect(f"{name}-diff")
    person.press("Restore to before")
    person.sees("Nothing has changed yet", "api/tax.py")
    person.inspect(f"{name}-plan")
    person.to_timeline()
