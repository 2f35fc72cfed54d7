"""MCP over streamable HTTP: on loopback only, and only for whoever can read the token."""

import os
import re
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from agent_time_machine.server.mcp.fitting import LONGEST_MESSAGE
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import BadInput, writing_in
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.system import is_private

PATH = "/mcp"
TOKEN_FILE = "http-token"

_HOSTS = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
_LOOPBACK_ONLY = TransportSecuritySettings(
    allowed_hosts=_HOSTS, allowed_origins=[f"http://{host}" for host in _HOSTS]
)
_USABLE_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{32,}")


def saved_token(home: Home) -> str:
    """The home's token, made on first use. One that is weak, or that others
    could have read, is replaced."""
    home.create()
    path = home.path / TOKEN_FILE
    with writing_in(path):
        with suppress(FileNotFoundError):
            token = path.read_text("utf-8-sig", "replace").strip()
            if _USABLE_TOKEN.fullmatch(token) and is_private(path):
                return token
        token = secrets.token_urlsafe(32)
        durable.replace(path, f"{token}\n".encode())
        durable.make_private(path)
    return token


def listen(port: int) -> socket.socket:
    """A socket that already queues connections, so that its address can be printed at once."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BadInput(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}.",
            hint="Choose another with --port; 0 takes any free one.",
        ) from error
    # Connections inherit this. Without it a reply in two writes waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def origin(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def build_app(server: Server[Any], token: str, routes: Sequence[BaseRoute] = ()) -> ASGIApp:
    """Extra `routes` get the Host and Origin checks but need no token, since a browser cannot
    send one for a page. They must therefore serve nothing from the store."""
    mcp_app = server.streamable_http_app(
        streamable_http_path=PATH, max_request_body_size=LONGEST_MESSAGE
    )
    mcp_app.router.routes.extend(routes)
    loopback = TransportSecurityMiddleware(_LOOPBACK_ONLY)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            request = Request(scope)
            refusal = await loopback.validate_request(request) or _check_token(request, token)
        await (refusal or mcp_app)(scope, receive, send)

    return guarded


def serve(
    server: Server[Any], listener: socket.socket, token: str, routes: Sequence[BaseRoute] = ()
) -> None:
    """Serves until interrupted."""
    config = uvicorn.Config(
        build_app(server, token, routes),
        log_config=None,
        access_log=False,
        lifespan="on",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=1,  # streams of notices never end by themselves
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _check_token(request: Request, token: str) -> Response | None:
    if not request.scope["path"].startswith(PATH):
        return None
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), token.encode()):
        return None
    return PlainTextResponse(
        "Send `Authorization: Bearer TOKEN`. The server said where the token is when it started.\n",
        status_code=401,
        headers={"WWW-Authenticate": "Bearer"},
    )
