"""`tm/hook`, as `tm serve` takes it. The Hermes plugin's tests follow it on to the recorder."""

import json
import time

import pytest


def replies(project, *flags, **changed):
    event = {"hook": "pre_llm_call", "session_id": "s", "folder": str(project.root)}
    params = {"agent": "hermes", "since": time.time(), "wait": 120, "payload": json.dumps(event)}
    message = {"jsonrpc": "2.0", "id": 7, "method": "tm/hook", "params": params | changed}
    done = project.tm("-C", "/", "serve", *flags, input=json.dumps(message) + "\n")
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_an_event_is_answered_with_no_handshake_even_as_the_input_ends(project):
    project.write({"cart.py": "adds up"})

    [reply] = replies(project, "--approve", "client")

    assert reply == {"jsonrpc": "2.0", "id": 7, "result": {"reply": "{}"}}
    assert project.ctx.recorded


@pytest.mark.parametrize(("flags", "wait"), [([], 120), (["--approve", "client"], -1)])
@pytest.mark.slow
def test_an_agents_server_takes_no_event_and_none_takes_a_broken_one(project, flags, wait):
    [reply] = replies(project, *flags, wait=wait)

    assert (reply["id"], "error" in reply) == (7, True)
    assert not project.ctx.recorded
