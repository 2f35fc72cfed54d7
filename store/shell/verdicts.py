"""The one verdict on a command's run: passed, failed or unknown.

The hook stores it with the call, since only the hook has the whole output. A call that was stored
without one is judged as it is read, and only then is the shell parser imported.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from agent_time_machine.store.model.timeline import Call, Run, Shell, Verdict

if TYPE_CHECKING:
    from agent_time_machine.store.shell.targets import Targets


def judge(targets: Targets, exit_status: int | None, output: str) -> Verdict:
    """A status of 0 proves nothing after `| tail` or `|| true`, so there the output decides."""
    from agent_time_machine.store.shell.summaries import output_verdict, shows_passes

    status = targets.status
    if exit_status and not (exit_status == 1 and status.from_search):
        return Verdict.FAILED
    if not status.does_work:  # What `cat test.log` prints is not about this run.
        return Verdict.UNKNOWN
    said = output_verdict(output)
    if exit_status != 0 or status.hidden:
        checks = status.checks
        if exit_status is None or not any(one.hidden for one in checks):
            checks = [one._replace(hidden=True) for one in checks]
        unproven = said is Verdict.PASSED and not shows_passes(output, checks)
        return Verdict.UNKNOWN if unproven else said
    if said is not Verdict.FAILED:
        return Verdict.PASSED
    # A script may swallow its tests' status, but `git commit` may only be quoting "2 failed".
    return Verdict.FAILED if status.has_check else Verdict.UNKNOWN


def judged(call: Call, output: str = "") -> Call:
    """The call with its verdict. One that runs no command and has not failed gets none."""
    if call.verdict is not None or not (call.command or call.exit_status):
        return call
    targets = read_call(call)
    verdict = judge(targets, call.exit_status, output)
    return call._replace(verdict=verdict, is_check=targets.status.has_check)


def verdict_of(run: Run) -> Verdict | None:
    return judged(run.call, run.output).verdict


def read_call(call: Call) -> Targets:
    return read_command(call.command, call.shell)


@functools.lru_cache(maxsize=1024)
def read_command(command: str, shell: Shell = Shell.SH) -> Targets:
    """What a stored command does, wherever it ran. The result must not be changed."""
    from agent_time_machine.store.shell.expanding import UNKNOWN
    from agent_time_machine.store.shell.targets import find_targets

    targets = find_targets(command, UNKNOWN, UNKNOWN, shell=shell)
    # The `| tail` may be in the part that was cut off.
    targets.status.hidden |= command.endswith("…")
    return targets
