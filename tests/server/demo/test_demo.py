import os

import pytest

from agent_time_machine.server.demo import scenes
from agent_time_machine.server.demo.run import run_demo
from agent_time_machine.store.model.errors import TimeMachineError
from tests.project import picture


@pytest.mark.slow
def test_the_demo_plays_every_scene_and_leaves_nothing_behind(
    project, tmp_path, scratch_environment, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.delenv("TM_RECORDER")
    before = picture(scratch_environment)

    done = project.tm("demo", process=True)

    lines = done.stdout.splitlines()
    titles = [title for title, _ in scenes.discover()]
    assert [line for line in lines if line in titles] == titles
    assert lines[-1].startswith("Every check passed.") and done.stderr == ""
    assert (picture(scratch_environment), project.files()) == (before, {})
    assert os.listdir(temporary) == []


def test_a_scene_that_is_not_true_fails_the_demo(monkeypatch):
    async def untrue(stage):
        await stage.call("time_machine_diff", snapshot_id="nosuch")

    monkeypatch.setattr(scenes, "discover", lambda: [("Untrue", untrue)])

    with pytest.raises(TimeMachineError, match="The demo went wrong: time_machine_diff failed"):
        run_demo(lambda line, heading: None)
