"""What was stored without today's redaction is covered as it is read."""

import json

import pytest

from agent_time_machine.server.actions.finding.searching import search


@pytest.fixture
def old(project):
    """The rows hold a password that nothing has redacted."""
    project.snapshot({"a": "1"})
    project.prompt("the password is MARK")
    with project.call("echo MARK | sudo -S touch b"):
        project.write({"b": ""})
    with project.call("echo MARK | sudo -S pytest", exit_status=1, output="MARK: not found"):
        pass
    project.undo()
    sql = project.ctx.workspace.sql
    columns = "runs.record runs.output snapshots.record sessions.prompt"
    for table, column in (one.split(".") for one in columns.split()):
        plain = f"replace(replace({column}, '[redacted]', 'zebra'), 'MARK', 'zebra')"
        sql.query(f"UPDATE {table} SET {column} = {plain}")
        assert sql.value(f"SELECT count(*) FROM {table} WHERE instr({column}, 'zebra')")
    return project


def test_calls_outputs_titles_and_sessions_are_redacted(old):
    workspace = old.ctx.workspace

    read = [workspace.runs.where(), workspace.runs.sessions(), workspace.snapshots.latest()]

    assert "zebra" not in repr(read)
    assert read[0][0].output == "[redacted]: not found"


def test_search_neither_confirms_nor_quotes_a_password(old):
    assert search(old.ctx, "zebra")["mentions"] == []
    found = search(old.ctx, "sudo")["mentions"]
    assert found
    assert "zebra" not in json.dumps(found)
