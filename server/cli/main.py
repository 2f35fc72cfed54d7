"""The entry point: finds the command, runs it, and turns its end into an exit status."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from typing import NoReturn

import click

from agent_time_machine.server.cli import commands, failures
from agent_time_machine.server.cli.failures import Failure
from agent_time_machine.server.cli.invocation import Invocation, TmGroup
from agent_time_machine.server.cli.shells import COMPLETION_VARIABLE, candidates
from agent_time_machine.server.cli.terminal import is_terminal, say
from agent_time_machine.server.version import VERSION
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.platform import system

# Only the order of the help. A command that is not named here is listed last.
_SECTIONS = {
    "Look back": "list sessions show diff search blame export ui",
    "Go back": "undo redo restore approve recover bisect",
    "Go on": "commit fork replay",
    "Record": "setup snapshot status workspaces exclude pause resume stop",
    "Keep": "prune forget doctor vault push pull brain",
}
# What people type out of habit from other tools.
_SUGGESTIONS = {
    "log": "list",
    "ls": "list",
    "history": "list",
    "revert": "undo",
    "checkout": "restore",
    "reset": "restore",
    "save": "snapshot",
    "apply": "approve",
    "ignore": "exclude",
    "init": "setup",
    "grep": "search",
    "help": "--help",
    "version": "--version",
}


class Root(TmGroup):
    """Its commands are the modules of `commands/`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(name[:-3] for name in files if name.endswith(".py") and name[0].isalpha())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, names = args[0], self.list_commands(ctx)
        if name in names or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        from difflib import get_close_matches

        near = (
            [_SUGGESTIONS[name]]
            if name in _SUGGESTIONS
            else [each for each in names if name and each.startswith(name)]
            or get_close_matches(name, names, n=1)
        )
        guess = f" Did you mean {' or '.join(f'`tm {each}`' for each in near)}?" if near else ""
        raise click.UsageError(f"No such command {name!r}.{guess}", ctx)

    def sections(self, ctx: click.Context) -> dict[str, list[click.Command]]:
        """The commands that people use, under the headings of the help."""
        left = {
            name: command
            for name in self.list_commands(ctx)
            if (command := self.get_command(ctx, name)) and not command.hidden
        }
        placed = {
            heading: [left.pop(name) for name in names.split() if name in left]
            for heading, names in _SECTIONS.items()
        }
        return {**placed, "More": list(left.values())}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, members in self.sections(ctx).items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{each.name:<10}", each.get_short_help_str(200)) for each in members]
                )


@click.group(
    "tm",
    cls=Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    examples=[
        "tm                        what happened here, newest first",
        "tm undo                   take back the last thing that an agent did",
        'tm restore "10 min ago"   put the whole workspace back',
    ],
)
@click.option("--version", is_flag=True, help="Print the version.")
@click.option("--all", "everywhere", is_flag=True, help="With no command: `tm sessions --all`.")
@click.pass_context
def root(context: click.Context, version: bool, everywhere: bool) -> int | None:
    """Records what coding agents do to your files, and takes back any one change.

    An ID is a snapshot's id or a unique prefix of it, a label, `last`, `ID^` (just before it),
    or a time ("10 min ago", 14:30, ISO 8601).
    """
    if version:
        context.ensure_object(Invocation).report({"version": VERSION}, [f"tm {VERSION}"])
        context.exit()
    if context.invoked_subcommand is not None:
        if everywhere:
            raise click.UsageError("Put --all after the command's name.")
        return None
    name, options = ("sessions", {"everywhere": True}) if everywhere else ("list", {})
    shown = import_module(f"{commands.__name__}.{name}").command
    status: int | None = context.invoke(shown, **options)
    return status


def main() -> NoReturn:
    system.prepare_streams()
    try:
        sys.exit(run(sys.argv[1:]))
    except BrokenPipeError:
        # As in `tm list | head`. Python would fail again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(failures.PIPE_CLOSED)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    tm = Invocation()
    try:
        return _dispatch(tm, list(arguments))
    except click.exceptions.Exit as end:
        return end.exit_code
    except BrokenPipeError:
        raise
    except (TimeMachineError, click.ClickException, OSError) as error:
        if isinstance(error, click.UsageError):
            # Parsing may have stopped before it came to the flag.
            tm.json |= "--json" in takewhile(lambda word: word != "--", arguments)
        failure = failures.explain(error, tm.reader)
        failures.report(tm, failure)
        return failure.status
    except (KeyboardInterrupt, click.Abort):
        if tm.json:
            failures.report(tm, Failure("interrupted", "Interrupted.", "See `tm status`."))
        elif is_terminal(sys.stderr):
            say("", err=True)
        return failures.INTERRUPTED
    except Exception as bug:
        if tm.json:
            failures.report(tm, Failure("internal", repr(bug), "This is a bug; see stderr."))
        raise
    finally:
        tm.close()


def _dispatch(tm: Invocation, arguments: list[str]) -> int:
    if os.environ.pop(COMPLETION_VARIABLE, ""):
        say(*candidates(root, tm, arguments))
        return failures.DONE
    with root.make_context("tm", arguments, obj=tm) as context:
        return root.invoke(context) or failures.DONE
