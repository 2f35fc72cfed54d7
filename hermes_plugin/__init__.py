"""The plugin that Hermes Agent loads. It forwards everything to `tm serve`, which does the work.

It needs only the standard library: `tm` lives in an environment of its own.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from . import host, link
from .client import Failed, Servers
from .hooks import HOOKS, Hooks


def register(ctx: Any) -> None:
    servers = connect(ctx)
    hooks = Hooks(ctx, servers)
    for name in HOOKS:
        ctx.register_hook(name, partial(hooks.handle, name))
    # docs/generate_hermes_plugin.py writes this file from the server's own schemas.
    for schema in json.loads(Path(__file__).with_name("tools.json").read_bytes()):
        handler = partial(_tool, servers, schema["name"])
        ctx.register_tool(schema["name"], "time_machine", schema, handler, emoji="⏪")
    # Nobody can type under `hermes -z`, and a command would make it load its terminal library.
    if {"-z", "--oneshot"}.isdisjoint(sys.argv[1:]):
        ctx.register_command(
            "tm",
            partial(_command, servers),
            description="See and take back changes to files",
            args_hint="[list|show|diff|undo|redo|restore|approve|recover|help]",
        )
    ctx.register_skill("brain-backup", Path(__file__).parent / "skills/brain-backup/SKILL.md")
    if hasattr(ctx, "on_unload"):
        ctx.on_unload(servers.close)


def connect(ctx: Any = None) -> Servers:
    """Starts no process: the server waits until it is needed."""
    return Servers(lambda: link.server_command(host.home()), partial(host.describe, ctx))


def _tool(servers: Servers, name: str, /, args: Any, **ids: Any) -> str:
    """A model's call never carries a person's approval, so a write is only staged."""
    call = {"name": name, "args": args, "session": ids.get("session_id")}
    try:
        return str(servers.request("tool", call | {"task": ids.get("task_id")})["reply"])
    except Failed as error:
        return json.dumps({"error": str(error)})


def _command(servers: Servers, raw_args: str = "", session_id: str = "") -> object:
    """Only a person can type `/tm`, so it is approved. Only newer Hermes passes `session_id`."""
    import asyncio  # Here, so that loading the plugin does not pay for it.

    def run(*, chat: bool) -> str:
        typed = {"line": raw_args, "session": session_id, "chat": chat}
        try:
            return str(servers.request("command", typed, approved=True)["reply"])
        except Failed as error:
            return str(error)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return run(chat=False)
    # The messaging gateway calls this on the loop that serves all of its chats.
    return asyncio.to_thread(run, chat=True)
