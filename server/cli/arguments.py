"""Telling an ID from a path, where a person may have typed either."""

import os

import click

from agent_time_machine.server.actions.history import names
from agent_time_machine.server.cli.invocation import Invocation


def on_disk(tm: Invocation, word: str) -> bool:
    return bool(word) and os.path.lexists(tm.ctx.base / word)


def refuse_path(tm: Invocation, word: str | None, usage: str) -> None:
    """Say where a path goes, when one stands in an ID's place."""
    if word and on_disk(tm, word) and tm.ctx.recorded and not names.is_id(tm.ctx, word):
        raise click.UsageError(f"{word!r} is a path, not an ID. Write `{tm.command()} {usage}`.")
