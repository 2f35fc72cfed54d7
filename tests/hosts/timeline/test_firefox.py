"""The main path in Debian's Firefox, which Playwright drives over WebDriver BiDi."""

import pytest

from tests.desktop.serving import page_server
from tests.hosts import installs
from tests.hosts.network import loopback_only
from tests.hosts.timeline import errands
from tests.hosts.timeline.browser import PATIENCE_MS, Person, install


@pytest.fixture
def firefox():
    installs.apt("firefox-esr")
    api = install()
    with loopback_only(), api.sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path="/usr/bin/firefox-esr",
            env=installs.bare_environment(),
        )
        yield browser
        browser.close()


def test_review_search_undo_redo_back_and_reload(firefox, project, shop):
    page, faults = firefox.new_page(viewport={"width": 1280, "height": 800}), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error))
    with page_server(project.root) as (url, _):
        page.goto(url)
        person = Person(page)

        errands.review_and_go_back(person, lambda: page.evaluate("history.back()"))
        page.reload()
        person.sees("speed up pricing", "@cache")
        errands.search_diff_undo_redo(person, project)
        page.close()

    assert faults == []
