"""Homes that earlier releases wrote. Never make an archive again: add one for each new format.

format-1.tar.gz has a pack with deltas, loose objects that are still in the log, calls, a run, an
undo, a staged plan, a label, a sealed file, gaps, ignored files, and odd names and modes.
"""

import json
import os
import tarfile
from pathlib import Path

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.history import listing, showing
from agent_time_machine.store.platform.system import held_mode
from tests import needs
from tests.project import Project, picture
from tests.store.upkeep.stores import assert_sound


def spelt(folder):
    return {
        path: [part.hex() if isinstance(part, bytes) else part for part in seen]
        for path, seen in picture(folder).items()
    }


def held(state):
    """As much of it as this system can hold."""
    found = {}
    for path, (kind, detail, *rest) in state.items():
        if kind != "link":
            found[path] = [kind, held_mode(detail, is_folder=kind == "folder"), *rest]
        elif needs.has("symlinks"):
            found[path] = [kind, detail]
    return found


def like(results, models):
    return [{key: one[key] for key in model} for one, model in zip(results, models, strict=True)]


def test_a_home_of_format_1_opens_whole(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    (record,) = tmp_path.glob("home/workspaces/*/workspace.json")
    root = os.path.realpath(tmp_path / "shop")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"path": root}))

    with Project(tmp_path / "shop", home=tmp_path / "home") as project:
        project.root.rmdir()
        listed = listing.list_snapshots(project.ctx)
        assert like(listed["snapshots"], expected["snapshots"]) == expected["snapshots"]
        assert like(listed["runs"], expected["runs"]) == expected["runs"]
        gaps = showing.show(project.ctx, "start")["gaps"]
        assert {gap["path"] for gap in gaps} >= {"pipe", "node_modules"}

        for snapshot, state in expected["states"].items():
            names = sorted({path.partition("/")[0] for path in state})
            project.restore(snapshot, paths=names, ignored=True, to=str(tmp_path / snapshot))
            assert spelt(tmp_path / snapshot) == held(state)

        project.restore(snapshot, paths=names, ignored=True)
        assert project.apply(plans.get(project.ctx, expected["staged"]))["applied"]
        assert "price_3 = 3\n" in project.files()["src/cart.py"]
        assert_sound(project)
