"""The plugin that Hermes Agent loads: a bridge to `tm`, which lives in an environment of its own.

It needs only the standard library, and decides nothing about files or history.

host           what it asks of Hermes, in every version
link           where `tm` and its home are
client         MCP with `tm serve`, for the hooks, the tools, `/tm` and the dashboard
conversations  which folder each conversation works in
hooks, tools, slash    what Hermes calls
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

from . import host, link, slash, tools
from .client import Servers
from .conversations import Conversations
from .hooks import HOOKS, Hooks


def register(ctx: Any) -> None:
    """Starts no process: the server waits until it is needed."""
    servers = Servers(lambda: link.server_command(host.home()))
    conversations = Conversations(ctx)
    hooks = Hooks(servers, conversations)
    for name in HOOKS:
        ctx.register_hook(name, hooks.guarded(name))
    # docs/generate_hermes_plugin.py writes this file from the server's own schemas.
    for schema in json.loads(Path(__file__).with_name("tools.json").read_bytes()):
        handler = partial(tools.call, servers, conversations, schema["name"])
        ctx.register_tool(schema["name"], "time_machine", schema, handler, emoji="⏪")
    # Nobody can type under `hermes -z`, and a command would make it load its terminal library.
    if not host.is_one_shot():
        ctx.register_command(
            "tm",
            partial(slash.handle, servers, conversations),
            description="See and take back changes to files",
            args_hint="[list|show|diff|undo|redo|restore|approve|recover|help]",
        )
    for skill in sorted(Path(__file__).parent.glob("skills/*/SKILL.md")):
        ctx.register_skill(skill.parent.name, skill)
    if hasattr(ctx, "on_unload"):
        ctx.on_unload(servers.close)
