"""The dashboard tab in the real Hermes, and the Desktop pane in a stand-in that calls its API."""

import os

import pytest

from agent_time_machine.server.actions import plans
from tests.hosts import hermes
from tests.hosts.timeline import errands
from tests.hosts.timeline.browser import Person, bundled, expect
from tests.project import Project


@pytest.fixture(scope="module", autouse=True)
def desktop_script(tmp_path_factory):
    hermes.install()
    return bundled("desktop_host.js", tmp_path_factory.mktemp("host"))


@pytest.fixture
def dashboard(browser, project, shop, tmp_path):
    """`hermes dashboard` after `tm setup hermes`, started in the shop. There is a blog too."""
    with Project(tmp_path / "blog") as blog, hermes.Hermes(tmp_path / "hermes") as agent:
        blog.snapshot({"post.md": "draft\n"})
        blog.edit({"post.md": "final\n"})
        project.tm("setup", "hermes", "--yes", env=os.environ | {"HERMES_HOME": str(agent.home)})
        with agent.dashboard(project.root) as web:
            web.agent = agent
            yield web


def test_the_dashboard_tab(dashboard, page, project, tmp_path):
    page.goto(f"{dashboard.url}/time-machine")
    person = Person(page)

    expect(person.ui).to_have_attribute("data-theme", "dark")
    errands.review_and_go_back(person)
    assert page.url == f"{dashboard.url}/time-machine"
    errands.look_around(person, "dashboard-dark")
    errands.search_diff_undo_redo(person, project)

    page.get_by_role("button", name="Switch theme").click()
    page.get_by_role("option", name="Nous Blue").click()
    expect(person.ui).to_have_attribute("data-theme", "light")
    errands.look_around(person, "dashboard-light")

    person.ui.get_by_label("Project").select_option(str(tmp_path.resolve() / "blog"))
    person.sees("post.md", "final")


def test_the_desktop_pane_and_its_chip(dashboard, page, project, shop, desktop_script, tmp_path):
    plugin = tmp_path / "hermes" / "plugins" / "agent-time-machine" / "desktop" / "plugin.js"
    page.set_viewport_size({"width": 300, "height": 720})
    page.set_content("<!doctype html>")
    page.expose_function("rest", lambda path, body: list(dashboard.request(path, body)))
    page.add_script_tag(content=desktop_script)
    page.evaluate("folder => cwd.set(folder)", str(project.root / "api"))
    page.evaluate("source => loadPlugin(source)", plugin.read_text(encoding="utf-8"))
    person, chip = Person(page), page.locator("footer button")

    expect(chip).to_have_text("tm: needs attention")
    chip.click()
    assert "hook has never fired" in page.evaluate("toasts.pop()")
    writing = hermes.call("write_file", path="notes.md", content="round half up\n")
    dashboard.agent.chat(project.root, [writing], "note the rounding rule")
    expect(person.prompt("note the rounding rule")).to_contain_text("hermes")
    expect(chip).to_have_text("tm: 12 snapshots")

    for theme in ("dark", "light"):
        page.evaluate("theme => setTheme(theme)", theme)
        expect(person.ui).to_have_attribute("data-theme", theme)
        errands.look_around(person, f"pane-{theme}")
    errands.search_diff_undo_redo(person, project)

    plans.stage(project.ctx, plans.undo(project.ctx, shop.removal)["id"])
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(chip).to_have_text("tm: 1 plan waiting")
    chip.click()
    assert page.evaluate("toasts") == ["Review it in the Time machine pane."]

    page.evaluate("folder => cwd.set(folder)", str(tmp_path / "blog"))
    expect(person.row("post.md")).to_be_visible()
    expect(chip).to_have_text("tm: 2 snapshots")
    page.evaluate("folder => cwd.set(folder)", str(tmp_path / "gone"))
    expect(person.ui.get_by_role("alert")).to_contain_text("There is no folder")
    page.goto("about:blank")
