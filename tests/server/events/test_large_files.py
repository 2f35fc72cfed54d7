"""Files of their real size, through the installed hooks, with default settings."""

import filecmp
import shutil
import sys

import pytest

from agent_time_machine.store.recording import backlog
from tests.project import Project
from tests.server.events.dialects import bash
from tests.server.events.test_installed import Installed
from tests.store.upkeep.stores import MB, assert_sound, noise
from tests.waiting import eventually

pytestmark = pytest.mark.slow

RESET = """import os, sqlite3, sys
if os.path.exists("data/app.db"):
    os.remove("data/app.db")
database = sqlite3.connect("data/app.db")
database.execute("CREATE TABLE t (x)")
database.executemany("INSERT INTO t VALUES (randomblob(1 << 20))", [()] * int(sys.argv[1]))
database.commit()
"""


@pytest.fixture(params=[True, False], ids=["recorder", "alone"])
def shop(request, tmp_path, monkeypatch):
    if request.param:
        monkeypatch.delenv("TM_RECORDER")
    with Project(tmp_path / "shop", recorder=request.param) as made:
        yield made


@pytest.mark.parametrize("size", [25, 70])
def test_a_video_that_the_first_call_deletes_comes_back(shop, size):
    shop.write({"video.mp4": noise(0, size * MB)})
    Installed(shop).shell("rm video.mp4")

    shop.tm("undo", "--yes")

    assert (shop.root / "video.mp4").read_bytes() == noise(0, size * MB)
    assert_sound(shop)


@pytest.mark.parametrize(("size", "new_size"), [(8, 0), (8, 9), (100, 40)])
def test_an_ignored_database_that_a_script_recreates_comes_back(shop, tmp_path, size, new_size):
    shop.write({".gitignore": "data/\n", "reset.py": RESET, "data/notes": ""})
    bash(f"{sys.executable} reset.py {size}", shop.root)
    original = shutil.copy(shop.root / "data/app.db", tmp_path)
    Installed(shop).shell(f"{sys.executable} reset.py {new_size}")

    shop.tm("undo", "--yes")

    assert filecmp.cmp(shop.root / "data/app.db", original, shallow=False)


def test_a_large_file_is_saved_with_nobody_asking(shop):
    shop.write({"video.mp4": noise(0, 40 * MB)})
    Installed(shop).prompt("hello")
    workspace = shop.ctx.workspace

    eventually(lambda: not backlog.unread(workspace))

    assert workspace.trees.at(workspace.snapshots.latest().after, b"video.mp4").is_content


def test_a_25_mb_text_file_still_merges(project):
    rows = [f"{number},{'x' * 240}\n" for number in range(100_000)]
    project.snapshot({"rows.csv": "".join(rows)})
    call = project.edit({"rows.csv": "".join(["agent\n", *rows])})
    project.snapshot({"rows.csv": "".join(["agent\n", *rows, "person\n"])})

    project.undo(call)

    assert project.files()["rows.csv"] == "".join([*rows, "person\n"])
