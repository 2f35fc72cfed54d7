"""One daily job for both backups: Hermes' own script-only cron, or else a line for crontab."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from typing import TypedDict

from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.home.profiles import HERMES
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import durable

_WHEN = "17 3 * * *"
_NAME = "time-machine-backup"
_SECONDS = 120


class ScheduleResult(TypedDict):
    # Whether the agent's own scheduler has the job. If not, `cron_line` is for `crontab -e`.
    scheduled: bool
    cron_line: str
    script: str
    warnings: list[str]


def schedule(brain: Brain) -> ScheduleResult:
    _ = brain.policy
    hermes = shutil.which("hermes") if brain.profile == HERMES and brain.root.is_dir() else None
    # Hermes runs only what is in its own scripts/, and a script there can name nothing but `tm`.
    script = (brain.root / "scripts" if hermes else brain.folder) / f"{_NAME}.sh"
    if not str(script).isprintable():
        raise BadInput("A cron line cannot name this folder.", hint="Give it a plainer name.")
    durable.make_folder(script.parent)
    durable.replace(script, _script(brain).encode(errors="surrogateescape"))
    problem = _create_job(brain, hermes, script.name) if hermes else ""
    return {
        "scheduled": bool(hermes) and not problem,
        "cron_line": f"{_WHEN} sh {shlex.quote(str(script))}".replace("%", r"\%"),
        "script": str(script),
        "warnings": [f"Hermes did not take the job: {problem}"] if problem else [],
    }


def _script(brain: Brain) -> str:
    program = [sys.executable, "-P", "-m", "agent_time_machine.server"]
    start = shlex.join([*program, "--home", str(brain.home.path), "brain"])
    place = shlex.quote(str(brain.root))
    return (
        "#!/bin/sh\n"
        "# Written by `tm brain schedule`. It prints only when a backup fails.\n"
        "status=0\n"
        "for what in backup sessions; do\n"
        f'    {start} "$what" --dir {place} >/dev/null || status=1\n'
        "done\n"
        'exit "$status"\n'
    )


def _create_job(brain: Brain, hermes: str, script: str) -> str:
    """What went wrong, if anything. Hermes' own command takes the lock on its list of jobs."""
    if _has_job(brain, script):
        return ""
    # Without --profile, Hermes would follow `active_profile` into another home.
    profile = ["--profile", "default"] if (brain.root / "active_profile").exists() else []
    job = ["cron", "create", _WHEN, "--name", _NAME, "--script", script, "--no-agent"]
    try:
        done = subprocess.run(
            [hermes, *profile, *job],
            env=os.environ | {HERMES.variable: str(brain.root)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = " ".join((done.stdout + done.stderr).split())[-300:]
    return "" if _has_job(brain, script) else said or "it said nothing"


def _has_job(brain: Brain, script: str) -> bool:
    try:
        jobs = json.loads((brain.root / "cron" / "jobs.json").read_bytes())["jobs"]
        return any(job.get("script") == script for job in jobs)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False
