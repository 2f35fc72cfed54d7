"""The timeline in Chromium: a long history beside a short one, and a long diff beside diff2html."""

import os
import statistics
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness.measure import Row, timed
from tests.desktop import story
from tests.desktop.serving import tm_ui
from tests.hosts import installs
from tests.hosts.network import loopback_only
from tests.hosts.timeline.browser import chromium, install
from tests.project import Project

ROUNDS = 5
FRAMES = 120
# A fast flick of the wheel.
SCROLL = """async (list, frames) => {
    while (frames--) {
        list.scrollTop += 100;
        await new Promise(requestAnimationFrame);
    }
}"""
DRAWN = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
DIFF2HTML = """(patch) => {
    new Diff2HtmlUI(document.querySelector("main"), patch, { highlight: true }).draw();
}"""


@contextmanager
def tab(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(0)
        yield context.new_page()


def frame_cost(page, scrolled):
    """The page's processor time for each frame, which other load does not inflate."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.locator(scrolled).evaluate(SCROLL, FRAMES)
    spent = {
        each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
    }
    return spent["TaskDuration"] * 1000 / FRAMES


def medians(rounds):
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def ours(browser, project, first_row, scrolled):
    """From the address to the first rows on screen, and the cost of a frame while scrolling."""

    def one_round():
        with tab(browser) as page:

            def show():
                page.goto(url)
                page.wait_for_function("row => document.querySelector(row)", arg=first_row)
                page.evaluate(DRAWN)

            return timed(show)[0], frame_cost(page, scrolled)

    with tm_ui(project.root) as (url, _):
        return medians([one_round() for _ in range(ROUNDS)])


def diff2html(browser, bundles, patch):
    """The drawing alone: its script is loaded, and the patch is handed to it."""
    with tab(browser) as page:
        page.set_content("<!doctype html><main></main>")
        page.add_style_tag(path=bundles / "css" / "diff2html.min.css")
        page.add_script_tag(path=bundles / "js" / "diff2html-ui.min.js")
        elapsed, _ = timed(lambda: (page.evaluate(DIFF2HTML, patch), page.evaluate(DRAWN)))
        return elapsed, frame_cost(page, "html")


def main(scratch):
    install()
    bundles = installs.npm("diff2html@3.5.0") / "node_modules" / "diff2html" / "bundles"
    os.environ.update(HOME=str(scratch / "user"), TM_HOME=str(scratch / "tm"), TM_RECORDER="false")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with loopback_only(), chromium(scratch / "user") as browser:
        history = {}
        for count in (10_000, 300):
            with Project(scratch / f"history-{count}") as project:
                story.lengthen(project, count)
                history[count] = ours(browser, project, "[role=option]", "[role=listbox]")
        with Project(scratch / "diff") as project:
            story.long_diff(project, 20_000)
            diff = ours(browser, project, ".code", ".diff .scroller")
            peer = diff2html(browser, bundles, project.tm("diff", "last^", "last").stdout)
    for at, work in enumerate(("first rows on screen", "CPU for a scrolled frame")):
        short = {"300 snapshots": history[300][at]}
        print(Row(f"10,000 snapshots: {work}", history[10_000][at], short))
        print(Row(f"20,000-line diff: {work}", diff[at], {"diff2html 3.5.0": peer[at]}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
