import logging
import threading

import click

from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import folder
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import processes, system

DEFAULT_PORT = 8478


@tm_command(
    "ui",
    examples=[
        "tm ui                         open this project's timeline",
        "tm ui --no-open --port 9000   only print the address, to reach it through ssh -L",
    ],
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"The loopback port. By default {DEFAULT_PORT}, or any free one if that is taken.",
)
@click.option("--no-open", is_flag=True, help="Do not start a browser.")
def command(tm: Invocation, port: int | None, no_open: bool) -> None:
    """Show the timeline in a browser, and record the workspace meanwhile."""
    logging.basicConfig(level=logging.WARNING, format="tm ui: %(message)s")
    from agent_time_machine.server.actions.health import not_recorded
    from agent_time_machine.server.mcp.workspaces import Workspaces

    if not tm.ctx.root.is_dir() and not tm.ctx.recorded:
        raise BadInput(not_recorded(tm.ctx))
    workspaces = Workspaces(tm.home, tm.directory, relatives=True)
    with workspaces.recording():
        from agent_time_machine.server.cli.mcp_server import build_server
        from agent_time_machine.server.mcp import http
        from agent_time_machine.server.mcp.page import Page

        server, page = build_server(workspaces, client_approves=True), Page()
        try:
            listener = http.listen(DEFAULT_PORT if port is None else port)
        except BadInput:
            if port is not None:
                raise
            listener = http.listen(0)
        with listener:
            # Browsers keep what follows the # to themselves, so it reaches no log.
            url = f"{http.origin(listener)}/#token={page.token}"
            about = f"The timeline of {folder(str(tm.ctx.root))}. Stop with Ctrl-C."
            processes.on_terminate(processes.interrupt)
            tm.report({"url": url}, [url, about])
            if not no_open:
                _open_browser(f"{http.origin(listener)}/#ticket={page.ticket}")
            http.serve(server, listener, page.token, page.routes())


def _open_browser(url: str) -> None:
    import webbrowser

    if system.has_browser():
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
