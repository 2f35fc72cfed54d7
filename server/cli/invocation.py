"""What every command shares: -C, --home and --json, the workspace, and one way to report."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.server.cli.terminal import is_terminal, say, warning

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from agent_time_machine.server.actions.context import Context

# In click's `meta` once the command line has reached its "--".
PAST_DASHES = "tm.past_dashes"
# Set to "chat" for the command that `/tm` runs.
READER_VARIABLE = "TM_READER"
_PATH_PARAMETERS = ("path", "paths", "more_paths", "to")


class Invocation:
    """One run of `tm`."""

    def __init__(self) -> None:
        self.json = False
        self.home: str | None = None
        self.directory: str | None = None
        self.yes = self.dry_run = False
        self.reported = False
        in_chat = os.environ.get(READER_VARIABLE) == Reader.CHAT
        self.reader = Reader.CHAT if in_chat else Reader.TERMINAL
        self._ctx: Context | None = None

    @property
    def ctx(self) -> Context:
        """The workspace. Opened on first use, so a command that needs none cannot fail on it."""
        if self._ctx is None:
            from agent_time_machine.server.actions.context import Context

            self._ctx = Context.open(self.home, self.directory).read_by(self.reader)
        return self._ctx

    def command(self, *words: str, root: str = "") -> str:
        """A command to advise, as the reader would type it."""
        return Command(*words, root=root).line(self.reader)

    def report(self, result: Mapping[str, object], lines: Iterable[str] = ()) -> None:
        """Print the command's one result: the object under --json, otherwise the lines."""
        self.reported = True
        if self.json:
            say(json.dumps(result, indent=2 if is_terminal(sys.stdout) else None))
        else:
            say(*lines)

    def tell(self, lines: Iterable[str], *, err: bool = False) -> None:
        """Print lines that are only for a person, and so are left out under --json."""
        if not self.json:
            say(*lines, err=err)

    def warn(self, texts: Iterable[str]) -> None:
        """On stderr, for a command whose output may be piped on."""
        self.tell(map(warning, texts), err=True)

    def close(self) -> None:
        if self._ctx is not None:
            self._ctx.close()
            self._ctx = None


def shared_options() -> list[click.Option]:
    """The options that are accepted both before and after a command's name."""

    def keep(context: click.Context, option: click.Parameter, value: object) -> None:
        if value == "" and not context.resilient_parsing:
            # An unset shell variable must not quietly mean the default folder.
            raise click.BadParameter("the folder's name is empty.")
        if value:
            setattr(context.ensure_object(Invocation), str(option.name), value)

    def option(*names: str, **settings: Any) -> click.Option:
        return click.Option(names, expose_value=False, is_eager=True, callback=keep, **settings)

    def folders(*_: object) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        return [CompletionItem("", type="dir")]

    folder = {"metavar": "DIR", "shell_complete": folders}
    return [
        option("-C", "directory", help="Use DIR as the workspace.", **folder),
        option("--home", help="Keep history in DIR, instead of TM_HOME or the default.", **folder),
        option("--json", is_flag=True, help="Print one JSON object."),
    ]


class TmCommand(click.Command):
    """`after_dashes` names the parameter that receives whatever follows "--", as a tuple. `usage`
    then spells the arguments for the help."""

    def __init__(
        self,
        *args: Any,
        examples: Sequence[str] = (),
        usage: str | None = None,
        after_dashes: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(*args, **settings)
        self.params += shared_options()
        self.examples = examples
        self.usage = usage
        self.after_dashes = after_dashes

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.after_dashes is None:
            return super().parse_args(ctx, args)
        # click drops the "--", which alone tells `diff A B` from `diff A -- B`.
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[PAST_DASHES] = cut < len(args)
        try:
            rest = super().parse_args(ctx, args[:cut])
        except click.UsageError as error:
            if "extra argument" not in error.message:
                raise
            wanted = f"Put `--` before the {self.after_dashes}."
            raise click.UsageError(f"{error.message.rstrip('.')}. {wanted}", ctx) from error
        ctx.params[self.after_dashes] = tuple(args[cut + 1 :])
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        for name in _PATH_PARAMETERS:
            value = ctx.params.get(name)
            if value == "" or (isinstance(value, tuple) and "" in value):
                # An unset shell variable must not quietly mean the whole workspace.
                raise click.UsageError("A path is empty. For the current folder, write `.`.", ctx)
        tm = ctx.ensure_object(Invocation)
        tm.yes, tm.dry_run = ctx.params.pop("yes", False), ctx.params.pop("dry_run", False)
        return super().invoke(ctx)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if ctx.meta.get(PAST_DASHES):
            from agent_time_machine.server.cli.completing import complete_path

            return complete_path(ctx, None, incomplete)
        return super().shell_complete(ctx, incomplete)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [self.usage] if self.usage else super().collect_usage_pieces(ctx)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.examples:
            with formatter.section("Examples"):
                for example in self.examples:
                    formatter.write(f"  {example}\n")
        super().format_epilog(ctx, formatter)


class TmGroup(TmCommand, click.Group):
    pass


def tm_command(
    name: str, *, group: click.Group | None = None, **settings: Any
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Use in place of `click.command`, with the `settings` of a `TmCommand`.

    The function's first argument is the `Invocation`. It may return an exit status.
    """
    make = (group or click).command(name, cls=TmCommand, **settings)
    return lambda function: make(click.make_pass_decorator(Invocation, ensure=True)(function))


def tm_group(name: str, help: str) -> click.Group:
    """A command that has subcommands. Add them with `tm_command(..., group=command)`."""

    @click.group(
        name,
        TmGroup,
        help=help,
        invoke_without_command=True,
        subcommand_metavar="COMMAND [ARGS]...",
    )
    @click.pass_context
    def group(context: click.Context) -> None:
        if context.invoked_subcommand is None:
            if context.ensure_object(Invocation).json:
                context.fail("Missing command.")
            click.echo(context.get_help())

    return group
