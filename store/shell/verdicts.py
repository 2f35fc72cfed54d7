"""The one verdict on a command's run: passed, failed or unknown.

The hook stores it with the call, since only the hook has the whole output. A call that was stored
without one is judged as it is read, and only then is the shell parser imported.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from agent_time_machine.store.model.timeline import Call, Run, Verdict

if TYPE_CHECKING:
    from agent_time_machine.store.shell.targets import Targets


def judge(targets: Targets, exit_status: int | None, output: str) -> Verdict:
    """A status of 0 proves nothing after `| tail` or `|| true`, so there the output decides."""
    from agent_time_machine.store.shell.summaries import output_verdict, shows_passes

    if exit_status and not (exit_status == 1 and targets.status_from_search):
        return Verdict.FAILED
    if not targets.works:  # What `cat test.log` prints is not about this run.
        return Verdict.UNKNOWN
    said = output_verdict(output)
    if exit_status != 0 or targets.hides_status:
        checks = targets.check_runs
        if exit_status is None or not any(one.hidden for one in checks):
            checks = tuple(one._replace(hidden=True) for one in checks)
        unproven = said is Verdict.PASSED and not shows_passes(output, checks)
        return Verdict.UNKNOWN if unproven else said
    if said is not Verdict.FAILED:
        return Verdict.PASSED
    # A script may swallow its tests' status, but `git commit` may only be quoting "2 failed".
    return Verdict.FAILED if targets.judges else Verdict.UNKNOWN


def judged(call: Call, output: str = "") -> Call:
    """The call with its verdict. One that runs no command and has not failed gets none."""
    if call.verdict is not None or not (call.command or call.exit_status):
        return call
    targets = read_command(call.command)
    return call._replace(verdict=judge(targets, call.exit_status, output), is_check=targets.judges)


def verdict_of(run: Run) -> Verdict | None:
    return judged(run.call, run.output).verdict


@functools.lru_cache(maxsize=1024)
def read_command(command: str) -> Targets:
    """What a stored command does, wherever it ran."""
    from agent_time_machine.store.shell.expanding import UNKNOWN
    from agent_time_machine.store.shell.targets import find_targets

    targets = find_targets(command, UNKNOWN, UNKNOWN)
    # The `| tail` may be in the part that was cut off.
    return targets._replace(hides_status=True) if command.endswith("…") else targets
