"""`shell_complete=` callbacks for ids, labels, paths, sessions and plans."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history import names
from agent_time_machine.server.cli.invocation import PAST_DASHES, Invocation
from agent_time_machine.store.model.errors import TimeMachineError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def complete_id(context: click.Context, _: object, typed: str) -> list[CompletionItem]:
    if context.meta.get(PAST_DASHES):
        return complete_path(context, _, typed)
    return _offer(context, typed, lambda ctx: names.complete_ids(ctx, typed))


def complete_path(context: click.Context, _: object, typed: str) -> list[CompletionItem]:
    """Paths in the snapshot that the line names, deleted ones too; else the shell's own."""
    from click.shell_completion import CompletionItem

    def saved(ctx: Context) -> Iterable[str]:
        # History spells paths from the root, and people type them from where they stand.
        inside = ctx.base != ctx.root and ctx.base.is_relative_to(ctx.root)
        here = f"{ctx.base.relative_to(ctx.root).as_posix()}/" if inside else ""
        named = context.params.get("id")
        # Both sides, since what a snapshot deleted is the likeliest thing to be wanted.
        ids = [named, f"{named}^"] if named and names.is_id(ctx, named) else ["last", "last^"]
        for id in ids:
            for path in names.complete_paths(ctx.rooted(), id, here + typed):
                yield path.removeprefix(here)

    return _offer(context, typed, saved) or [CompletionItem(typed, type="file")]


def complete_id_or_path(context: click.Context, _: object, typed: str) -> list[CompletionItem]:
    ids = complete_id(context, _, typed)
    paths = complete_path(context, _, typed) if typed or not ids else []
    return ids + [item for item in paths if item.type == "plain" or not ids]


def complete_session(context: click.Context, _: object, typed: str) -> list[CompletionItem]:
    return _offer(context, typed, names.sessions)


def complete_plan(context: click.Context, _: object, typed: str) -> list[CompletionItem]:
    from agent_time_machine.server.actions import plans

    return _offer(context, typed, lambda ctx: [plan["id"] for plan in plans.staged(ctx)["plans"]])


def _offer(
    context: click.Context, typed: str, find: Callable[[Context], Iterable[str]]
) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    words: dict[str, None] = {}
    try:
        for word in find(context.ensure_object(Invocation).ctx):
            # The shell would print a control character, or split the word at it.
            if word.startswith(typed) and printable(word) == word:
                words[word] = None
    except (TimeMachineError, OSError):
        pass  # A Tab is no time for an error; the command itself will give it.
    return [CompletionItem(word) for word in words]
