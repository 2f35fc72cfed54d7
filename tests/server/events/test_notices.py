from unittest import mock

import pytest

from agent_time_machine.server.actions.overview import overview
from agent_time_machine.server.actions.status import status
from agent_time_machine.server.recorder.background import Background
from agent_time_machine.store.model.errors import CannotWrite
from tests.project import Project
from tests.server.events.dialects import Claude
from tests.store.upkeep.stores import MB, days_later, noise, prune
from tests.waiting import eventually


@pytest.fixture
def other(tmp_path, project):
    with Project(tmp_path / "other") as made:
        yield made


def told(session):
    """What the person has heard since this was last asked, after two more prompts."""
    session.prompt("go on")
    session.prompt("go on")
    replies, session.replies = session.replies, []
    return [reply["systemMessage"] for reply in replies if "systemMessage" in reply]


def churn(project, seeds):
    project.configure("quota_mb = 3")
    for seed in seeds:
        project.snapshot({"data.bin": noise(seed, MB // 2)})
    prune(project)


@pytest.mark.slow
def test_an_eviction_is_told_once_a_day_and_stays_in_sight(project, other):
    claude = Claude(project)
    churn(project, range(8))

    assert told(Claude(other)) == []
    (message,) = told(claude)
    assert str(project.root) in message and "data.bin" in message and "quota_mb" in message
    churn(project, range(8, 14))
    assert told(claude) == told(Claude(project, "two")) == []
    assert "data.bin" in overview(project.ctx)["status"]["warnings"][0]
    assert all("lost history" in project.tm(*words).stdout for words in ([], ["status"]))
    with days_later(2):
        churn(project, range(14, 20))
        assert len(told(claude)) == 1
    with days_later(30):
        assert "lost history" not in " ".join(status(project.ctx)["warnings"])


def test_a_notice_of_a_workspace_with_no_session_is_told_in_another(project, other):
    churn(project, range(8))

    with days_later(0.1):
        (message,) = told(Claude(other))

    assert str(project.root) in message


def test_content_that_is_turned_away_is_told_once_an_episode(project):
    project.configure("quota_mb = 3")
    claude = Claude(project)

    for folder in ("data", "more"):
        for batch in "ab":
            with claude.running("./generate"):
                project.write({f"{folder}/{batch}": noise(folder + batch, 3 * MB)})
        (message,) = told(claude)
        assert f"{folder}/a" in message and "not being saved" in message
        assert "not being saved" in status(project.ctx)["warnings"][0]
        claude.shell(f"rm -r {folder}")
        assert told(claude) == [] and "quota" not in " ".join(status(project.ctx)["warnings"])


def test_a_failure_of_the_recorder_is_told_once(project):
    project.snapshot({"a": "1"})
    error = CannotWrite("The disk is full.", hint="Free some.")

    with mock.patch("agent_time_machine.server.recorder.background.record_burst") as burst:
        burst.side_effect = error
        background = Background(project.pool.handle(project.root))
        eventually(project.home.notices.untold)
        background.close()

    (message,) = told(Claude(project))
    assert message.endswith("The disk is full. Free some.")
