import itertools
import sys

import click

from agent_time_machine.resources.finding_models import TrialResult
from agent_time_machine.server.cli.failures import DONE, FAILED
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import dim, green, is_terminal, red, say, yellow
from agent_time_machine.store.history.times import parse_span
from agent_time_machine.store.platform import processes

_OUTCOMES = {"pass": green("passes"), "fail": red("fails"), "other": yellow("fails another way")}


@tm_command(
    "bisect",
    usage="[OPTIONS] -- COMMAND...",
    after_dashes="command",
    examples=[
        "tm bisect -- python -m pytest tests/test_cart.py",
        "tm bisect --timeout 30 -- sh -c 'make && ./check'",
    ],
)
@click.option(
    "--timeout",
    default="10 min",
    metavar="T",
    help="The longest that one run may take: seconds, or a span such as `2 min` (10 min).",
)
def command(tm: Invocation, timeout: str, command: tuple[str, ...]) -> int:
    """Prove which changes broke a command, and stage their undo.

    COMMAND must fail today. It runs on past states in a scratch copy, never in the workspace.
    Culprits are named only if today's files pass without them; otherwise the exit status is 1.
    """
    from agent_time_machine.server.actions.finding.bisecting import bisect
    from agent_time_machine.server.cli.trials import Command
    from agent_time_machine.server.cli.views.finding import bisect_lines

    if not command:
        raise click.UsageError("Give the failing command after `--`, as in `tm bisect -- pytest`.")
    ctx, seconds, numbers = tm.ctx, _seconds(timeout), itertools.count(1)

    def tell(trial: TrialResult) -> None:
        outcome = (
            "runs out of time" if trial["exit_status"] is None else _OUTCOMES[trial["outcome"]]
        )
        erase = "\r\x1b[K" * is_terminal(sys.stderr)
        took = dim(f"{trial['seconds']:.1f} s")
        say(f"{erase}run {next(numbers)}: {trial['state']} {outcome}  {took}", err=True)

    # An agent's terminal ends a slow command with SIGTERM. The copy must still be removed.
    with processes.on_any_ending(processes.interrupt), progress_bar() as progress:
        result = bisect(
            ctx,
            lambda copy: Command(command, ctx.root, ctx.base, copy),
            seconds=seconds,
            command=command,
            tell=tell,
            progress=progress,
        )
    tm.report(result, bisect_lines(result))
    tm.warn(result["warnings"])
    return DONE if result["culprit"] else FAILED


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = parse_span(text) or 0
    if not 0 < seconds < 1e7:
        raise click.UsageError(f"--timeout takes seconds or a span such as `2 min`, not {text!r}.")
    return seconds
