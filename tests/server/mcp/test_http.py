import os
import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from agent_time_machine.server.mcp import http
from agent_time_machine.server.runtime.environment import find_home
from agent_time_machine.store.model.errors import BadInput
from tests import needs
from tests.server.mcp.clients import HANDSHAKE, PATIENCE, YES, Agent, http_server


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One real server for the tests of this file."""
    user = tmp_path_factory.mktemp("served").resolve()
    (root := user / "project").mkdir()
    env = {name: str(user) for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA")}
    env |= {"TM_HOME": str(user / "tm"), "TM_RECORDER": "false"}
    env |= {"SYSTEMROOT": os.getenv("SYSTEMROOT", "")}  # Without it, Windows has no sockets.
    with http_server(root, env=env) as (url, token, process):
        yield SimpleNamespace(root=root, url=url, token=token)
        process.terminate()
        assert process.wait(PATIENCE) == 0 or not needs.has("signals")


def post(served, **headers):
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": envelope}}
    sent = {
        "Authorization": f"Bearer {served.token}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/list",
    } | headers
    sent = {name: value for name, value in sent.items() if value is not None}
    return httpx2.post(served.url, json=body, headers=sent, timeout=PATIENCE, trust_env=False)


def test_a_person_approves_a_restore_over_http(served, mode):
    file = served.root / f"{mode}.txt"
    file.write_text("kept")
    authorised = {"Authorization": f"Bearer {served.token}"}
    web = httpx2.AsyncClient(headers=authorised, timeout=PATIENCE, trust_env=False)

    with Agent(streamable_http_client(served.url, http_client=web), mode, YES) as agent:
        saved = agent.call("snapshot")["id"]
        file.unlink()
        agent.call("restore", snapshot_id=saved, file_path=file.name, dry_run=False)

    assert (len(agent.questions), file.read_text()) == (1, "kept")


@pytest.mark.filterwarnings("ignore:.*subscribe")
def test_each_handshake_session_keeps_its_own_subscriptions(served):
    def connect():
        authorised = {"Authorization": f"Bearer {served.token}"}
        web = httpx2.AsyncClient(headers=authorised, timeout=PATIENCE, trust_env=False)
        return Agent(streamable_http_client(served.url, http_client=web), HANDSHAKE)

    with connect() as staying:
        with connect() as leaving:
            leaving.run(leaving.client.subscribe_resource, "tm://plans")
            staying.run(staying.client.subscribe_resource, "tm://timeline")
        (served.root / "news.txt").write_text("new")
        staying.call("snapshot")

        assert staying.notices.get(timeout=PATIENCE).params.uri == "tm://timeline"


def test_the_server_listens_on_loopback(served):
    assert urlsplit(served.url).hostname == "127.0.0.1"
    assert post(served).status_code == 200


@pytest.mark.parametrize("given", [None, "Bearer", "Bearer wrong", "Basic {}", "{}", "Bearer {}x"])
def test_a_request_without_the_token_is_refused(served, given):
    reply = post(served, Authorization=given and given.format(served.token))

    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert served.token not in reply.text


def test_a_page_from_another_site_is_refused_even_with_the_token(served):
    assert post(served, Host="shop.example").status_code == 421
    assert post(served, Origin="http://shop.example").status_code == 403
    assert post(served, Origin="null").status_code == 403
    assert post(served, Origin=served.url.removesuffix("/mcp")).status_code == 200


def test_the_token_is_its_owners_alone_and_outlives_the_server():
    home = find_home()

    token = http.saved_token(home)

    assert needs.may_have_mode(home.path / "http-token", 0o600)
    assert http.saved_token(home) == token


def test_a_token_that_an_editor_saved_again_still_holds():
    home = find_home()
    token = http.saved_token(home)

    (home.path / "http-token").write_bytes(f"\ufeff{token}\r\n".encode())

    assert http.saved_token(home) == token


@pytest.mark.parametrize(
    ("text", "permissions"),
    [("t" * 43, 0o644), ("short", 0o600), ("", 0o600), ("t" * 43 + "\n# mine", 0o600)],
)
def test_a_token_that_is_exposed_or_unusable_is_replaced(text, permissions):
    home = find_home()
    home.create()
    (home.path / "http-token").write_text(text)
    os.chmod(home.path / "http-token", permissions)

    token = http.saved_token(home)

    assert token != text and len(token) >= 32


def test_a_port_in_use_is_an_error_with_a_way_out():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(BadInput) as refusal:
        http.listen(taken.getsockname()[1])

    assert "in use" in refusal.value.message and "--port" in refusal.value.hint
