import re
from contextlib import ExitStack

import pytest

from tests.desktop import story
from tests.desktop.serving import page_server, tm_ui
from tests.hosts.network import loopback_only
from tests.hosts.timeline.browser import PATIENCE_MS, Person, chromium, install

FAULT = re.compile(r"^\w*Error: |Security Policy|Trusted")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """From here to the end of the file, nothing reaches beyond loopback."""
    install()
    with loopback_only(), chromium(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def page(browser):
    """A new tab. Its test fails if a script in it throws, or breaks its security policy."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-GB") as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda said: FAULT.search(said.text) and faults.append(said.text))
        yield opened
    assert faults == []


@pytest.fixture
def shop(project):
    return story.tell(project)


@pytest.fixture
def visit(page, project):
    """Serves the page and opens it. With `command`, the real `tm ui` is the person's `server`."""
    with ExitStack() as stack:

        def start(root=project.root, command=False):
            url, server = stack.enter_context((tm_ui if command else page_server)(root))
            page.goto(url)
            person = Person(page)
            person.server = server
            return person

        yield start
