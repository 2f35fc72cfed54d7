import json
import sys

import pytest

from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.server.events.notices import FAILED_TESTS as HINT
from tests.server.events.dialects import Claude, Codex
from tests.store.finding.broken_projects import PROJECTS

SHOP = PROJECTS["unittest"]
TESTS = f"{sys.executable} -S -B -m unittest"


@pytest.mark.parametrize("dialect", [Claude, Codex], ids=["with a status", "with none"])
def test_a_failed_test_gets_one_line_and_recover_needs_no_input(project, dialect):
    project.snapshot(SHOP.files)
    agent = dialect(project)
    assert agent.shell(TESTS) == {}
    agent.write(SHOP.path, SHOP.fault[SHOP.path])

    reply = agent.shell(TESTS)

    assert reply["hookSpecificOutput"]["additionalContext"] == HINT
    assert HINT not in json.dumps(agent.shell("grep -r FAILED . || echo '1 failed'; false"))
    result = recover(project.ctx)
    assert (result["suspects"][0]["id"], result["confidence"]) == (agent.calls()[0]["id"], "high")
    assert result["suggested_verify_command"] == TESTS
