"""Eight writers, four readers and a pruner on one workspace. CALLS sets how many calls in all."""

import json
import os
import socket

import pytest

from agent_time_machine.server.actions import export
from agent_time_machine.server.actions.history import diffs, listing, showing
from agent_time_machine.server.actions.status import status
from agent_time_machine.server.events.answering import answer
from agent_time_machine.server.runtime.address import socket_path
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.timeline import Cause
from tests.project import Project
from tests.store.failures.faults import forked, status_of
from tests.store.upkeep.stores import assert_sound, prune, saved

CALLS = int(os.environ.get("CALLS", "120"))
WRITERS = 8


def through_the_recorder(project, request):
    with socket.socket(socket.AF_UNIX) as recorder:
        recorder.connect(str(socket_path(project.home.path)))
        recorder.sendall(request)
        recorder.shutdown(socket.SHUT_WR)
        return recorder.makefile("rb").read()


def write(root, writer):
    """Half of the writers do the recording themselves, as a hook does with no recorder."""
    with Project(root) as project:
        for number in range(CALLS // WRITERS):
            name = f"w{writer}/{number % 5}"
            for event in ("PreToolUse", "PostToolUse"):
                payload = {
                    "hook_event_name": event,
                    "session_id": f"session-{writer}",
                    "cwd": str(root),
                    "tool_name": "Write",
                    "tool_use_id": f"{writer}-{number}",
                    "tool_input": {"file_path": str(root / name)},
                }
                request = b"hook\0agent=claude-code\0wait=120\0\0" + json.dumps(payload).encode()
                if writer % 2:
                    assert through_the_recorder(project, request) == b"{}"
                else:
                    assert answer(project.pool, request) == b"{}"
                if event == "PreToolUse":
                    project.write({name: f"{writer}-{number}"})
    return 0


def repeat(root, done, act):
    project = Project(root, recorder=True)
    while not done.exists():
        act(project)
    return 0


def read_newest(project):
    for snapshot in listing.list_snapshots(project.ctx, limit=5)["snapshots"]:
        assert showing.show(project.ctx, snapshot["id"], patch=True)["id"] == snapshot["id"]


OTHERS = [
    read_newest,
    lambda project: diffs.diff(project.ctx, "first"),
    lambda project: status(project.ctx),
    lambda project: export.export(project.ctx),
    prune,
]


@pytest.mark.timeout(180 + CALLS)
@pytest.mark.slow
def test_every_call_is_on_the_timeline(live_project, tmp_path):
    project, root, done = live_project, live_project.root, tmp_path / "done"
    project.snapshot({f"w{writer}/0": "" for writer in range(WRITERS)}, label="first")
    project.ctx.close()

    writers = [forked(lambda writer=writer: write(root, writer)) for writer in range(WRITERS)]
    others = [forked(lambda act=act: repeat(root, done, act)) for act in OTHERS]
    outcomes = [*map(status_of, writers)]
    done.touch()
    assert {*outcomes, *map(status_of, others)} == {0}

    snapshots = project.ctx.workspace.snapshots
    recorded = [
        (snapshot.call.session, saved(project, snapshot.id, row.path.decode()).decode())
        for snapshot in snapshots.where(SnapshotQuery(causes=[Cause.CALL]))
        for row in snapshots.changes(snapshot)
    ]
    made = {(f"session-{w}", f"{w}-{n}") for w in range(WRITERS) for n in range(CALLS // WRITERS)}
    # A reader may catch a file between its creation and its first byte.
    assert {pair for pair in recorded if pair[1]} == made
    assert snapshots.newest(SnapshotQuery(by_call=False)).seq == 1
    assert_sound(project)
