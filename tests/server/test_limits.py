import json
import subprocess

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import MOST_PATHS
from agent_time_machine.server.actions.history import showing
from agent_time_machine.server.mcp.fitting import LONGEST_MESSAGE
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.scanning import scan
from agent_time_machine.store.scanning.rules import MAX_DEPTH
from tests.project import TM


def gaps(project, snapshot):
    return {gap["path"]: gap["reason"] for gap in showing.show(project.ctx, snapshot)["gaps"]}


@pytest.mark.slow
def test_a_message_that_is_too_long_is_refused_and_the_next_is_answered(project):
    huge = {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"x": "y" * LONGEST_MESSAGE * 2}}
    lines = [json.dumps(huge), json.dumps({"jsonrpc": "2.0", "id": 2, "method": "ping"})]

    done = subprocess.run(
        [*TM, "serve"], input="\n".join(lines), cwd=project.root, capture_output=True, text=True
    )

    refused, answered = map(json.loads, done.stdout.splitlines())
    assert refused["id"] == 1 and "over 16 MB" in refused["error"]["message"]
    assert answered["id"] == 2


def test_too_many_paths_are_refused(project):
    first = project.snapshot({"a": "1"})

    with pytest.raises(BadInput, match="10,001 paths"):
        plans.restore(project.ctx, first, paths=["a"] * (MOST_PATHS + 1))


@pytest.mark.slow
def test_an_undo_takes_as_many_paths_as_a_request_may_name(project):
    project.snapshot({"src/a": "1", "b": "1"})
    project.edit({"src/a": "2"})
    project.edit({"b": "2"})

    others = [f"lib/deep/{number}" for number in range(MOST_PATHS - 1)]
    with pytest.raises(BadInput, match=r"did not change lib/deep/0, .* and 9,99\d more\."):
        project.undo(paths=["src", *others])
    project.undo(paths=["src"])

    assert project.files() == {"src/a": "1", "b": "2"}


def test_a_folder_past_the_file_limit_is_a_gap_until_there_is_room(any_project, monkeypatch):
    project = any_project
    monkeypatch.setattr(scan, "MOST_ENTRIES", 10)
    first = project.snapshot({"src/a": "1"})

    crowded = project.snapshot({f"many/{number}": "" for number in range(20)})
    project.restore(first)

    assert gaps(project, crowded) == {"many": "too-many"} and len(project.files()) == 21
    project.write({f"many/{number}": None for number in range(18)})
    project.pool.handle(project.root).tracker.doubt_everything()
    assert gaps(project, project.snapshot()) == {}


def test_a_folder_past_the_depth_limit_is_a_gap(any_project):
    deepest = "/".join("d" * MAX_DEPTH)

    made = any_project.snapshot({f"{deepest}/a": "1", f"{deepest}/d/b": "1"})

    assert gaps(any_project, made) == {f"{deepest}/d": "too-deep"}
    any_project.snapshot({f"{deepest}/a": None})
    any_project.restore(made)
    assert len(any_project.files()) == 2
