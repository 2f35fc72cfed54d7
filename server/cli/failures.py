"""Exit statuses, and how a failure is told to a person or a script."""

import re
from typing import NamedTuple

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.server.cli.invocation import Invocation
from agent_time_machine.server.cli.terminal import cyan, red, say
from agent_time_machine.store.model import errors

DONE = 0
FAILED = 1
USAGE = 2
NOT_APPROVED = 3
PARTLY_DONE = 4
# What a shell reports for SIGINT and SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141


class Declined(errors.TimeMachineError):
    """The person backed out before there was a plan to report."""


class Failure(NamedTuple):
    kind: str
    message: str
    hint: str = ""
    status: int = FAILED


def explain(
    error: errors.TimeMachineError | click.ClickException | OSError, reader: Reader
) -> Failure:
    if isinstance(error, Declined):
        return Failure("declined", error.message, worded(error.hint, reader), NOT_APPROVED)
    if isinstance(error, errors.TimeMachineError):
        status = NOT_APPROVED if isinstance(error, errors.StalePlan) else FAILED
        return Failure(_kind(error), error.message, worded(error.hint, reader), status)
    if isinstance(error, click.UsageError):
        words = error.ctx.command_path.split()[1:] if error.ctx else []
        command = Command(*words, "--help").line(reader)
        return Failure("usage", error.format_message(), f"See `{command}`.", USAGE)
    if isinstance(error, click.ClickException):
        return Failure("failed", error.format_message(), status=error.exit_code)
    place = f": {error.filename}" if error.filename else ""
    return Failure(
        "system",
        f"{error.strerror or error}{place}",
        "Check the path, its permissions and the free space, then try again.",
    )


def _kind(error: errors.TimeMachineError) -> str:
    # Scripts match on kinds, so a private subclass goes by the name of its public parent.
    public = next(base for base in type(error).__mro__ if base.__module__ == errors.__name__)
    if public is errors.TimeMachineError:
        return "failed"
    return re.sub(r"(?<=.)(?=[A-Z])", "-", public.__name__).lower()


def report(tm: Invocation, failure: Failure) -> None:
    if tm.json and not tm.reported:
        kind, message, hint, _ = failure
        tm.report({"error": {"kind": kind, "message": message, "hint": hint}})
        return
    say(f"{red('error:')} {printable(failure.message)}", err=True)
    if failure.hint:
        say(f"{cyan('hint:')} {printable(failure.hint)}", err=True)
