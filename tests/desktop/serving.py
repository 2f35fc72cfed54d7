import json
import subprocess
import threading
from contextlib import contextmanager

import uvicorn

from agent_time_machine.server.mcp import http
from agent_time_machine.server.mcp.page import Page
from agent_time_machine.server.mcp.server import TimeMachineServer
from agent_time_machine.server.mcp.workspaces import Workspaces
from tests.project import TM
from tests.server.mcp.clients import registry


@contextmanager
def tm_ui(root, flags=("--no-open", "--port", "0"), env=None):
    """The real `tm ui`. Gives the address that it printed, and its process."""
    command = [*TM, "--json", "-C", str(root), "ui", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], process
        finally:
            process.terminate()


@contextmanager
def page_server(root):
    """The same routes from this process, which starts faster. Gives the address and the page."""
    workspaces, page = Workspaces(None, str(root), relatives=True), Page()
    mcp = TimeMachineServer(workspaces, registry(client_approves=True))
    app = http.build_app(mcp, page.token, page.routes())
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with http.listen(0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"{http.origin(listener)}/#token={page.token}", page
        finally:
            server.should_exit = True
            thread.join()
            workspaces.close()
