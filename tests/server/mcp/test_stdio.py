import io
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import StdioServerParameters, types

from agent_time_machine.server.mcp import stdio
from agent_time_machine.server.mcp.registry import discover
from agent_time_machine.server.mcp.server import TimeMachineServer
from agent_time_machine.server.mcp.workspaces import Workspaces
from tests.project import TM
from tests.server.mcp.clients import HANDSHAKE, PATIENCE, YES, Agent, registry
from tests.store.upkeep.stores import holds
from tests.waiting import eventually

ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def call(id, tool, _meta=ENVELOPE, **arguments):
    return request(id, "tools/call", name=f"time_machine_{tool}", arguments=arguments, _meta=_meta)


def handshake(revision="2025-11-25", **capabilities):
    client = {"name": "script", "version": "1"}
    opening = {"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client}
    return [
        request(0, "initialize", **opening),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
    ]


def lines(*messages):
    encoded = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages)
    return b"\n".join(encoded)


@pytest.fixture
def pipe(project):
    """Feeds messages to the transport in this process, and gives all that it wrote."""
    workspaces = Workspaces(None, str(project.root))

    def pipe(*messages, offered=None):
        server = TimeMachineServer(workspaces, offered or registry(client_approves=False))
        written = io.BytesIO()
        anyio.run(stdio.serve_streams, server, io.BytesIO(lines(*messages)), written)
        return [json.loads(line) for line in written.getvalue().splitlines()]

    yield pipe
    workspaces.close()


@pytest.mark.parametrize("cancels", [False, True])
def test_a_client_that_gave_up_on_discovery_can_still_shake_hands(project, pipe, cancels):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 9}}

    *_, greeting, taken = pipe(
        request(9, "server/discover", _meta=ENVELOPE),
        *[cancel] * cancels,
        *handshake(),
        call(1, "snapshot", {}),
    )

    assert greeting["result"]["protocolVersion"] == "2025-11-25"
    assert taken["result"]["structuredContent"]["created"]


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", None])
def test_every_piped_request_is_answered_in_order(project, pipe, revision):
    project.write({"a": "1"})
    opening, meta = (handshake(revision), {}) if revision else ([], ENVELOPE)

    replies = pipe(
        *opening,
        call(1, "snapshot", meta, label="first"),
        call(2, "diff", meta, snapshot_id="first"),
        request(3, "resources/read", uri="tm://snapshots/first/files/a", _meta=meta),
    )

    if revision:
        assert replies.pop(0)["result"]["protocolVersion"] == revision
    assert [reply["id"] for reply in replies] == [1, 2, 3]
    assert "nothing changed" in replies[1]["result"]["content"][0]["text"]
    assert replies[2]["result"]["contents"][0]["text"] == "1"


@pytest.mark.parametrize(("opening", "meta"), [(handshake(), {}), ([], ENVELOPE)])
def test_progress_only_grows_and_ends_before_the_reply(project, pipe, opening, meta):
    project.write({f"src/{number}": str(number) for number in range(300)})
    meta = meta | {"progressToken": "mine", "tm/approved": True}
    trusting = registry(client_approves=True)

    saving = pipe(*opening, call(1, "snapshot", meta, label="whole"))
    project.write({"src": None})
    restore = call(1, "restore", meta, snapshot_id="whole", dry_run=False)
    restoring = pipe(*opening, restore, offered=trusting)

    for *notices, reply in (saving, restoring):
        reports = [each["params"] for each in notices if "method" in each]
        numbers = [report["progress"] for report in reports]
        assert numbers and numbers == sorted(set(numbers))
        assert all(report["message"] and report["progressToken"] == "mine" for report in reports)
        assert reply["result"]["isError"] is False


def test_a_line_that_makes_no_sense_is_answered_and_the_rest_still_runs(good, pipe):
    replies = pipe(
        b"not json",
        b"\xff\xfe",
        b"[]",
        {"id": 1, "method": "tools/list"},
        request(1.5, "tools/list"),
        request(2, "tools/nosuch", _meta=ENVELOPE),
        call(3, "diff", snapshot_id="\ud800"),
        call(4, "status"),
    )

    assert sorted(str(reply["id"]) for reply in replies if "error" in reply) == [
        *"123",
        *["None"] * 4,
    ]
    assert replies[-1]["result"]["structuredContent"]["recorded"]


def test_a_request_with_no_handshake_and_no_envelope_is_told_what_it_lacks(pipe):
    (reply,) = pipe(request(1, "tools/list"))

    assert reply["error"]["code"] == types.INVALID_PARAMS
    assert "initialization" in reply["error"]["message"]


def test_a_script_saved_on_windows_works(good, pipe):
    script = b"\xef\xbb\xbf" + lines(call(1, "status")) + b"\r\n\r\n" + lines(call(2, "status"))

    assert [reply["result"]["isError"] for reply in pipe(script + b"\r\n")] == [False, False]


def test_a_question_that_a_pipe_cannot_answer_stages_the_plan(project, good, pipe):
    restore = call(1, "restore", {}, snapshot_id=good, dry_run=False)

    *_, restored, status = pipe(*handshake(elicitation={}), restore, call(2, "status", {}))

    replies = {reply["id"]: reply["result"]["structuredContent"] for reply in (restored, status)}
    assert (replies[1]["status"], project.files()) == ("staged", {"cart.py": "broken\n"})


def test_a_listener_does_not_keep_the_server_from_ending(good, pipe):
    wanted = {"resourcesListChanged": True}
    listen = request(1, "subscriptions/listen", notifications=wanted, _meta=ENVELOPE)

    replies = pipe(listen, call(2, "status"))

    assert [reply["result"]["isError"] for reply in replies if reply.get("id") == 2] == [False]


def test_a_lone_surrogate_in_a_result_does_not_end_the_server(good, pipe):
    offered = discover(client_approves=False)
    offered.tools["time_machine_status"].render = lambda result: "caf\udce9"

    first, second = pipe(call(1, "status"), call(2, "list_snapshots"), offered=offered)

    assert first["result"]["content"][0]["text"] == r"caf\xe9"
    assert second["result"]["isError"] is False


@pytest.mark.slow
def test_the_scripts_in_the_manual_take_a_snapshot_and_go_back_to_it(project):
    manual = (Path(__file__).parents[3] / "docs" / "mcp.md").read_text(encoding="utf-8")
    take, go_back = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    project.write({"cart.py": "adds up\n"})
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    done = subprocess.run(
        ["sh", "-e", "-c", f"{take}\nrm cart.py\n{go_back}"],
        cwd=project.root,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stderr) == (0, "")
    taken, diff, plan = (
        json.loads(line)["result"]["structuredContent"] for line in done.stdout.splitlines()
    )
    assert (diff["from_id"], diff["patch"].splitlines()[-1]) == (taken["id"], "-adds up")
    assert plan["applied"] and project.files() == {"cart.py": "adds up\n"}


def test_with_no_hook_a_client_gets_back_a_file_that_it_never_asked_to_save(live_project):
    project = live_project
    project.write({"README": "shop\n"})
    server = StdioServerParameters(
        command=TM[0], args=[*TM[1:], "serve"], cwd=project.root, env=dict(os.environ)
    )

    with Agent(server, mode=HANDSHAKE, answer=YES) as agent:
        agent.call("status")
        project.write({"draft.txt": "an hour's work\n"})
        # No call is made meanwhile, so it is the recorder's watcher that saves the file.
        eventually(lambda: project.ctx.recorded and holds(project, "an hour's work\n"))
        project.write({"draft.txt": None})

        deleted = agent.call("list_snapshots", file_path="draft.txt")["snapshots"][0]["id"]
        agent.call("restore", snapshot_id=f"{deleted}^", dry_run=False)

    assert project.files() == {"README": "shop\n", "draft.txt": "an hour's work\n"}


@pytest.mark.slow
def test_a_server_whose_input_is_still_open_ends_quietly_on_ctrl_c(project):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*TM, "serve"], cwd=project.root, **pipes) as server:
        server.stdin.write(lines(call(1, "status")) + b"\n")
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1

        server.send_signal(signal.SIGINT)

        assert (server.wait(PATIENCE), server.stderr.read()) == (130, b"")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--port", "1"], "--http"), (["--allow", "nosuch"], "nosuch"), (["--approve", "yes"], "ask")],
)
def test_a_wrong_flag_is_refused_on_stderr(project, flags, cause):
    done = project.tm("serve", *flags, status=2)

    assert done.stdout == "" and cause in done.stderr
