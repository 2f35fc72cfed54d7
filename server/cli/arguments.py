"""What a command line names: an ID or a path, and which piece of work."""

import os

import click

from agent_time_machine.server.actions.history import names
from agent_time_machine.server.cli.invocation import Invocation
from agent_time_machine.store.history.selection import Scope


def on_disk(tm: Invocation, word: str) -> bool:
    return bool(word) and os.path.lexists(tm.ctx.base / word)


def refuse_path(tm: Invocation, word: str | None, usage: str) -> None:
    """Say where a path goes, when one stands in an ID's place."""
    if word and on_disk(tm, word) and tm.ctx.recorded and not names.is_id(tm.ctx, word):
        raise click.UsageError(f"{word!r} is a path, not an ID. Write `{tm.command()} {usage}`.")


def scope_of(id: str | None, *, turn: bool, session: str | None, subagent: bool) -> Scope:
    """Which piece of work the options mean. With none of them, a prompt's."""
    if id is not None and session is not None:
        raise click.UsageError("Name an ID or a --session, not both.")
    if subagent and (turn or id is None):
        raise click.UsageError("--subagent goes with the ID of one of its calls, and nothing else.")
    return "subagent" if subagent else "session" if session is not None and not turn else "turn"
