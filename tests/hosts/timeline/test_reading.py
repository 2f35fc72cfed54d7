"""Looking back, in `tm ui`."""

import os
import re

import pytest

from tests.desktop import story
from tests.hosts.timeline import errands
from tests.hosts.timeline.browser import expect

MARKUP = '<img src=x onerror="window.ran = true"></script><b>bold</b>'


def test_the_timeline_groups_work_by_prompt_and_shows_new_work_as_it_happens(visit, project, shop):
    person = visit()

    expect(person.timeline.get_by_role("option")).to_contain_text(
        [
            re.compile("claude-code.*7c1e-cleanup.*clean up the fixtures"),
            re.compile(r"Edit README.md.*\+2"),
            re.compile("rm -rf fixtures/ data/.*25 files deleted"),
            "speed up pricing",
            re.compile("pytest -q.*failed"),
            re.compile(r"Edit api/price.py.*\+4−4"),
            re.compile("web/cart.ts.*outside edit"),
            "3 more like it",
            re.compile("pytest -q.*passed"),
            "First snapshot",
        ]
    )
    person.row("3 more like it").click()
    expect(person.timeline.get_by_text("outside edit")).to_have_count(4)
    person.row(re.compile("^pytest.*failed")).click()
    person.sees("1 failed, 11 passed")
    person.look("page-run")

    project.configure("vault = false")
    project.edit({"api/key.pem": "dummy\n"}, **story.CODEX)
    expect(person.row("api/key.pem")).to_contain_text("not all saved")
    person.ui.get_by_role("button", name="2 files not saved").click()
    person.sees("api/key.pem a credential")
    person.look("page-status")


def test_a_run_is_green_only_if_its_tests_are_known_to_have_passed(visit, project, shop):
    for command, output in [
        ("pytest | tail -20", story.FAILURE),
        ("pytest || true", ""),
        ("which pytest", ""),
    ]:
        with project.call(command, output=output, **story.CLAUDE):
            pass
    person = visit()

    expect(person.row("pytest || true")).to_contain_text("result unknown")
    expect(person.row("which pytest")).not_to_contain_text("passed")
    expect(person.row("tail -20")).to_contain_text("failed")
    person.row("tail -20").click()
    person.sees("1 failed, 11 passed", "Find the cause")


def test_filters_history_blame_and_comparing(visit, shop):
    person = visit()
    rows = person.timeline.get_by_role("option")

    person.ui.get_by_label("Session", exact=True).select_option(story.CLAUDE["session"])
    expect(rows).to_have_text([re.compile(each) for each in ("clean up", "README", "rm -rf")])
    person.press("Clear the filters", person.ui)

    person.ui.get_by_label("Path", exact=True).fill("api/ta")
    expect(person.ui.get_by_role("group", name="Paths")).to_have_text("api/tax.py")
    person.sees("Fixtures are made on demand", "Restore to after")
    person.look("page-no-match")
    person.ui.get_by_label("Path", exact=True).fill("../outside")
    expect(person.ui.get_by_role("alert")).to_contain_text("outside")
    person.press("Clear the filters", person.ui)

    person.row("Edit api/tax.py").click()
    person.sees("@cache")
    person.press("History")
    expect(person.ui.get_by_label("Path", exact=True)).to_have_value("api/tax.py")
    expect(rows.filter(has_text="Edit")).to_have_text([re.compile("api/tax.py")] * 3)
    person.sees("Restore file to before")
    person.press("Blame")
    expect(person.view.locator(".blamed", has_text="RATES = ")).to_contain_text("Dutch VAT")
    person.look("page-blame")
    person.press("Clear the filters", person.ui)

    person.row("Edit README.md").click()
    person.row("Edit api/price.py").click(modifiers=["Shift"])
    person.sees(f"From {shop.price} to {shop.readme}", "api/tax.py", "fixtures/order_00.json")
    person.view.get_by_label("To", exact=True).fill("")
    person.press("Compare")
    person.sees(f"From {shop.price} to now", "README.md")
    person.view.get_by_label("From").fill("no-such-label")
    person.press("Compare")
    person.sees("There is no snapshot 'no-such-label'")
    person.look("page-error")


def test_a_diff_has_colours_two_layouts_and_its_unchanged_lines(visit, shop):
    person = visit()
    person.row("Edit api/price.py").click()
    person.sees("12 unchanged lines")

    expect(person.view.locator("[data-colour=keyword]").first).to_have_text("from")
    person.press("Side by side")
    expect(person.view.locator(".line", has_text="1 - discount").locator(".code")).to_have_text(
        ["amount = subtotal(items) * (1 - discount)", "amount = subtotal(items)"]
    )
    person.view.get_by_role("button", name="12 unchanged lines").click()
    old = person.view.locator(".line > .half:first-child .code")
    expect(old).to_have_text(story.PRICE.splitlines())
    person.press("Dark theme", person.ui)
    person.inspect("page-side-by-side")

    person.page.reload()
    expect(person.ui).to_have_attribute("data-theme", "dark")
    expect(person.view.get_by_role("button", pressed=True)).to_have_text("Side by side")


def test_files_names_and_prompts_stay_text(visit, project, page):
    names = [f"{MARKUP.replace('/', '')}.html", "tab\there é.txt", os.fsdecode(b"caf\xe9.txt")]
    project.snapshot(dict.fromkeys(names, "old\r\n"))
    project.prompt(MARKUP)
    with project.call(f"echo '{MARKUP}'"):
        project.write(dict.fromkeys(names, f"{MARKUP} \u202egnp.exe\r\n"))
    person = visit()

    expect(person.timeline.get_by_role("option")).to_contain_text([MARKUP, MARKUP])
    expect(person.view.locator(".added .code")).to_have_text([f"{MARKUP} ⟨U+202E⟩gnp.exe"] * 3)
    person.press("Restore", person.view.get_by_role("group", name=r"caf\xe9.txt"), exact=False)
    person.sees("1 file to write", r"caf\xe9.txt")
    person.press("Cancel")
    person.press("Undo call")
    expect(person.view.locator(".added .code")).to_have_text(["old"] * 3)
    person.search("<img")
    person.sees("3 lines", MARKUP)

    assert page.locator(".tm img, .tm script, .tm .code b").count() == 0
    assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_wide_or_narrow(visit, page, shop, theme):
    page.emulate_media(color_scheme=theme)
    asked = set()
    page.on("request", lambda request: asked.add(request.url.split("/")[2]))
    person = visit()

    errands.look_around(person, f"page-{theme}")
    person.search("ixtures")
    person.sees("In a prompt", "README.md:3 added")
    person.inspect(f"page-{theme}-search")
    page.set_viewport_size({"width": 300, "height": 720})
    expect(person.ui).to_contain_class("narrow")
    errands.look_around(person, f"page-{theme}-narrow")
    person.search("ROUND")
    person.sees("api/price.py:26")
    person.inspect(f"page-{theme}-narrow-search")

    assert page.evaluate("document.querySelector('.tm').scrollWidth") == 300
    assert asked == {page.url.split("/")[2]}


def test_it_says_when_it_is_loading_empty_locked_out_or_cut_off(visit, project, page):
    held = []
    page.route("**/mcp", lambda route: held.append(route))
    person = visit(os.environ["HOME"])
    expect(person.ui.get_by_role("status")).to_have_text("Connecting…")
    page.unroute("**/mcp")
    page.reload()
    expect(person.ui).to_contain_text("Nothing has been recorded yet")
    expect(person.ui).to_contain_text("Run tm inside a project")
    person.look("page-empty")

    project.snapshot({"a.txt": "one\n"})
    person = visit(command=True)
    expect(person.row("First snapshot")).to_be_visible()
    assert "token" not in page.url
    bookmark, stranger = page.context.new_page(), page.context.browser.new_page()
    bookmark.goto(page.url)
    expect(bookmark.get_by_role("listbox")).to_contain_text("First snapshot")
    bookmark.close()
    stranger.goto(page.url)
    expect(stranger.get_by_role("alert")).to_contain_text("no valid token")
    stranger.close()

    page.route("**/mcp", lambda route: route.abort())
    expect(person.ui.get_by_role("alert").first).to_contain_text("may be out of date")
    project.snapshot({"b.txt": "two\n"})
    page.unroute("**/mcp")
    expect(person.row("b.txt")).to_be_visible()
    expect(person.ui.get_by_role("alert")).to_have_count(0)

    person.server.terminate()
    expect(person.ui.get_by_role("button", name="Disconnected")).to_be_visible()
    person.look("page-disconnected")


def test_a_subagents_call_is_marked(visit, project):
    project.edit({"parent.py": "1"})
    project.edit({"child.py": "1"}, subagent="a1")
    person = visit()

    expect(person.row("child.py")).to_contain_text("general-purpose")
    expect(person.row("parent.py")).not_to_contain_text("general-purpose")


def test_a_call_on_a_folder_named_test_in_another_project_is_no_test_run(visit, project):
    project.snapshot({"a": "1"})
    project.end(project.begin("rm -rf ../api/test")._replace(elsewhere=("/srv/api",)))
    project.end(project.begin("cd web && npm test"))
    person = visit()

    expect(person.row("npm test")).to_contain_text("passed")
    expect(person.row("rm -rf")).to_contain_text("wrote elsewhere")
    expect(person.row("rm -rf")).not_to_contain_text("passed")
    person.row("rm -rf").click()
    person.sees("wrote in /srv/api")
