import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import folder
from agent_time_machine.server.runtime import collector
from agent_time_machine.server.runtime.environment import home_path
from agent_time_machine.store.platform import processes

if TYPE_CHECKING:
    from agent_time_machine.server.mcp.workspaces import Workspaces

DEFAULT_PORT = 8477


@tm_command(
    "serve",
    examples=[
        "tm serve                   what an MCP client runs, in the project's folder",
        "tm serve --allow ~/code    let tools name other projects under ~/code",
        "tm serve --http --port 0   listen on any free loopback port",
    ],
)
@click.option("--http", is_flag=True, help="Listen on loopback HTTP, instead of stdin and stdout.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"With --http: the port, {DEFAULT_PORT} by default. 0 takes any free one.",
)
@click.option(
    "--approve",
    type=click.Choice(["ask", "client"]),
    default="ask",
    help='"client" trusts a request whose _meta says that a person approved it. For your own '
    "scripts, never for an agent.",
)
@click.option(
    "--allow",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    multiple=True,
    help="Let tools name workspaces under DIR too. Can be repeated.",
)
def command(
    tm: Invocation, http: bool, port: int | None, approve: str, allow: tuple[Path, ...]
) -> None:
    """Run the MCP server, and record the workspace while it runs."""
    if port is not None and not http:
        raise click.UsageError("--port needs --http.")
    logging.basicConfig(level=logging.WARNING, format="tm serve: %(message)s")
    from agent_time_machine.server.mcp.workspaces import Workspaces

    workspaces = Workspaces(tm.home, tm.directory, allow)
    # Recording starts first, because importing mcp takes a second in which files can be lost.
    with workspaces.recording():
        if not http:
            _serve_stdio(workspaces, tm.home, client_approves=approve == "client")
            return
        from agent_time_machine.server.cli.mcp_server import build_server
        from agent_time_machine.server.mcp import http as web

        server = build_server(workspaces, client_approves=approve == "client")
        with web.listen(DEFAULT_PORT if port is None else port) as listener:
            token = web.saved_token(tm.ctx.home)
            url, file = web.origin(listener) + web.PATH, str(tm.ctx.home.path / web.TOKEN_FILE)
            tm.report(
                {"url": url, "token_file": file},
                [url, f"Send `Authorization: Bearer TOKEN`, with the token in {folder(file)}"],
            )
            processes.on_terminate(processes.interrupt)
            web.serve(server, listener, token)


def _serve_stdio(workspaces: "Workspaces", home: str | None, *, client_approves: bool) -> None:
    # MCP gets its own descriptors, so that a stray print or a child process cannot corrupt it.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    from agent_time_machine.server.mcp.hermes.conversations import Conversations

    conversations = Conversations()
    if client_approves:
        from agent_time_machine.server.mcp.hooks import answer_hooks

        incoming = answer_hooks(incoming, outgoing, home_path(home), conversations)
        if not incoming.peek(1):  # A client that sends only hooks never needs the SDK.
            return
    with collector.loading():
        from agent_time_machine.server.cli.mcp_server import build_server
        from agent_time_machine.server.mcp import stdio
        from agent_time_machine.server.mcp.hermes.requests import Translator

        server = build_server(workspaces, client_approves=client_approves)
    if client_approves:
        server.middleware.insert(0, Translator(conversations))
    stdio.serve(server, incoming, outgoing)
