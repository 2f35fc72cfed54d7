"""Debian's Chromium under Playwright, and what a person does with the timeline in it."""

import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.hosts import installs

PATIENCE_MS = 60_000
# From 1.65 on, it sends a command that Debian's Firefox does not have yet.
_PLAYWRIGHT = "playwright==1.64.1"
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# Where the whole document is ours, the rules for documents apply too.
_AXE_RUN = """async () => {
    const ours = document.querySelector("main#root > .tm") ? document : ".tm";
    const { violations } = await axe.run(ours, { iframes: false });
    return violations.flatMap(({ id, nodes }) =>
        nodes.map((at) => `${id}: ${at.html} ${at.failureSummary}`));
}"""
_LOOKS = [("dark", 1280), ("dark", 300), ("light", 300), ("light", 1280)]


@cache
def modules():
    """The node_modules that stand-in hosts are built from."""
    libraries = ["@modelcontextprotocol/ext-apps@2.2.0", "axe-core@4.14.1", "esbuild@0.28.2"]
    return installs.npm(*libraries, "react@19.3.1", "react-dom@19.3.1") / "node_modules"


@cache
def install():
    """Gives Playwright's API. It is kept out of .venv, which the quick tests have to install."""
    installs.apt("chromium", "fonts-inter", "fonts-dejavu-core")
    modules()
    sys.path.append(str(next(installs.venv(_PLAYWRIGHT).glob("lib/*/site-packages"))))
    from playwright import sync_api

    sync_api.expect.set_options(timeout=PATIENCE_MS)
    return sync_api


def expect(locator):
    return install().expect(locator)


@contextmanager
def chromium(home):
    """Start it inside `loopback_only()`."""
    with install().sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=_FLAGS,
            env=installs.bare_environment(HOME=home),
        )
        try:
            yield browser
        finally:
            browser.close()


def bundled(name, folder):
    """One of the scripts beside this file, with the libraries that it imports."""
    built = folder / name
    source = Path(__file__).with_name(name)
    command = [modules() / ".bin" / "esbuild", source, "--bundle", f"--outfile={built}"]
    installs.run_installer(command, NODE_PATH=str(modules()), PATH=installs.node_path())
    return built.read_text(encoding="utf-8")


class Person:
    """Uses the timeline in a page, or in a frame of one, by what its parts are called."""

    def __init__(self, frame, page=None):
        self.frame = frame
        self.page = page or frame
        self.ui = frame.locator(".tm")
        self.view = self.ui.locator(".view:not([inert])")
        self.timeline = self.ui.get_by_role("listbox", name="Timeline")

    def row(self, text):
        """The newest row with this text, other than a prompt's."""
        return self.timeline.locator(".entry:not(.prompt)").filter(has_text=text).first

    def prompt(self, text):
        """Apart from `row`, since a prompt's words come to stand in the row of its undo too."""
        return self.timeline.locator(".prompt").filter(has_text=text).first

    def press(self, name, within=None, exact=True):
        (within or self.view).get_by_role("button", name=name, exact=exact).first.click()

    def sees(self, *texts):
        for text in texts:
            expect(self.view).to_contain_text(text)

    def search(self, query):
        box = self.ui.get_by_role("searchbox")
        box.select_text()
        box.press_sequentially(query)  # In Firefox, `fill` sends an event that React ignores.
        box.press("Enter")

    def to_timeline(self):
        back = self.view.get_by_role("button", name="Back", exact=True)
        while back.count():
            back.click()

    def apply(self, button="Apply"):
        self.press(button)
        self.sees("and checked on disk")

    def inspect(self, name):
        """Fails on whatever axe finds. With SCREENSHOTS=FOLDER, leaves a picture there."""
        expect(self.ui.locator(".waiting:visible")).to_have_count(0)
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"))
        if not self.frame.evaluate("'axe' in window"):
            self.frame.evaluate((modules() / "axe-core" / "axe.min.js").read_text("utf-8"))
        violations = self.frame.evaluate(_AXE_RUN)
        assert not violations, "\n".join([name, *violations])

    def look(self, name):
        """Inspects a light, wide page. For pictures, also in the dark and at 300 px."""
        for scheme, width in _LOOKS if os.environ.get("SCREENSHOTS") else _LOOKS[-1:]:
            self.page.emulate_media(color_scheme=scheme)
            self.page.set_viewport_size({"width": width, "height": 800})
            expect(self.page.locator(".tm.narrow")).to_have_count(int(width == 300))
            self.inspect(f"{name}-{scheme}-{width}")
