"""One undo across workspaces, with dates and links, through the installed hook."""

import os

import pytest

from tests.project import Project, picture
from tests.server.events.test_installed import Installed
from tests.store.plans.test_dates_and_links import dates, is_one_file, set_dates
from tests.store.upkeep.stores import MB, noise

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("recorder", [True, False], ids=["recorder", "alone"])
def test_all_that_one_command_destroyed_comes_back(scratch_environment, monkeypatch, recorder):
    if recorder:
        monkeypatch.delenv("TM_RECORDER")
    with Project(scratch_environment / "code/shop", recorder=recorder) as shop:
        settings = scratch_environment / ".claude/settings.json"
        files = {
            "video.mp4": noise(0, 25 * MB),
            ".env": "KEY=not-a-real-one-123\n",
            "build/notes.txt": "mine",
            "../B/lib.py": "works",
            "../../Pictures/2019/a.jpg": "a photo",
        }
        shop.write(files | {".gitignore": "build/\n", "../B/.hg/store": "", "a": "old\n"})
        os.link(shop.root / "a", shop.root / "b")
        dated = [*files, "../../Pictures/2019"]
        before = set_dates(shop.root, dated)
        claude = Installed(shop)
        pictures = picture(scratch_environment / "code"), settings.read_text()
        claude.prompt("clean up")
        claude.shell(
            "rm -r video.mp4 .env build ../B/lib.py ~/Pictures; sed -i s/old/new/ a; "
            "echo {} > ~/.claude/settings.json"
        )

        staged = shop.json("undo", status=3, process=True)
        shop.tm("approve", staged["id"], "--yes", process=True)

        assert (picture(scratch_environment / "code"), settings.read_text()) == pictures
        assert dict(zip(dated, dates(shop.root, dated), strict=True)) == dict(
            zip(dated, before, strict=True)
        )
        assert is_one_file(shop.root, "a", "b")
