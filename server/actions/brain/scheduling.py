"""One daily job for both backups: in the agent's own cron, or else a line for crontab."""

import os
import shutil
import subprocess
import sys
from typing import TypedDict

from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.agent import Scheduler
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import durable, installed_commands

_HOUR, _MINUTE = 3, 17
_WHEN = f"{_MINUTE} {_HOUR} * * *"
_NAME = "time-machine-backup"
_SECONDS = 120


class ScheduleResult(TypedDict):
    # Whether the agent's own scheduler has the job. If not, `cron_line` is for `crontab -e`.
    scheduled: bool
    cron_line: str
    script: str
    warnings: list[str]


def schedule(brain: Brain) -> ScheduleResult:
    _ = brain.policy  # Raises if no backup is set up.
    agent = agents()[brain.profile.agent]
    program = shutil.which(agent.programs[0]) if brain.root.is_dir() else None
    scheduler = agent.scheduler if program else None
    folder = brain.root / scheduler.scripts if scheduler else brain.folder
    script = folder / f"{_NAME}{installed_commands.SCRIPT_SUFFIX}"
    if not str(script).isprintable():
        raise BadInput("A cron line cannot name this folder.", hint="Give it a plainer name.")
    durable.make_folder(script.parent)
    durable.replace(script, _script(brain).encode(errors="surrogateescape"))
    warnings = _create_job(brain, scheduler, program, script.name) if scheduler and program else []
    return {
        "scheduled": bool(scheduler) and not warnings,
        "cron_line": installed_commands.daily_line(_HOUR, _MINUTE, _NAME, script),
        "script": str(script),
        "warnings": warnings,
    }


def _script(brain: Brain) -> str:
    tm = [sys.executable, "-P", "-m", "agent_time_machine.server", "--home", str(brain.home.path)]
    parts = ["backup", "sessions"] if brain.profile.has_conversations else ["backup"]
    return installed_commands.quiet_script(
        "Written by `tm brain schedule`. It prints only when a backup fails.",
        ([*tm, "brain", what, "--dir", str(brain.root)] for what in parts),
    )


def _create_job(brain: Brain, scheduler: Scheduler, program: str, script: str) -> list[str]:
    """Returns warnings. The agent's own command takes the lock on its list of jobs."""
    if scheduler.has_job(brain.root, script):
        return []
    try:
        done = subprocess.run(
            [program, *scheduler.add_job(brain.root, _WHEN, _NAME, script)],
            env=os.environ | {brain.profile.variable: str(brain.root)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return [f"{scheduler.refused}: {error}"]
    said = " ".join((done.stdout + done.stderr).split())[-300:] or "it said nothing"
    return [] if scheduler.has_job(brain.root, script) else [f"{scheduler.refused}: {said}"]
