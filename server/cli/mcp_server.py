"""The MCP server as `tm` runs it: its own tools, and `/tm`, which runs this package's commands."""

from operator import itemgetter
from typing import Annotated

from pydantic import Field

from agent_time_machine.server.cli import slash_commands
from agent_time_machine.server.cli.slash_commands import CommandResult
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry, discover
from agent_time_machine.server.mcp.server import TimeMachineServer
from agent_time_machine.server.mcp.workspaces import Workspaces


def build_server(workspaces: Workspaces, *, client_approves: bool = False) -> TimeMachineServer:
    return TimeMachineServer(workspaces, offered(client_approves=client_approves))


def offered(*, client_approves: bool) -> Registry:
    registry = discover(client_approves=client_approves)
    if client_approves:
        name = "time_machine_command"
        registry.tool(name, command, title="Run /tm", render=itemgetter("reply"), effect="destroys")
    return registry


def command(
    call: Call,
    line: Annotated[str, Field(description="What follows `/tm`, such as `undo --turn`.")] = "",
    chat: Annotated[bool, Field(description="Keep the reply short, in a Markdown fence.")] = False,
    guessed: Annotated[
        bool, Field(description="The workspace is a guess, so a write has to name its own.")
    ] = False,
) -> CommandResult:
    """Run a `/tm` command that a person typed, and give the reply to show them. Typing it is
    their approval. `help` lists the commands; none of them runs a command of the project's."""
    call.require_person()
    return slash_commands.run(
        call.ctx,
        line,
        context_for=call.context_for,
        session=call.session,
        guessed=guessed,
        chat=chat,
    )
