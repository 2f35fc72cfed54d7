"""`tm ui` as a browser meets it. tests/hosts/timeline has the browser."""

import json
import os
import socket
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from agent_time_machine import desktop
from agent_time_machine.server.cli.commands.ui import DEFAULT_PORT
from agent_time_machine.server.mcp.http import saved_token
from tests.desktop.serving import page_server, tm_ui


def send(url, path, method="GET", body=None, **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path, body, named)
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode(), reply.headers


def read_overview(url, token, **headers):
    uri, revision = "tm://ui/overview", "2026-07-28"
    meta = {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    message = {"jsonrpc": "2.0", "id": 1, "method": "resources/read"}
    return send(
        url,
        "/mcp",
        "POST",
        json.dumps(message | {"params": {"uri": uri, "_meta": meta}}),
        Authorization=f"Bearer {token}",
        Accept="application/json, text/event-stream",
        Content_Type="application/json",
        MCP_Protocol_Version=revision,
        Mcp_Method="resources/read",
        Mcp_Name=uri,
        **headers,
    )


@pytest.fixture
def served(project):
    project.snapshot({"cart.py": "adds up\n"})
    with page_server(project.root) as both:
        yield both


def test_the_page_is_public_holds_no_secret_and_may_load_nothing(served):
    url, page = served

    status, html, headers = send(url, "/")

    assert (status, html) == (200, desktop.page()) and page.token not in html
    policy = dict(part.split(" ", 1) for part in headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["connect-src"] == "'self'"
    assert policy["script-src"].startswith("'sha256-") and " " not in policy["script-src"]


def test_history_needs_this_runs_token_and_a_loopback_host_and_origin(served, project):
    url, page = served

    assert read_overview(url, page.token)[0] == 200
    for other in ("", page.ticket, saved_token(project.home)):
        assert read_overview(url, other)[0] == 401
    assert read_overview(url, page.token, Origin="http://elsewhere.example")[0] == 403
    assert read_overview(url, page.token, Host="elsewhere.example")[0] == 421
    assert send(url, "/", Host="elsewhere.example")[0] == 421


@pytest.mark.slow
def test_the_browser_is_started_with_a_ticket_that_works_once(project, tmp_path):
    os.mkfifo(opened := tmp_path / "opened")
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o755)

    with tm_ui(project.root, ["--port", "0"], os.environ | {"BROWSER": str(browser)}) as (url, ui):
        token, given = url.partition("#token=")[2], opened.read_text().strip()
        ticket = given.partition("#ticket=")[2]

        assert token not in given
        assert send(url, "/token", "POST", Tm_Ticket="guess")[0] == 401
        assert send(url, "/token", "POST", Tm_Ticket=ticket)[:2] == (200, token)
        assert send(url, "/token", "POST", Tm_Ticket=ticket)[0] == 401
        assert '\\"recorded\\": true' in read_overview(url, token)[1]
        ui.terminate()
        assert ui.wait() == 0


def test_with_its_usual_port_taken_it_takes_another(project):
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PORT)))
        url, _ = stack.enter_context(tm_ui(project.root, ["--no-open"]))

        assert urlsplit(url).port != DEFAULT_PORT and send(url, "/")[0] == 200


def test_a_port_that_is_taken_or_a_folder_that_is_missing_is_refused(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        refused = project.tm("ui", "--no-open", "--port", port, status=1)
    missing = project.tm("-C", "nowhere", "ui", "--no-open", "--port", "0", status=1)

    assert "Choose another with --port" in refused.stderr
    assert "is not a folder" in missing.stderr
