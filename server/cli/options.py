"""The options that several commands have in common."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from agent_time_machine.server.cli.completing import complete_session
from agent_time_machine.store.model.plans import ConflictChoice

Function = TypeVar("Function", bound=Callable[..., Any])


def consent_options(function: Function) -> Function:
    """Adds --yes and --dry-run. They go to the `Invocation`, and not to the function."""
    dry_run = click.option("-n", "--dry-run", is_flag=True, help="Only show what would be done.")
    yes = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")
    return yes(dry_run(function))


def plan_options(function: Function) -> Function:
    """Adds those and `force`."""
    help = "Join or override what conflicts. What is overwritten is saved first."
    return consent_options(click.option("--force", is_flag=True, help=help)(function))


def session_option(help: str) -> Callable[[Function], Function]:
    return click.option("--session", metavar="S", shell_complete=complete_session, help=help)


def limit_option(default: int, help: str) -> Callable[[Function], Function]:
    positive = click.IntRange(1)
    return click.option("-n", "--limit", type=positive, default=default, metavar="N", help=help)


def file_option(name: str, help: str) -> Callable[[Function], Function]:
    return click.option(name, metavar="FILE", type=click.Path(readable=False), help=help)


token_option = file_option("--token-file", "A file that holds the token for an https:// remote.")
recipient_option = click.option(
    "--recipient",
    "recipients",
    metavar="AGE",
    multiple=True,
    help="Encrypt to this public key. It can be given several times.",
)
conflicts_option = click.option(
    "--conflicts",
    type=click.Choice(get_args(ConflictChoice)),
    default="leave",
    help="For a file that conflicts: leave it (the default), take back its other hunks and keep "
    "the later work (mine), or do that and write git's markers.",
)
