"""Nobody reads what the daily job prints, so a loss that it finds is told through an agent."""

import shlex

from agent_time_machine.server.actions.status import status
from tests.server.brain.homes import SAVED, database
from tests.server.events.dialects import Claude
from tests.server.events.test_notices import told
from tests.store.upkeep.stores import days_later


def losses(warnings):
    return [warning for warning in warnings if "found a loss" in warning]


def test_a_backup_of_a_wiped_home_is_told_once_and_shown_until_a_restore(backups, hermes, project):
    backups.run("backup")
    assert project.home.notices.untold() == []
    hermes.write(dict.fromkeys(SAVED) | {"SOUL.md": "The default.\n"})

    backups.run("backup")
    backups.run("backup")

    with days_later(0.1):
        (message,) = told(Claude(project))
        assert told(Claude(project, "two")) == []
    (shown,) = losses(backups.run("status")["warnings"])
    assert losses(status(hermes.ctx)["warnings"]) == [shown]
    assert str(hermes.root) in message and "Most files are gone" in message

    backups.run(*shlex.split(message.split("`")[1])[2:], "--yes")
    assert hermes.files().items() >= SAVED.items()
    assert losses(backups.run("status")["warnings"]) == []


def test_an_emptied_database_is_told_with_the_archive_that_was_kept(backups, hermes, project):
    database(hermes.root / "state.db", ["one", "two", "three"]).close()
    backups.run("sessions")
    (hermes.root / "state.db").unlink()
    database(hermes.root / "state.db", []).close()

    backups.run("sessions")

    (kept,) = (branch for branch in backups.branches() if "-before-" in branch)
    with days_later(0.1):
        (message,) = told(Claude(project))
    assert kept in message and losses(backups.run("status")["warnings"])

    backups.restore(hermes.root, "--archive", kept, "--yes")
    assert losses(backups.run("status")["warnings"]) == []
