"""Takes docs/timeline.png: .venv/bin/python -m tests.hosts.timeline.picture"""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from agent_time_machine.store.recording.sessions import note_stop
from tests.desktop import story
from tests.desktop.serving import tm_ui
from tests.hosts.network import loopback_only
from tests.hosts.timeline.browser import Person, chromium, expect, install
from tests.project import Project

PICTURE = Path(__file__).resolve().parents[3] / "docs" / "timeline.png"


def main(scratch):
    install()
    os.environ.update(HOME=str(scratch / "user"), TM_HOME=str(scratch / "tm"), TM_RECORDER="false")
    minutes_ago, clock = [40], time.time
    with Project(scratch / "shop") as shop:
        with patch("time.time", lambda: clock() - 60 * minutes_ago[-1]):
            story.tell(shop, lambda minutes: minutes_ago.append(minutes_ago[-1] - minutes))
            with shop.pool.use(shop.root) as tracker:
                for who in (story.CODEX, story.CLAUDE):
                    note_stop(tracker.workspace, **who)
        with loopback_only(), tm_ui(shop.root) as (url, _), chromium(scratch / "user") as browser:
            size = {"width": 1280, "height": 720}
            page = browser.new_page(viewport=size, device_scale_factor=1.5, locale="en-GB")
            page.goto(url)
            person = Person(page)
            person.prompt("speed up pricing").click()
            person.sees("ROUND_DOWN")
            expect(person.prompt("add French")).to_contain_text("tests passed")
            page.screenshot(path=PICTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
