import os
import stat
import sys

import click

from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import session_option
from agent_time_machine.store.model.errors import BadInput


@tm_command(
    "recover", examples=["tm recover", "pytest 2>&1 | tm recover -", "tm recover junit.xml"]
)
@click.argument("file", metavar="[FILE | -]", required=False, type=click.Path(allow_dash=True))
@session_option("Suspect only session S.")
def command(tm: Invocation, file: str | None, session: str | None) -> None:
    """Find the edit that most likely broke a test or a build.

    It reads the failure's output from FILE, or from stdin for `-`; with neither, it takes the last
    command that failed in an agent's terminal. It ranks the recent changes, and unless the evidence
    is weak, stages a plan that takes back the suspected hunks of the first. It runs nothing and
    changes no file.
    """
    from agent_time_machine.server.actions.finding.recovering import recover
    from agent_time_machine.server.cli.views.finding import recover_lines

    result = recover(tm.ctx, _output(file), session=session)
    tm.report(result, recover_lines(result))
    tm.warn(result["warnings"])


def _output(file: str | None) -> str | None:
    if file is None:
        # A pipe is not read unasked: in an agent's terminal it may never close.
        redirected = sys.stdin is not None and stat.S_ISREG(os.fstat(0).st_mode)
        return (_read("-") or None) if redirected else None
    text = _read(file)
    if not text.strip():
        raise BadInput(
            f"{'Standard input' if file == '-' else file} is empty.",
            hint="Many tools write failures to stderr: use `COMMAND 2>&1 | tm recover -`.",
        )
    return text


def _read(file: str) -> str:
    from agent_time_machine.store.finding.failures import read_log

    with click.open_file(file, "rb") as stream:
        return read_log(stream)
